"""The annotation that gives each clip of prepared data its pitch."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from jaxtts.audio.contour import Contour
from jaxtts.audio.contour_files import read_contour
from jaxtts.bundle.arrays import read_rows, write_array
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError, some
from jaxtts.io.records import Count, Name, read_record, write_record
from jaxtts.io.storage import replacing
from jaxtts.progress import track

_log = logging.getLogger(__name__)

Contours = dict[str, Contour]  # By clip id, in the time of the trimmed clips.

_FILES = "times.npy", "hz.npy"
_LATE_SECONDS = 0.1  # How far supplied labels may run past their recording.


class _Stored(msgspec.Struct):
    data: str
    points: dict[Name, Count]


def measured_contours(
    data: PreparedData, method: str, measure: Callable[[Sequence[PreparedClip]], Iterable[Contour]]
) -> Contours:
    """Measures every clip once, and keeps the result with the data under the hash `method`."""
    folder = data.folder / "annotations" / f"pitch-{method}"
    with contextlib.suppress(InputError, OSError):
        return _load(folder, data)
    found = track(measure(data.clips), len(data.clips), "Finding the pitch")
    contours = {clip.id: contour for contour, clip in zip(found, data.clips, strict=True)}
    try:
        _save(folder, data, contours)
    except OSError as error:
        cause = error.strerror or error
        _log.warning("The pitch will be found again next time: %s: %s.", folder, cause)
    return contours


def _save(folder: Path, data: PreparedData, contours: Contours) -> None:
    points = {name: len(contour.times) for name, contour in contours.items()}
    with replacing(folder) as partial:
        for part in ("times", "hz"):
            whole = np.concatenate([getattr(contour, part) for contour in contours.values()])
            write_array(partial / f"{part}.npy", whole)
        fields = {"data": data.identity, "points": points}
        write_record(partial / "pitch.json", "pitch", fields, ["points"], _FILES)


def _load(folder: Path, data: PreparedData) -> Contours:
    stored = read_record(folder / "pitch.json", "pitch", "", _Stored)
    if stored.data != data.identity or any(clip.id not in stored.points for clip in data.clips):
        raise InputError(f"{folder} was made for other data.")
    times, hz = (read_rows(folder / name, stored.points.values(), "") for name in _FILES)
    return dict(zip(stored.points, map(Contour, times, hz), strict=True))


def supplied_contours(folder: Path, clips: Sequence[PreparedClip]) -> Contours:
    """Reads `ID.csv` for each clip. Its times are those of the recording before trimming."""
    paths = {clip.id: folder / f"{clip.id}.csv" for clip in clips}
    if missing := [f"{name}.csv" for name, path in paths.items() if not path.is_file()]:
        raise InputError(f"{folder} lacks {some(missing)}. Give every clip its pitch labels.")
    contours = {}
    for clip in clips:
        contour = read_contour(paths[clip.id])
        if contour.times[-1] > clip.source_seconds + _LATE_SECONDS:
            raise InputError(
                f"{paths[clip.id]} runs to {contour.times[-1]:.2f} s, but its recording lasts "
                f"{clip.source_seconds:.2f} s. Check that they belong together."
            )
        contours[clip.id] = Contour(contour.times - clip.trimmed_seconds, contour.hz)
    return contours
