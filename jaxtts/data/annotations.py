"""What later steps store with prepared data: token times, suspect transcripts and pitch.

Each annotation lies in the data's `annotations` folder, and names the data that it was made for.
"""

import collections
import contextlib
import dataclasses
import logging
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from jaxtts.audio.contour import Contour, read_contour
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.arrays import write_array
from jaxtts.data.prepared import (
    PreparedClip,
    PreparedData,
    StoredUtterance,
    numbers_in,
    utterance_from_json,
    utterance_to_json,
)
from jaxtts.errors import InputError, some
from jaxtts.io.paths import fetched
from jaxtts.io.records import Count, Name, read_record, reporting_damage, write_record
from jaxtts.io.storage import digest, replacing
from jaxtts.progress import track
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Alignment, is_pause

_log = logging.getLogger(__name__)

Contours = dict[str, Contour]  # By clip id, in the time of the trimmed clips.

FROM_TEXTGRIDS = "textgrids"
_SLACK_SECONDS = 0.1  # How far a time may be out of order, or past the end of its clip.


class StoredAnnotation(msgspec.Struct):
    data: str  # The identity of the prepared data.


A = TypeVar("A", bound=StoredAnnotation)


def annotation_path(folder: Path, name: str) -> Path:
    return folder / "annotations" / name


def read_annotation(path: Path, kind: str, data: PreparedData, cure: str, shape: type[A]) -> A:
    stored = read_record(path, kind, cure, shape)
    if stored.data != data.identity:
        raise InputError(f"{path} was made for other data. {cure}")
    return stored


def write_rows(
    folder: Path, kind: str, fields: dict[str, Any], fixed: Iterable[str], files: dict[str, list]
) -> None:
    """Writes `KIND.json`, and `.npy` files that each hold their rows end to end."""
    with replacing(folder) as partial:
        for name, rows in files.items():
            write_array(partial / name, np.concatenate(rows))
        write_record(partial / f"{kind}.json", kind, fields, fixed, files)


def read_rows(path: Path, lengths: Iterable[int], cure: str) -> list[np.ndarray]:
    """The rows of one file that `write_rows` wrote."""
    ends = np.cumsum([0, *lengths])
    try:
        return np.split(np.load(fetched(path)).reshape(ends[-1]), ends[1:-1])
    except Exception:  # NumPy reads the header as Python, which fails in many ways.
        cause = "is missing or damaged, or has another size than the JSON file beside it says"
        raise InputError(f"{path} {cause}. {cure}") from None


class _StoredAlignment(StoredUtterance):
    ends: str


class _StoredAlignments(StoredAnnotation):
    model: str
    clips: dict[Name, _StoredAlignment]


@dataclasses.dataclass(frozen=True)
class Alignments:
    """Alignments by clip id, in the time of the trimmed clips."""

    clips: Mapping[str, Alignment]
    data: str  # The identity of the prepared data.
    model: str  # The identity of the aligner, or `FROM_TEXTGRIDS`.

    @property
    def identity(self) -> str:
        return digest(self.data, self._rows())

    def _rows(self) -> dict[str, dict[str, object]]:
        rows = {}
        for name, alignment in self.clips.items():
            ends = " ".join(f"{end:.5f}" for end in alignment.ends)
            rows[name] = {**utterance_to_json(alignment.utterance), "ends": ends}
        return rows

    def save(self, folder: Path) -> None:
        fields = {"data": self.data, "model": self.model, "clips": self._rows()}
        write_record(annotation_path(folder, "alignment.json"), "annotation", fields)

    @classmethod
    def load(cls, data: PreparedData) -> "Alignments":
        path = annotation_path(data.folder, "alignment.json")
        cure = f"Align the data with `jaxtts align {shlex.quote(str(data.folder))} --out DIR`."
        stored = read_annotation(path, "annotation", data, cure, _StoredAlignments)
        clips, seconds = {}, {clip.id: data.seconds(clip) for clip in data.clips}
        for name, row in stored.clips.items():
            with reporting_damage(path, cure, f"clips.{name}"):
                utterance, ends = utterance_from_json(row), numbers_in(row, "ends", float)
                steps = np.diff([0, *ends, seconds.get(name, np.inf)])
                if not (0 < len(ends) == len(utterance.tokens) and all(steps > -_SLACK_SECONDS)):
                    raise ValueError("`ends` must time each of the `tokens`, in order, in the clip")
                clips[name] = Alignment(utterance, ends)
        return cls(clips, stored.data, stored.model)

    @classmethod
    def find(cls, data: PreparedData) -> "Alignments | None":
        """The data's alignments, unless they are missing or damaged."""
        try:
            return cls.load(data)
        except InputError:
            return None


def timed_tokens(alignment: Alignment, symbols: Symbols) -> tuple[np.ndarray, np.ndarray]:
    """Token ids and their ends in seconds. A token with no stand-in gives its time to the next."""
    ids = [symbols.id_of(token) for token in alignment.utterance.tokens]
    kept = [index for index, symbol in enumerate(ids) if symbol is not None]
    return np.array([ids[index] for index in kept], np.int32), np.array(alignment.ends)[kept]


def frame_durations(ends: np.ndarray, frames: int, spec: AudioSpec) -> np.ndarray:
    """Durations in frames that add up to `frames`, from the tokens' ends in seconds."""
    edges = np.minimum(spec.seconds_to_frames(ends[:-1]), frames)
    return np.diff(edges, prepend=0, append=frames).astype(np.float32)


def frame_labeller(
    alignments: Alignments, spec: AudioSpec, classes: int
) -> Callable[[PreparedClip, int], np.ndarray]:
    """Gives each frame a phone class: 1 for a pause, then the phones, the commonest first.

    A clip with no alignment, and a phone beyond the `classes`, get 0.
    """
    phones = (phone for clip in alignments.clips.values() for phone in clip.utterance.phones)
    commonest = collections.Counter(phones).most_common(classes - 2)
    numbers = {phone: number for number, (phone, _) in enumerate(commonest, start=2)}

    def labels(clip: PreparedClip, frames: int) -> np.ndarray:
        if (alignment := alignments.clips.get(clip.id)) is None:
            return np.zeros(frames, np.int32)
        by_token = [numbers.get(token, is_pause(token)) for token in alignment.utterance.tokens]
        token_indices = np.searchsorted(alignment.ends[:-1], spec.frame_times(frames), "right")
        return np.array(by_token, np.int32)[token_indices]

    return labels


@dataclasses.dataclass(frozen=True)
class Suspects:
    """The clips whose transcripts look wrong."""

    ids: list[Name]  # The worst first.
    are_left_out: bool  # Of training and validation.
    data: str = dataclasses.field(default="", compare=False)  # Its identity, once stored.

    def save(self, data: PreparedData) -> None:
        path = annotation_path(data.folder, "suspects.json")
        write_record(path, "suspects", vars(self) | {"data": data.identity}, fixed=["data"])

    @classmethod
    def find(cls, data: PreparedData) -> "Suspects | None":
        """None if this data has not been searched for suspects."""
        if not (path := annotation_path(data.folder, "suspects.json")).exists():
            return None
        stored = read_record(path, "suspects", "Delete it, and run again.", cls)
        return stored if stored.data == data.identity else None


def left_out(data: PreparedData) -> set[str]:
    suspects = Suspects.find(data)
    return set(suspects.ids) if suspects and suspects.are_left_out else set()


class _StoredPitch(StoredAnnotation):
    points: dict[Name, Count]


def measure_contours(
    data: PreparedData, method: str, measure: Callable[[Sequence[PreparedClip]], Iterable[Contour]]
) -> Contours:
    """Measures every clip once, and keeps the result with the data under the hash `method`."""
    folder = annotation_path(data.folder, f"pitch-{method}")
    with contextlib.suppress(InputError, OSError):
        points = read_annotation(folder / "pitch.json", "pitch", data, "", _StoredPitch).points
        times, hz = (read_rows(folder / f, points.values(), "") for f in ("times.npy", "hz.npy"))
        if all(clip.id in points for clip in data.clips):
            return dict(zip(points, map(Contour, times, hz), strict=True))
    contours = list(track(measure(data.clips), len(data.clips), "Finding the pitch"))
    points = {clip.id: len(c.times) for clip, c in zip(data.clips, contours, strict=True)}
    files = {"times.npy": [c.times for c in contours], "hz.npy": [c.hz for c in contours]}
    try:
        write_rows(folder, "pitch", {"data": data.identity, "points": points}, ["points"], files)
    except OSError as error:
        cause = error.strerror or error
        _log.warning("The pitch will be found again next time: %s: %s.", folder, cause)
    return dict(zip(points, contours, strict=True))


def read_contours(folder: Path, clips: Sequence[PreparedClip]) -> Contours:
    """Reads `ID.csv` for each clip. Its times are those of the recording before trimming."""
    paths = {clip.id: folder / f"{clip.id}.csv" for clip in clips}
    if missing := [f"{name}.csv" for name, path in paths.items() if not path.is_file()]:
        raise InputError(f"{folder} lacks {some(missing)}. Give every clip its pitch labels.")
    contours = {}
    for clip in clips:
        contour = read_contour(paths[clip.id])
        if contour.times[-1] > clip.source_seconds + _SLACK_SECONDS:
            raise InputError(
                f"{paths[clip.id]} runs to {contour.times[-1]:.2f} s, but its recording lasts "
                f"{clip.source_seconds:.2f} s. Check that they belong together."
            )
        contours[clip.id] = Contour(contour.times - clip.trimmed_seconds, contour.hz)
    return contours
