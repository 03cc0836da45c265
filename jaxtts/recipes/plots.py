"""The plots that recipes draw. They use no global state of matplotlib's, and need no screen."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def panels(title: str, count: int) -> tuple[Any, Any]:
    """A figure with panels one above the other, which share their horizontal axis."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 0.9 + 2.1 * count), dpi=90)
    figure.subplots_adjust(left=0.07, right=0.98, hspace=0.3, bottom=0.3 / count)
    figure.suptitle(drawable_text(title), parse_math=False)
    return figure, figure.subplots(count, sharex=True, squeeze=False)[:, 0]


def heatmap(axes: Any, title: str, values: np.ndarray, like: np.ndarray | None = None) -> None:
    """Draws `[time, rows]` values, in the colours of `like` if that is given."""
    like = values if like is None else like
    limits = {"vmin": like.min(), "vmax": like.max()}
    axes.imshow(values.T, origin="lower", aspect="auto", interpolation="none", **limits)
    axes.set_title(title, fontsize=10)


def compare_mels(
    title: str, predicted: np.ndarray, true: np.ndarray, count: int, label: str = "Predicted mel"
) -> tuple[Any, Any]:
    """`count` panels, of which the first two hold these mels in the same colours."""
    figure, axes = panels(title, count)
    heatmap(axes[0], label, predicted, like=true)
    heatmap(axes[1], "True mel", true)
    return figure, axes


def curves(axes: Any, lines: Mapping[str, np.ndarray], unit: str) -> None:
    for name, values in lines.items():
        axes.plot(values, marker=".", label=name)
    axes.set_ylabel(unit)
    axes.legend()


def waves(axes: Any, lines: Mapping[str, np.ndarray], hop: int) -> None:
    """Waveforms against time in frames, so that they line up with a mel."""
    for name, wave in lines.items():
        axes.plot(np.arange(len(wave)) / hop - 0.5, wave, linewidth=0.4, alpha=0.7, label=name)
    axes.legend(loc="upper right")


def pitch(axes: Any, predicted: np.ndarray, true: np.ndarray) -> None:
    """Two contours in Hz, with gaps where they are unvoiced."""
    lines = {"true": true, "predicted": predicted}
    curves(axes, {name: np.where(hz > 0, hz, np.nan) for name, hz in lines.items()}, "Hz")


def label_time(axes: Any, places: Sequence[float] | np.ndarray, labels: Sequence[str]) -> None:
    axes.set_xticks(places, map(drawable_text, labels), rotation=90, fontsize=7, parse_math=False)


def drawable_text(text: str) -> str:
    """matplotlib's font ends at Latin, Greek and Cyrillic. It warns of each letter it lacks."""
    return "".join(c if ord(c) < 0x530 or 0x1D00 <= ord(c) < 0x1EFA else "?" for c in text)
