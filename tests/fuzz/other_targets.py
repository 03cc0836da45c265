"""The parsers of command lines, settings and pitch files."""

import dataclasses

import numpy as np

from jaxtts.audio.contour import read_contour
from jaxtts.audio.spec import AudioSpec
from jaxtts.cli.arguments import checked
from jaxtts.cli.main import COMMANDS
from jaxtts.config import Config, override
from tests.fuzz.target import Target


@dataclasses.dataclass(frozen=True)
class Settings(Config):
    audio: AudioSpec = AudioSpec()
    rows: tuple[tuple[int, ...], ...] = ((1,),)
    on: bool = False


def command_lines(raw, folder):
    """The first byte chooses the command, or else the lines are settings of every type."""
    words, choice = raw[1:].decode(errors="surrogateescape").split("\n"), int.from_bytes(raw[:1])
    if choice < 128:
        checked(COMMANDS[choice % len(COMMANDS)], words)
    else:
        override(Settings(), dict(word.partition("=")[::2] for word in words))


def pitch_files(raw, folder):
    (folder / "a.csv").write_bytes(raw)
    contour = read_contour(folder / "a.csv")
    assert np.isfinite(contour.hz).all() and (np.diff(contour.times) > 0).all()


TARGETS = {
    "flags": Target(
        command_lines,
        [
            b"\x01corpus\n--out\nv\n--minutes=1e1\n--parallel.steps\n3\n--keep-suspects",
            b"\x02--speed=2\n-o\na.wav\n--\n--Hello",
            b"\x80audio.n_mels=40\naudio.edges=zeros\naudio.peak=none\nrows=[1,2],[3]\non=yes",
        ],
    ),
    "pitch": Target(
        pitch_files,
        [b"time,f0\n0.01,100\n0.02,0\n", b"Title\nF0;Time\n100,5;0,1\n--undefined--;0,12"],
    ),
}
