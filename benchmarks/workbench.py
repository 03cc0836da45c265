"""What the benchmarks of the training step share.

python benchmarks/workbench.py FOLDER

This makes FOLDER/data, on which every recipe trains with no audio or text library.
"""

import math
import sys
import time
from pathlib import Path

import numpy as np

from jaxtts.alignment.align import align_data
from jaxtts.alignment.hmm.train import train_hmm
from jaxtts.audio.spec import HIFIGAN
from jaxtts.data.annotations import Alignments
from jaxtts.data.codes import Codes
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.recipes.catalog import all_recipes, make_training_data
from jaxtts.training import devices
from jaxtts.training.feed import first_updates, update_length
from jaxtts.training.step import Metrics, Update, first_state, without_weights
from jaxtts.training.task import Task, TrainConfig

RATE = 1e-4
_CODES = 512


def ready_data(folder: Path, corpus: str | None = None, lines: int | None = None) -> PreparedData:
    """Data for every recipe, with random codes. The default is the practice corpus."""
    from jaxtts.data.prepare import prepare
    from jaxtts.pipeline.practice import practice_sentences, write_practice_corpus

    if corpus is None:
        write_practice_corpus(folder / "corpus", practice_sentences()[:lines])
    data = prepare(Source([Path(corpus) if corpus else folder / "corpus"]), folder / "data")
    data.check_has_text()
    if not Alignments.find(data):  # A corpus may bring its own times.
        align_data(data, train_hmm(data, math.inf)).save(data.folder)
    random = np.random.RandomState(0)
    codes = {
        c.id: random.randint(_CODES, size=c.samples // 1024 + 1, dtype="i4") for c in data.clips
    }
    Codes(codes, "", random.normal(size=(_CODES, 4)), 4, HIFIGAN).save(data)
    return data


class Stepper:
    """Takes the same few steps again and again, on batches that are on the devices already."""

    def __init__(self, task: Task, config: TrainConfig, steps: int, first_step: int = 0) -> None:
        self.config, self._length, self._first_step = config, update_length(config), first_step
        self._loads = list(map(devices.place, first_updates(task, config, steps)))
        self._update = Update(without_weights(task), config)
        self.state = devices.replicate(first_state(task))

    def figures(self) -> list[Metrics]:
        """One round. The first compiles."""
        rates, found = [RATE] * self._length, []
        for number, load in enumerate(self._loads):  # Each call waits for its figures.
            first = self._first_step + number * self._length
            self.state, own = self._update(self.state, first, load, rates)
            found.append(own)
        return found

    def seconds_a_step(self) -> float:
        began = time.perf_counter()
        self.figures()
        return (time.perf_counter() - began) / (len(self._loads) * self._length)


if __name__ == "__main__":
    dataset = make_training_data(ready_data(Path(sys.argv[1])))
    for settings in all_recipes()["pitch"].presets.values():  # This stores Praat's labels.
        all_recipes()["pitch"].task(settings, dataset)
