"""Judges a reader's takes, and gets used to their voice and accent from the good ones."""

import collections
from collections.abc import Iterable

import numpy as np

from jaxtts.alignment.hmm.reader import Passage, ReaderModel
from jaxtts.check.take import Fault, Take
from jaxtts.text.tokenizer import Tokenizer

TAKES_TO_LEARN_FROM = 12


class Coach:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self.reader = tokenizer, ReaderModel.adapted_to([])
        self._good = collections.deque[Passage](maxlen=TAKES_TO_LEARN_FROM)
        # This compiles the mel, so that the first take need not wait for it.
        Passage.of(np.sin(np.arange(8000, dtype=np.float32)), 16000, tokenizer(""))

    def judge(self, take: Take, text: str) -> list[Fault]:
        return take.faults(text, self._tokenizer, self.reader)

    def learn(self, examples: Iterable[tuple[Take, str]]) -> None:
        """It takes longer than judging, which may go on beside it."""
        if self._tokenizer.kind == "espeak":
            self._good.extend(take.passage(text, self._tokenizer) for take, text in examples)
            self.reader = ReaderModel.adapted_to(list(self._good))
