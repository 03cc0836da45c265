"""Fuzzes one parser with atheris, or names them all: `python -m tests.fuzz.run [NAME SECONDS]`."""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["jaxtts"]):
    from tests.fuzz.target import all_targets

    TARGETS = all_targets()


def fuzz(name, seconds):
    """An input that fails, or takes ten seconds, is left in the working folder as `fuzz-NAME-…`."""
    logging.disable()
    scratch = Path(tempfile.gettempdir(), f"jaxtts-fuzz-{name}")  # The next run goes on from it.
    inputs, files = scratch / "inputs", scratch / "files"
    for folder in (inputs, files):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds):
        (inputs / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix=fuzz-{name}-"]
    atheris.Setup([name, str(inputs), *flags], lambda raw: TARGETS[name].attempt(raw, files))
    atheris.Fuzz()


if __name__ == "__main__":
    fuzz(*sys.argv[1:]) if sys.argv[1:] else print(*TARGETS)
