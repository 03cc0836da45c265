"""Pitch over time. Throughout, 0 Hz means unvoiced."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxtts.errors import InputError
from jaxtts.storage import replacing
from jaxtts.textfile import read_lines

_NO_PITCH = {"", "nan", "na", "none", "--undefined--"}
_NAMES = re.compile("time|sec"), re.compile("f0|pitch|freq|hz")  # Of the two columns.
_HIGHEST_HZ = 20_000
_LONGEST_STEP = 1.0  # Seconds between rows. More, and the times are in another unit.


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


def bridged(values: np.ndarray, voiced: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """Straight lines across unvoiced gaps, and the nearest voiced value at each end."""
    if not voiced.any():
        return np.full(len(values), otherwise, np.float32)
    places = np.arange(len(values))
    return np.interp(places, places[voiced], values[voiced]).astype(np.float32)


def read_contour(path: Path) -> Contour:
    """Reads rows of seconds and Hz, as `jaxtts pitch`, Praat or a spreadsheet saves them."""
    cure = "Write seconds and Hz on each line, as in `0.25,180.5`, with 0 for unvoiced."
    rows: list[tuple[float, float]] = []
    columns = 0, 1
    for number, line in read_lines(path):
        cells = _cells(line)
        if not rows and not any(map(_is_number, cells)):  # A title, or the header.
            times_at, hz_at = ([n for n, c in enumerate(cells) if name.match(c)] for name in _NAMES)
            columns = (times_at[0], hz_at[0]) if times_at and hz_at else columns
            continue
        if line.startswith("# ") or not any(cells):
            continue
        try:
            time, hz = (cells[column] for column in columns)
            row = float(time), 0.0 if hz in _NO_PITCH else float(hz)
        except (ValueError, IndexError):
            raise InputError(f"{path}, line {number}: cannot read {line[:40]!r}. {cure}") from None
        if not np.isfinite(row).all() or (rows and row[0] <= rows[-1][0]):
            raise InputError(f"{path}, line {number}: times must rise, and be finite. {cure}")
        if row[1] > _HIGHEST_HZ:
            raise InputError(f"{path}, line {number}: {row[1]:g} Hz is no pitch. {cure}")
        rows.append(row)
    times, hz_values = np.array(rows).reshape(-1, 2).T
    if len(rows) < 2 or np.median(np.diff(times)) >= _LONGEST_STEP:
        raise InputError(f"{path} needs several rows for each second. {cure}")
    return Contour(times, np.maximum(hz_values, 0).astype(np.float32))


def _cells(line: str) -> list[str]:
    if re.search("[;\t]", line):  # Then a comma can only be a decimal point.
        cells = re.split("[;\t]", line.replace(",", "."))
    else:
        cells = line.split(",") if "," in line else line.split()
    return [cell.strip('" ').lower() for cell in cells]


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", cell) is not None
