"""A run's figures, plots and sounds: `metrics.jsonl`, TensorBoard events and PNG files."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX import SummaryWriter

from jaxtts.audio.files import Recording, write_audio
from jaxtts.storage import replacing


def read_metrics(run: Path) -> list[dict[str, Any]]:
    """The whole lines of `metrics.jsonl`. A kill can leave half of the last one."""
    path = run / "metrics.jsonl"
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines if line.strip()]


def save_media(item: Any, stem: Path) -> Path:
    """Writes a recording or a matplotlib figure, and returns its path."""
    if isinstance(item, Recording):
        path = stem.with_name(f"{stem.name}.wav")
        write_audio(path, item.wave, item.sample_rate)
        return path
    path = stem.with_name(f"{stem.name}.png")
    with replacing(path) as partial:
        item.savefig(partial, format="png")
    return path


class Logs:
    def __init__(self, run: Path, resumed_at: int | None) -> None:
        """Drops what was logged after the checkpoint that the run resumes from."""
        self._run, self._metrics = run, run / "metrics.jsonl"
        last = -1 if resumed_at is None else resumed_at
        kept = [json.dumps(row) + "\n" for row in read_metrics(run) if row["step"] <= last]
        with replacing(self._metrics) as partial:
            partial.write_text("".join(kept), encoding="utf-8")
        self._board = SummaryWriter(str(run / "tensorboard"), purge_step=last + 1, flush_secs=20)

    def figures(self, step: int, group: str, values: Mapping[str, float]) -> None:
        named = {f"{group}/{name}": float(value) for name, value in values.items()}
        finite = {name: value for name, value in named.items() if math.isfinite(value)}
        with self._metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": step} | dict.fromkeys(named) | finite) + "\n")
        for name, value in finite.items():
            self._board.add_scalar(name, value, step)

    def media(self, step: int, items: Mapping[str, Any]) -> None:
        from matplotlib.image import imread

        for name, item in items.items():
            path = save_media(item, self._run / "plots" / f"{name}-{step:07d}")
            if isinstance(item, Recording):
                wave = np.clip(np.nan_to_num(item.wave), -1, 1)
                self._board.add_audio(name, wave, step, item.sample_rate)
            else:
                self._board.add_image(name, imread(path)[..., :3], step, dataformats="HWC")

    def flush(self) -> None:
        self._board.flush()

    def close(self) -> None:
        self._board.close()
