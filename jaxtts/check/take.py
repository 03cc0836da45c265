"""Checks one take as soon as it is recorded, and says in plain words what to do about a fault."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxtts.alignment.hmm.misreadings import find_misreading
from jaxtts.alignment.hmm.reader import Passage, ReaderModel
from jaxtts.audio.features import block_features
from jaxtts.audio.level import blocks_to_span, speech_blocks
from jaxtts.audio.quality import (
    Clarity,
    clarity,
    classify_non_speech,
    is_clipped,
    mean_spectrum,
    original_rate,
    peak_db,
)
from jaxtts.audio.recording import Recording
from jaxtts.data.cleaning import with_margins
from jaxtts.data.prepared import LONGEST_SECONDS
from jaxtts.text.tokenizer import Tokenizer

ADVICE = {
    "silent": "No speech was heard. Check that the right microphone is chosen, and is not muted.",
    "long": f"That is over {LONGEST_SECONDS:.0f} seconds. Read only this sentence, then stop.",
    "quiet": "It is too quiet. Move closer, or turn the microphone up in your sound settings.",
    "clipped": "It is so loud that it distorts. Move back a little, or turn the microphone down.",
    "noisy": "There is too much noise. Turn off fans, close the window, or move closer.",
    "reverberant": "The room echoes. Move closer, or record among soft things, as in a bedroom.",
    "room": "The room can be heard a little. Closer, or among soft things, it would sound better.",
    "muffled": "The microphone is muffled, as Bluetooth headsets are. Use another if you can.",
    "cut": "It was cut short. Finish the last word before you stop.",
    "other": "That does not sound like the words shown. Read them again, or correct the text.",
    "unfinished": "The last word, {word}, was not heard. Read to the end before you stop.",
    "skipped": "The word {word} was not heard. Read it again, or correct the text.",
    "extra": "There seems to be a stumble, a noise or extra words. Read it again.",
}

_QUIET_DB = -40.0  # Of the peak.
_LEAST_RANGE_DB = 6.0  # From the quiet moments to the loud ones. A room alone has less.
_STILL_SPEAKING_DB = 15.0  # Below the loud speech, at the very end.
_HEADSET_RATE = 16000


class Fault(NamedTuple):
    kind: str
    advice: str

    @classmethod
    def of(cls, kind: str, word: str = "") -> "Fault":
        return cls(kind, ADVICE[kind].format(word=f"“{word}”"))


class Take:
    def __init__(self, recording: Recording) -> None:
        self._wave, self._rate = recording.wave, recording.sample_rate
        self._features = block_features(self._wave, self._rate)
        self._blocks = speech_blocks(self._features)

    @property
    def seconds(self) -> float:
        """Of speech, as training will trim it."""
        return len(self._speech()) / self._rate

    def refusal(self) -> Fault | None:
        """Why nothing could be learned from it, whatever its text."""
        quiet, loud = np.percentile(self._features.speech_db, [5, 98])
        if loud - quiet < _LEAST_RANGE_DB or classify_non_speech(self._features, self._blocks):
            return Fault.of("silent")
        return Fault.of("long") if self.seconds > LONGEST_SECONDS else None

    def room_faults(self) -> list[Fault]:
        """For any words, spoken to try the room and the microphone."""
        rate = original_rate(*mean_spectrum(self._wave, self._rate)) or self._rate
        kinds = [*self._sound_faults(), *["muffled"] * (rate <= _HEADSET_RATE)]
        if self._clarity and self._clarity.has_room_sound and not self._clarity.fault:
            kinds.append("room")  # It is said here once, and not of every take.
        return list(map(Fault.of, kinds))

    def faults(self, text: str, tokenizer: Tokenizer, reader: ReaderModel) -> list[Fault]:
        """Bad sound spoils the fit of right words too, so they are judged only in good sound."""
        faults, levels = list(map(Fault.of, self._sound_faults())), self._features.speech_db
        if levels[-2:].min() > np.percentile(levels, 95) - _STILL_SPEAKING_DB and not faults:
            return [Fault.of("cut")]
        if tokenizer.kind != "espeak" or {"noisy", "reverberant"} & {f.kind for f in faults}:
            return faults
        passage = self.passage(text, tokenizer)
        if misreading := find_misreading(reader.fit(passage), tokenizer.language):
            word = "" if misreading.word is None else passage.utterance.words[misreading.word]
            faults.append(Fault.of(misreading.kind, word))
        return faults

    def passage(self, text: str, tokenizer: Tokenizer) -> Passage:
        return Passage.of(self._speech(), self._rate, tokenizer(text))

    @functools.cached_property
    def _clarity(self) -> Clarity | None:
        return clarity(self._features, self._blocks)

    def _sound_faults(self) -> Iterator[str]:
        if peak_db(self._wave) < _QUIET_DB:
            yield "quiet"
        if is_clipped(self._wave):
            yield "clipped"
        if self._clarity and self._clarity.fault:
            yield self._clarity.fault

    def _speech(self) -> np.ndarray:
        return self._wave[with_margins(*blocks_to_span(self._blocks), self._rate)]
