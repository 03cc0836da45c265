"""Finds which of some sentences a stretch of speech says, and when.

The states of the sentences lie in one row, with a garbage state before and after each. That takes
silence freely, and any other sound at a fixed cost a frame, so speech that the text lacks ends up
there. A path may skip from a garbage state to any later one, past text that was never read.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm.trellis import SILENCE_PDF, Trellis, hmm_states
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Utterance

_BAND = 8000  # The states that are searched at once. A minute of fast speech passes 3,000.
_SKIP_FRAMES = 40  # A skip costs as much as this many frames of speech with no text.
_SILENCE_WEIGHT = 3.0  # So that garbage gets no quiet consonant for less than its fixed cost.


class SentenceSpan(NamedTuple):
    sentence: int
    start: int  # Frames.
    end: int


class SentenceStates:
    """The `pdfs` and `phones` of each sentence of a text, without the silences at its ends."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self.symbols = Symbols.of(phone for utterance in utterances for phone in utterance.phones)
        whole = (hmm_states(utterance.tokens, self.symbols) for utterance in utterances)
        self.sentences = [(pdfs[1:-1], phones[1:-1]) for pdfs, phones in whole]
        self._starts = np.cumsum([0, *(len(pdfs) for pdfs, _ in self.sentences[:-1])])

    def trellis(self, sentence: int, features: np.ndarray) -> Trellis:
        pdfs, phones = self.sentences[sentence]
        return Trellis(features, np.r_[SILENCE_PDF, pdfs, SILENCE_PDF], np.r_[-1, phones, -1])

    def bands(self, first: int) -> Iterator[range]:
        """Runs of sentences from `first` to the end. Each has a third in common with the last."""
        while True:
            ends = self._starts[first] + np.array([_BAND * 2 // 3, _BAND])
            following, end = np.searchsorted(self._starts, ends).tolist()
            yield range(first, end)
            if end == len(self.sentences):
                return
            first = following


def find_sentences(
    costs: Float[np.ndarray, "frames pdfs"], text: SentenceStates, band: range, garbage_cost: float
) -> list[SentenceSpan]:
    """Those of `band` that are read to their end. The speech may stop in the middle of another."""
    sentences, garbage_pdf = text.sentences[band.start : band.stop], costs.shape[1]
    costs = np.c_[costs, np.minimum(_SILENCE_WEIGHT * costs[:, SILENCE_PDF], garbage_cost)]
    pdfs = np.concatenate([[garbage_pdf], *(np.append(pdfs, garbage_pdf) for pdfs, _ in sentences)])
    is_pause = np.concatenate([[False], *(np.append(phones < 0, False) for _, phones in sentences)])
    pauses, garbage = np.flatnonzero(is_pause), np.flatnonzero(pdfs == garbage_pdf)
    path = _viterbi(costs, pdfs, pauses, garbage, _SKIP_FRAMES * garbage_cost)
    numbers = np.where(pdfs[path] == garbage_pdf, -1, np.searchsorted(garbage, path) - 1)
    edges = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    pairs = zip(edges[::2], edges[1::2], strict=False)
    spans = [SentenceSpan(band[numbers[start]], start, end) for start, end in pairs]
    paid = costs[np.arange(len(path)), pdfs[path]]
    # To rush through a short sentence that nobody read may be cheaper than to skip it.
    return [span for span in spans if paid[span.start : span.end].mean() < garbage_cost]


def _viterbi(
    costs: np.ndarray, pdfs: np.ndarray, pauses: np.ndarray, garbage: np.ndarray, skip_cost: float
) -> np.ndarray:
    """From the first state to wherever is cheapest. The backtrace takes one bit for each cell."""
    frames = len(costs)
    stepped = np.zeros((frames, (len(pdfs) + 7) // 8), np.uint8)
    no_pause = np.zeros((frames, len(pauses)), bool)  # From one word straight to the next.
    at_garbage = np.zeros((frames, len(garbage)), np.float32)
    skipped = np.zeros((frames, len(garbage)), bool)
    total = np.full(len(pdfs) + 1, np.inf, np.float32)
    now, before = total[1:], total[:-1]
    now[0] = 0
    for frame in range(frames):
        at_garbage[frame] = now[garbage]
        np.less(before[pauses], now[pauses], out=no_pause[frame])
        arriving = before.copy()
        arriving[pauses + 1] = np.minimum(before[pauses], now[pauses])
        stepped[frame] = np.packbits(arriving < now, bitorder="little")
        np.minimum(arriving, now, out=now)
        skip = np.minimum.accumulate(at_garbage[frame]) + skip_cost
        np.less(skip, now[garbage], out=skipped[frame])
        now[garbage] = np.minimum(skip, now[garbage])
        now += costs[frame].take(pdfs)

    garbage_at, pause_at = ({int(state): n for n, state in enumerate(x)} for x in (garbage, pauses))
    state, path = int(now.argmin()), np.zeros(frames, np.int64)
    for frame in reversed(range(frames)):
        path[frame] = state
        if state in garbage_at and skipped[frame, garbage_at[state]]:
            state = int(garbage[at_garbage[frame, : garbage_at[state]].argmin()])
        elif stepped[frame, state // 8] >> state % 8 & 1:
            state -= 2 if state - 1 in pause_at and no_pause[frame, pause_at[state - 1]] else 1
    return path
