"""The `jaxtts` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from collections.abc import Callable, Sequence

from jaxtts.cli import aligning, corpora, files, making, sharing, speaking
from jaxtts.cli.runner import run
from jaxtts.version import VERSION

COMMANDS: list[Callable[..., None]] = [
    *(making.demo, making.voice, speaking.say, speaking.evaluate, speaking.normalize),
    *(corpora.check, corpora.split, corpora.prepare, aligning.align, making.train, making.assemble),
    *(files.pitch, files.vocode, files.convert),
    *(speaking.serve, sharing.export, sharing.info, corpora.record),
]


def main(argv: Sequence[str] | None = None) -> None:
    if list(sys.argv[1:] if argv is None else argv) == ["--version"]:
        print(f"jaxtts {VERSION}")
    else:
        run(COMMANDS, "jaxtts", argv)
