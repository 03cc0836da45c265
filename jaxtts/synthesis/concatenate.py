"""Joins phrases into one recording, with the pauses asked for and each word's time."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxtts.audio.loudness import limit_peaks
from jaxtts.synthesis.frontend import Phrase
from jaxtts.synthesis.timings import Mark, Timings, Word
from jaxtts.text.marked import Bookmark
from jaxtts.text.tokens import Alignment, Utterance, is_phone

PHRASE_PAUSE = 0.2  # The default seconds of silence between two phrases, as after a sentence.
_FADE = 0.01  # Seconds.


class PhraseAudio(NamedTuple):
    """One phrase as the voice spoke it."""

    wave: Float[np.ndarray, "samples"]
    ends: Int[np.ndarray, "tokens"] | None  # In samples, if they are known.
    stopped: bool = True  # Or else it had to be cut off.


class Chunk(NamedTuple):
    """The next part of a recording. Its times count from the start of the whole."""

    wave: Float[np.ndarray, "samples"]
    timings: Timings
    stopped: bool = True


class Concatenator:
    """Takes the phrases of one recording in order. A pause is all the time between two words."""

    def __init__(self, sample_rate: int, speed: float) -> None:
        self._rate = sample_rate
        self._default_pause = self._samples(PHRASE_PAUSE / speed)  # These are all in samples.
        self._done = 0
        self._owed: int | None = None  # Of the pause that was asked for after the last phrase.
        self._tail = 0  # The silence that has already followed the last word.

    def add(self, phrase: Phrase, audio: PhraseAudio) -> Chunk:
        phones = [place for place, token in enumerate(phrase.tokens) if is_phone(token)]
        wave, ends = self._resize_pauses(phrase, audio, phones[-1])
        start, end = 0, len(wave)
        if ends is not None:
            start, end = np.append(0, ends)[phones[0]], ends[phones[-1]]

        # The samples that are kept. If `first` is negative, silence comes before them.
        if self._owed is None and phrase.pause_before is None:
            first = -self._default_pause if self._done else 0
        else:
            owed = -self._tail if self._owed is None else self._owed
            first = start - max(owed + self._samples(phrase.pause_before or 0), 0)
        self._owed, last = None, len(wave)
        if (pause := phrase.pauses.get(phones[-1])) is not None:
            last = min(end + self._samples(pause) // 2, last)
            self._owed = self._samples(pause) - (last - end)
        self._tail = last - end

        wave = limit_peaks(self._fade(wave[max(first, 0) : last]), self._rate)
        wave = np.pad(wave, (max(-first, 0), 0))
        times = None if ends is None else (ends - first + self._done) / self._rate
        timings = Timings() if times is None else _timings(phrase, times, self._done / self._rate)
        self._done += len(wave)
        return Chunk(wave, timings, audio.stopped)

    def finish(self) -> Chunk:
        """What is left of a break after the last word."""
        return Chunk(np.zeros(self._owed or 0, np.float32), Timings())

    def _resize_pauses(
        self, phrase: Phrase, audio: PhraseAudio, last_phone: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Each is lengthened or shortened in its middle."""
        wave, ends, _ = audio
        for place in sorted(phrase.pauses.keys() - {last_phone}):
            assert ends is not None
            gap, wanted = phrase.gap_after(place), self._samples(phrase.pauses[place])
            start, end = ends[place], ends[gap.stop - 1]
            kept = min(wanted, end - start)
            if wanted != end - start:
                before = self._fade(wave[: start + kept // 2], start=False)
                after = self._fade(wave[end - (kept - kept // 2) :], end=False)
                wave = np.concatenate([before, np.zeros(wanted - kept, np.float32), after])
                moved = np.maximum(ends + wanted - (end - start), start)
                ends = np.where(np.arange(len(ends)) > place, moved, ends)
        return wave, ends

    def _samples(self, seconds: float) -> int:
        return round(seconds * self._rate)

    def _fade(self, wave: np.ndarray, start: bool = True, end: bool = True) -> np.ndarray:
        ramp = np.arange(min(self._samples(_FADE), len(wave))) / self._samples(_FADE)
        wave = wave.copy()
        wave[: len(ramp)] *= ramp if start else 1
        wave[len(wave) - len(ramp) :] *= ramp[::-1] if end else 1
        return wave


def _timings(phrase: Phrase, ends: np.ndarray, began: float) -> Timings:
    numbers = tuple(map(str, range(len(phrase.marked_words))))  # They stand in for the words.
    utterance = Utterance(tuple(phrase.tokens), tuple(phrase.owners), numbers)
    alignment = Alignment(utterance, tuple(ends.round(4).tolist()))
    words, punctuated = [], []
    for start, end, number in alignment.word_spans():
        marked = phrase.marked_words[int(number)]
        core, span = (
            [at + phrase.offset for at in s] for s in (marked.word.core, marked.word.span)
        )
        words.append(Word(marked.written, start, end, *core))
        punctuated.append(Word(marked.written.join(marked.punctuation), start, end, *span))
    marks = [Mark(mark.name, _time_of(mark, words, round(began, 4))) for mark in phrase.bookmarks]
    return Timings(words, alignment.phone_spans(), marks, [punctuated])


def _time_of(mark: Bookmark, words: list[Word], began: float) -> float:
    if mark.follows_word:
        return max((word.end for word in words if word.char_start <= mark.at), default=began)
    return next((word.start for word in words if word.char_end > mark.at), words[-1].end)
