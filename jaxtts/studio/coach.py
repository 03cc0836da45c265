"""Judges a reader's takes, and gets used to their voice and accent from the good ones."""

import collections

from jaxtts.alignment.hmm.reader import Fit, Passage, ReaderModel
from jaxtts.audio.recording import Recording
from jaxtts.check.take import Fault, Take
from jaxtts.text.tokenizer import Tokenizer

TAKES_TO_LEARN_FROM = 12


class Coach:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._reader = tokenizer, ReaderModel.adapted_to([])
        self._good = collections.deque[Passage](maxlen=TAKES_TO_LEARN_FROM)

    def judge(self, recording: Recording, text: str) -> list[Fault]:
        take = Take(recording)
        refusal = take.refusal()
        return [refusal] if refusal else take.faults(text, self._tokenizer, self._reader)

    def fit(self, recording: Recording, text: str) -> Fit | None:
        return self._reader.fit(Take(recording).passage(text, self._tokenizer))

    def learn(self, recording: Recording, text: str) -> None:
        """It takes longer than judging, which may go on beside it."""
        if self._tokenizer.kind == "espeak":
            self._good.append(Take(recording).passage(text, self._tokenizer))
            self._reader = ReaderModel.adapted_to(list(self._good))
