"""What there is to see and hear of a command's results. It imports no JAX: see `notebook.py`."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxtts.audio.files import read_audio
from jaxtts.audio.recording import Recording
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.recipes import plots
from jaxtts.training.history import read_metrics

Item = str | bytes | Recording  # A caption, a PNG picture or a sound.

_WINDOW_SECONDS = 0.025
_TOP_HZ = 8000
_DECIBELS = 80


def items_to_show(path: Path, data: Path | None) -> Iterator[Item]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Run the cell that makes it.")
    if path.is_dir():
        yield from _run(path)
    elif path.suffix == ".TextGrid":
        yield from _alignment(path, data)
    elif path.suffix == ".csv":
        yield _pitch(path)
    else:
        recording = read_audio(path)
        figure, (axes,) = plots.panels(path.name, 1)
        _spectrogram(axes, recording)
        yield from (_png(figure), recording)


def loss_curves(run: Path) -> bytes:
    metrics = read_metrics(run)
    figure, (axes,) = plots.panels(f"Loss of {run.name}", 1)
    for group, marker in (("train", ""), ("validation", "o")):
        rows = [row for row in metrics if row.get(f"{group}/loss")]
        steps, losses = ([row[name] for row in rows] for name in ("step", f"{group}/loss"))
        axes.plot(steps, losses, marker=marker, label=group)
    axes.set(xlabel="step", yscale="log")
    axes.legend()
    return _png(figure)


def _run(run: Path) -> Iterator[Item]:
    if not (run / "metrics.jsonl").exists():
        raise InputError(f"{run} is no run. Give a run, a recording, a .csv or a TextGrid.")
    yield loss_curves(run)
    files = sorted((run / "plots").glob("[!.]*-*.*"))
    step = max((path.stem.rpartition("-")[2] for path in files), key=int, default="")
    for path in (path for path in files if path.stem.endswith(f"-{step}")):
        yield f"A validation clip at step {int(step)}: {path.stem.rpartition('-')[0]}"
        yield path.read_bytes() if path.suffix == ".png" else read_audio(path)


def _alignment(path: Path, folder: Path | None) -> Iterator[Item]:
    data = PreparedData(folder) if folder else None
    clips = [clip for clip in data.clips if clip.id == path.stem] if data else []
    if not (data and clips):
        raise InputError(f"{path} needs its audio. Also give the prepared data that has its clip.")
    grid, rate = read_textgrid(path), data.sample_rate
    recording = Recording(data.wave(clips[0], rate), rate)
    figure, panels = plots.panels(clips[0].text, 2)
    for axes, tier in zip(panels, (grid.words, grid.phones), strict=True):
        _spectrogram(axes, recording, clips[0].trimmed_seconds)
        axes.vlines([edge for *edges, _ in tier for edge in edges], 0, _TOP_HZ, "w", linewidth=0.6)
        for start, end, label in tier:
            place = (start + end) / 2, 1.01 * _TOP_HZ, plots.drawable_text(label)
            axes.text(*place, ha="center", va="bottom", fontsize=8, parse_math=False)
    panels[0].set_xlabel("")
    yield from (_png(figure), recording)


def _pitch(path: Path) -> bytes:
    header, *rows = path.read_text(encoding="utf-8", errors="replace").split("\n")
    if header != "time,f0":
        raise InputError(f"{path} holds no pitch. Give a file that `jaxtts pitch` wrote.")
    times, hz = np.array([row.split(",") for row in rows if row], float).reshape(-1, 2).T
    figure, (axes,) = plots.panels(f"{path.parent.name}/{path.name}", 1)
    axes.plot(times, np.where(hz > 0, hz, np.nan), marker=".")
    axes.set(xlabel="seconds", ylabel="Hz", xlim=(0, times.max(initial=0.01)))
    return _png(figure)


def _spectrogram(axes: Any, recording: Recording, start: float = 0.0) -> None:
    rate, size = recording.sample_rate, round(_WINDOW_SECONDS * recording.sample_rate)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(recording.wave, size // 2 + 1), size)
    level = 20 * np.log10(np.abs(np.fft.rfft(frames[:: size // 4] * np.hanning(size))) + 1e-6)
    extent = start, start + len(recording.wave) / rate, 0, rate / 2
    axes.imshow(level.T, origin="lower", aspect="auto", extent=extent, vmin=level.max() - _DECIBELS)
    axes.set(xlabel="seconds", ylabel="Hz", ylim=(0, _TOP_HZ))


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", bbox_inches="tight")
    return content.getvalue()
