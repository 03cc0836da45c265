"""The annotations that GPT learns from: the codes of each clip, and speech that a voice made."""

import dataclasses
import math
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from jaxtyping import Float

from jaxtts.audio.spec import AudioSpec, stored_spec
from jaxtts.bundle.arrays import read_rows, write_array
from jaxtts.data.collation import Line
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.io.records import Count, Name, blamed, read_record, write_record
from jaxtts.io.storage import digest, replacing
from jaxtts.text.symbols import Symbols


class _StoredCodes(msgspec.Struct):
    data: str
    clips: dict[Name, Count]
    dvae: str
    codebook: tuple[Count, Count]
    stride: Annotated[int, msgspec.Meta(ge=1, le=1024)]
    audio: dict[str, Any]


class _StoredSpeech(msgspec.Struct):
    data: str
    dvae: str
    teacher: str
    lines: Count
    symbols: tuple[str, ...]
    speakers: tuple[str, ...] = ()


_S = TypeVar("_S", _StoredCodes, _StoredSpeech)


@dataclasses.dataclass(frozen=True)
class Codes:
    clips: Mapping[str, np.ndarray]  # By clip id.
    dvae: str  # The identity of the VAE.
    codebook: Float[np.ndarray, "codes channels"]
    stride: int  # Frames a code.
    audio: AudioSpec

    def save(self, data: PreparedData) -> None:
        fields = vars(self) | {"data": data.identity, "audio": dataclasses.asdict(self.audio)}
        fields["clips"] = {name: len(codes) for name, codes in self.clips.items()}
        fields["codebook"] = self.codebook.shape
        with replacing(_folder(data, "codes")) as partial:
            write_array(partial / "codes.npy", np.concatenate(list(self.clips.values())))
            write_array(partial / "codebook.npy", self.codebook.ravel())
            write_record(
                partial / "codes.json", "codes", fields, fields, ["codes.npy", "codebook.npy"]
            )

    @classmethod
    def load(cls, data: PreparedData) -> "Codes":
        folder = _folder(data, "codes")
        cure = f"Make the codes with `experiments/dvae.py encode DVAE {_quoted(data)}`."
        stored = _record(folder / "codes.json", "codes", data, cure, _StoredCodes)
        rows = read_rows(folder / "codes.npy", stored.clips.values(), cure)
        (vectors,) = read_rows(folder / "codebook.npy", [math.prod(stored.codebook)], cure)
        clips = dict(zip(stored.clips, rows, strict=True))
        with blamed(folder / "codes.json", cure):
            audio = stored_spec(stored.audio)
        return cls(clips, stored.dvae, vectors.reshape(stored.codebook), stored.stride, audio)


@dataclasses.dataclass(frozen=True)
class MadeSpeech:
    lines: Sequence[Line]  # Their symbols are ids in `symbols`.
    symbols: Symbols
    dvae: str  # The identities of the VAE and of the model that spoke.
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
        arrays = {f"{part}.npy": [getattr(line, part) for line in self.lines] for part in parts}
        arrays["lengths.npy"] = [np.array([len(x.symbols), len(x.codes)], "i4") for x in self.lines]
        with replacing(_folder(data, "made")) as partial:
            for name, rows in arrays.items():
                write_array(partial / name, np.concatenate(rows))
            write_record(partial / "made.json", "made", fields, fields, arrays)

    @classmethod
    def find(cls, data: PreparedData, dvae: str) -> "MadeSpeech | None":
        """None if no speech was made. It must be in the codes of this VAE."""
        if not (folder := _folder(data, "made")).exists():
            return None
        cure = f"Delete {folder}, or run `experiments/gpt.py augment {_quoted(data)}` again."
        stored = _record(folder / "made.json", "made", data, cure, _StoredSpeech)
        if stored.dvae != dvae:
            raise InputError(f"{folder} is in the codes of another VAE than the clips. {cure}")
        (lengths,) = read_rows(folder / "lengths.npy", [2 * stored.lines], cure)
        parts = (
            read_rows(folder / f"{part}.npy", lengths[column::2], cure)
            for part, column in [("symbols", 0), ("codes", 1), ("ends", 0)]
        )
        lines = [Line(f"made-{n}", *own) for n, own in enumerate(zip(*parts, strict=True))]
        return cls(lines, Symbols(stored.symbols), dvae, stored.teacher, stored.speakers)


def _folder(data: PreparedData, name: str) -> Path:
    return data.folder / "annotations" / name


def _quoted(data: PreparedData) -> str:
    return shlex.quote(str(data.folder))


def _record(path: Path, kind: str, data: PreparedData, cure: str, shape: type[_S]) -> _S:
    stored = read_record(path, kind, cure, shape)
    if stored.data != data.identity:
        raise InputError(f"{path} was made for other data. {cure}")
    return stored
