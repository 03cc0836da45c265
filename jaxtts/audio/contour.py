"""F0 contours: interpolating, comparing, saving and reading them. 0 Hz means unvoiced."""

import csv
import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxtts.errors import InputError
from jaxtts.io.storage import replacing
from jaxtts.io.textfile import FOR_NUMBERS, TABLE_MB, TextFileError, read_lines

CLOSE_CENTS = 50

_NO_PITCH = {"", "nan", "na", "n/a", "#n/a", "none", "null", "--undefined--"}
_NAMES = re.compile("time|sec"), re.compile("f0|pitch|freq|hz")  # Of the two columns.
_LOWEST_HZ, _HIGHEST_HZ = 10, 20_000
_LONGEST_STEP = 1.0  # Seconds between rows. More, and the times are in another unit.
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d+)?")
# No pitch is 1.1 Hz, so `1,100` and `1.100` can only have a separator of thousands.
_THOUSANDS = re.compile(r"^([1-9])[.,'’\s](?=\d{3}([.,]\d*)?$)")
_CURE = "Write seconds and Hz on each line, as in `0.25,180.5`, with 0 for unvoiced."


@dataclasses.dataclass(frozen=True)
class Contour:
    """Pitch at rising times, in seconds. It carries its times, so it fits frames of any hop."""

    times: Float[np.ndarray, "points"]
    hz: Float[np.ndarray, "points"]

    def at(self, times: Float[np.ndarray, "frames"]) -> Float[np.ndarray, "frames"]:
        """Voiced where the nearest point is, and unvoiced more than a step from every point."""
        if len(self.times) < 2:
            return np.zeros(len(times), np.float32)
        after = np.clip(np.searchsorted(self.times, times), 1, len(self.times) - 1)
        (t0, t1), (a, b) = (x[np.stack([after - 1, after])] for x in (self.times, self.hz))
        share = np.clip((times - t0) / (t1 - t0), 0, 1)
        step = np.median(np.diff(self.times[:1000]))
        joined = (a > 0) & (b > 0) & (t1 - t0 < 2 * step)
        hz = np.where(joined, a ** (1 - share) * b**share, np.where(share < 0.5, a, b))
        near = np.minimum(np.abs(times - t0), np.abs(times - t1)) <= step
        return np.where(near, hz, 0).astype(np.float32)

    def save(self, path: Path) -> None:
        with replacing(path) as partial:
            rows = np.stack([self.times, self.hz], axis=1)
            np.savetxt(partial, rows, ["%.5f", "%.2f"], ",", header="time,f0", comments="")


def interpolate_unvoiced(
    values: np.ndarray, voiced: np.ndarray, default: float = 0.0
) -> np.ndarray:
    """Straight lines across unvoiced gaps, and the nearest voiced value at each end."""
    is_known, values = voiced | ~voiced.any(), np.where(voiced, values, default)
    frames = values.__array_namespace__().arange(values.shape[0])
    return np.interp(frames, frames[is_known], values[is_known]).astype(np.float32)


def is_close(estimate: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Where both are voiced and within a quarter tone."""
    cents = 1200 * np.abs(np.log2(np.maximum(estimate, 1) / np.maximum(true, 1)))
    return (estimate > 0) & (true > 0) & (cents <= CLOSE_CENTS)


def pitch_scores(estimate: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The shares of voiced frames that are close, and of all frames whose voicing is right."""
    return {
        "within_50_cents": float(is_close(estimate, true).sum() / max(np.count_nonzero(true), 1)),
        "voicing": float(np.mean((estimate > 0) == (true > 0))),
    }


def read_contour(path: Path) -> Contour:
    """Reads rows of seconds and Hz, as `jaxtts pitch`, Praat or a spreadsheet saves them."""
    rows: list[tuple[float, float]] = []
    table, columns = list(_table(path)), (0, 1)
    width = min((len(cells) for _, cells in table if _NUMBER.fullmatch(cells[0])), default=0)
    for number, cells in table:
        if not rows and not any(map(_NUMBER.fullmatch, cells)):  # A title, or the header.
            times_at, hz_at = ([n for n, c in enumerate(cells) if name.match(c)] for name in _NAMES)
            if times_at and hz_at:
                columns, width = (times_at[0], hz_at[0]), len(cells)
            continue
        if any(cells[max(width, 2) :]) and width:
            cause = f"it has {len(cells)} cells, not {width}. Quote a number that has a comma."
            raise TextFileError(path, number, cause)
        try:
            time, hz = (cells[column] for column in columns)
            hz = "0" if hz in _NO_PITCH else _THOUSANDS.sub(r"\1", hz)
            row = float(time.replace(",", ".")), float(hz.replace(",", "."))
        except (ValueError, IndexError):
            cause = f"cannot read {' '.join(cells)[:40]!r}. {_CURE}"
            raise TextFileError(path, number, cause) from None
        if not np.isfinite(row).all() or (rows and row[0] <= rows[-1][0]):
            raise TextFileError(path, number, f"times must rise, and be finite. {_CURE}")
        if 0 < row[1] < _LOWEST_HZ or row[1] > _HIGHEST_HZ:
            raise TextFileError(path, number, f"{row[1]:g} Hz is no pitch. {_CURE}")
        rows.append(row)
    times, hz_values = np.array(rows).reshape(-1, 2).T
    if len(rows) < 2 or np.median(np.diff(times)) >= _LONGEST_STEP:
        raise InputError(f"{path} needs several rows for each second. {_CURE}")
    return Contour(times, np.maximum(hz_values, 0).astype(np.float32))


def _table(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that has any. The last lines, which are no title, show the form."""
    lines = [row for row in read_lines(path, FOR_NUMBERS, TABLE_MB) if not row[1].startswith("# ")]
    last = "".join(line for _, line in lines[-20:])
    delimiter = next((sign for sign in ";\t|," if sign in last), " ")
    for number, line in lines:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise TextFileError(path, number, f"{error}. {_CURE}") from None
        if any(cells := [cell.strip().lower() for cell in cells]):
            # A line is stripped, so it loses the tab before an empty last cell.
            yield number, [*cells, ""] if delimiter == "\t" and len(cells) == 1 else cells
