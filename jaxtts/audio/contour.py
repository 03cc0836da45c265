"""Pitch over time. Throughout, 0 Hz means unvoiced."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxtts.io.storage import replacing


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
