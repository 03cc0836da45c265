"""The annotations that GPT learns from: the codes of each clip, and synthetic speech."""

import dataclasses
import math
import shlex
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from jaxtyping import Float

from jaxtts.audio.spec import AudioSpec, stored_spec
from jaxtts.data.annotations import (
    StoredAnnotation,
    annotation_path,
    read_annotation,
    read_rows,
    write_rows,
)
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.io.records import Count, Name, reporting_damage
from jaxtts.io.storage import digest
from jaxtts.text.symbols import Symbols


class _StoredCodes(StoredAnnotation):
    clips: dict[Name, Count]
    dvae: str
    codebook: tuple[Count, Count]
    stride: Annotated[int, msgspec.Meta(ge=1, le=1024)]
    audio: dict[str, Any]


class _StoredSpeech(StoredAnnotation):
    dvae: str
    teacher: str
    lines: Count
    symbols: tuple[str, ...]
    speakers: tuple[str, ...] = ()


class Line(NamedTuple):
    """A text and the codes that say it."""

    id: str
    symbols: np.ndarray  # Ids, without start and stop.
    codes: np.ndarray
    ends: np.ndarray | None = None  # When each symbol ends, in codes.
    speaker: str | None = None


@dataclasses.dataclass(frozen=True)
class Codes:
    clips: Mapping[str, np.ndarray]  # By clip id.
    dvae: str  # The identity of the VAE.
    codebook: Float[np.ndarray, "codes channels"]
    stride: int  # Frames per code.
    audio: AudioSpec

    def save(self, data: PreparedData) -> None:
        fields = vars(self) | {"data": data.identity, "audio": dataclasses.asdict(self.audio)}
        fields["clips"] = {name: len(codes) for name, codes in self.clips.items()}
        fields["codebook"] = self.codebook.shape
        files = {"codes.npy": list(self.clips.values()), "codebook.npy": [self.codebook.ravel()]}
        write_rows(annotation_path(data.folder, "codes"), "codes", fields, fields, files)

    @classmethod
    def load(cls, data: PreparedData) -> "Codes":
        folder = annotation_path(data.folder, "codes")
        cure = f"Make the codes with `experiments/dvae.py encode DVAE {_quoted(data)}`."
        stored = read_annotation(folder / "codes.json", "codes", data, cure, _StoredCodes)
        rows = read_rows(folder / "codes.npy", stored.clips.values(), cure)
        (vectors,) = read_rows(folder / "codebook.npy", [math.prod(stored.codebook)], cure)
        clips = dict(zip(stored.clips, rows, strict=True))
        with reporting_damage(folder / "codes.json", cure):
            audio = stored_spec(stored.audio)
        return cls(clips, stored.dvae, vectors.reshape(stored.codebook), stored.stride, audio)


@dataclasses.dataclass(frozen=True)
class SyntheticSpeech:
    """Lines that another model, the teacher, synthesised as extra training data."""

    lines: Sequence[Line]  # Their symbols are ids in `symbols`.
    symbols: Symbols
    dvae: str  # The identities of the VAE and of the teacher.
    teacher: str
    speakers: tuple[str, ...] = ()  # If the teacher has several. They read the lines by turns.

    @property
    def identity(self) -> str:
        return digest(self.dvae, self.teacher, *(line.codes.tobytes() for line in self.lines))

    def save(self, data: PreparedData) -> None:
        fields: dict[str, Any] = {"data": data.identity, "dvae": self.dvae, "teacher": self.teacher}
        fields |= {"speakers": self.speakers} if self.speakers else {}
        fields |= {"lines": len(self.lines), "symbols": self.symbols.names}
        parts = ("symbols", "ends", "codes")
        files = {f"{part}.npy": [getattr(line, part) for line in self.lines] for part in parts}
        files["lengths.npy"] = [np.array([len(x.symbols), len(x.codes)], "i4") for x in self.lines]
        write_rows(annotation_path(data.folder, "made"), "made", fields, fields, files)

    @classmethod
    def find(cls, data: PreparedData, dvae: str) -> "SyntheticSpeech | None":
        """None if no speech was made. It must be in the codes of this VAE."""
        if not (folder := annotation_path(data.folder, "made")).exists():
            return None
        cure = f"Delete {folder}, or run `experiments/gpt.py augment {_quoted(data)}` again."
        stored = read_annotation(folder / "made.json", "made", data, cure, _StoredSpeech)
        if stored.dvae != dvae:
            raise InputError(f"{folder} is in the codes of another VAE than the clips. {cure}")
        (lengths,) = read_rows(folder / "lengths.npy", [2 * stored.lines], cure)
        parts = (
            read_rows(folder / f"{part}.npy", lengths[column::2], cure)
            for part, column in [("symbols", 0), ("codes", 1), ("ends", 0)]
        )
        lines = [Line(f"made-{n}", *arrays) for n, arrays in enumerate(zip(*parts, strict=True))]
        return cls(lines, Symbols(stored.symbols), dvae, stored.teacher, stored.speakers)


def _quoted(data: PreparedData) -> str:
    return shlex.quote(str(data.folder))
