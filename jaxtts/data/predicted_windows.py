"""Windows of recordings for a vocoder, some of which come with an acoustic model's mel."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxtts.audio.spec import AudioSpec
from jaxtts.data.columns import Column
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Indices, Plan, Sizes, Window
from jaxtts.data.windows import Windows

NO_PREDICTION = -1


class PredictedMels:
    """By clip id, in a temporary file."""

    def __init__(self, mels: Iterable[tuple[str, np.ndarray]], n_mels: int) -> None:
        self.rows: dict[str, int] = {}

        def numbered(name: str, mel: np.ndarray) -> np.ndarray:
            self.rows[name] = len(self.rows)
            return mel

        self.column = Column.spooled((numbered(*pair) for pair in mels), np.float32, (1, n_mels))


class PredictedWindows(Windows):
    """Each example also has `is_predicted` and, if that is true, its `predicted` mel.

    `rows` has each clip's row in `mels`. A mel cannot be played faster, so such a clip is not.
    """

    def __init__(
        self,
        data: PreparedData,
        clips: Sequence[PreparedClip],
        spec: AudioSpec,
        by_frame: Mapping[str, Sequence[np.ndarray]],
        size: int,
        fastest: float | None,
        mels: PredictedMels,
        rows: Sequence[int],
    ) -> None:
        super().__init__(data, clips, spec, by_frame, size, fastest)
        self.columns["predicted"], self._rows = mels.column, np.array(rows, np.int64)
        self.lengths["predicted"] = self.lengths["hz"]

    def plan_windows(self, clips: Indices, first: np.ndarray, size: np.ndarray, speed: Any) -> Plan:
        rows = self._rows[clips]
        is_predicted = rows != NO_PREDICTION
        first = np.where(is_predicted, np.minimum(first, self.frames[clips] - size), first)
        plan = super().plan_windows(clips, first, size, np.where(is_predicted, 1.0, speed))
        window = Window(np.maximum(rows, 0), first, size)
        return plan | {"predicted": window, "is_predicted": is_predicted}

    def room(self, sizes: Sizes) -> Sizes:
        return {**super().room(sizes), "predicted": sizes["hz"]}
