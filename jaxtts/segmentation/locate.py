"""Finds which of some sentences a stretch of speech says, and when.

The states of the sentences lie in one row, with a gap before and after each. A gap takes silence
freely, and any other sound at a fixed cost a frame, so speech that the text lacks ends up there.
A path may leap from a gap to any later one, past text that was never read.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxtts.alignment.hmm import model as hmm
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Utterance

_BAND = 8000  # The states that are searched at once. A minute of fast speech passes 3,000.
_LEAP_FRAMES = 40  # A leap costs as much as this many frames of speech with no text.
_SILENCE_WEIGHT = 3.0  # So that a gap gets no quiet consonant for less than its fixed cost.


class SentenceSpan(NamedTuple):
    sentence: int
    start: int  # Frames.
    end: int


class SentenceStates:
    """The states of a text's sentences."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self.symbols = Symbols.of(phone for own in utterances for phone in own.phones)
        self.silence = hmm.silence_row(self.symbols)
        whole = (hmm.states_of(own.tokens, self.symbols) for own in utterances)
        self.sentences = [(states[1:-1], phones[1:-1]) for states, phones in whole]  # No silence.
        self._starts = np.cumsum([0, *(len(states) for states, _ in self.sentences[:-1])])

    def chain(self, sentence: int, features: np.ndarray) -> hmm.Chain:
        states, phones = self.sentences[sentence]
        states = np.pad(states, 1, constant_values=self.silence)
        return hmm.Chain(features, states, np.pad(phones, 1, constant_values=-1))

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
    shortfalls: Float[np.ndarray, "frames rows"],
    script: SentenceStates,
    band: range,
    gap_cost: float,
) -> list[SentenceSpan]:
    """Those of `band` that are heard to their end. The speech may stop in the middle of another."""
    sentences, gap_row = script.sentences[band.start : band.stop], shortfalls.shape[1]
    in_gap = np.minimum(_SILENCE_WEIGHT * shortfalls[:, script.silence], gap_cost)
    costs = np.column_stack([shortfalls, in_gap])
    rows = np.concatenate([[gap_row], *(np.append(own, gap_row) for own, _ in sentences)])
    pauses = np.concatenate([[False], *(np.append(own < 0, False) for _, own in sentences)])
    gaps = np.flatnonzero(rows == gap_row)
    path = _cheapest_path(costs, rows, np.flatnonzero(pauses), gaps, _LEAP_FRAMES * gap_cost)
    owners = np.where(rows[path] == gap_row, -1, np.searchsorted(gaps, path) - 1)
    edges = np.flatnonzero(np.diff(owners, prepend=-1)).tolist()
    spans = zip(edges[::2], edges[1::2], strict=False)
    paid = costs[np.arange(len(path)), rows[path]]
    # To rush through a short sentence that nobody read may be cheaper than to leap over it.
    return [SentenceSpan(band[owners[a]], a, b) for a, b in spans if paid[a:b].mean() < gap_cost]


def _cheapest_path(
    costs: np.ndarray, rows: np.ndarray, pauses: np.ndarray, gaps: np.ndarray, leap_cost: float
) -> np.ndarray:
    """Viterbi's search, from the first gap to wherever is cheapest. It keeps a bit a cell."""
    frames = len(costs)
    stepped = np.zeros((frames, (len(rows) + 7) // 8), np.uint8)
    hurried = np.zeros((frames, len(pauses)), bool)  # From one word to the next, with no pause.
    at_gaps = np.zeros((frames, len(gaps)), np.float32)
    leapt = np.zeros((frames, len(gaps)), bool)
    total = np.full(len(rows) + 1, np.inf, np.float32)
    now, before = total[1:], total[:-1]
    now[0] = 0
    for frame in range(frames):
        at_gaps[frame] = now[gaps]
        np.less(before[pauses], now[pauses], out=hurried[frame])
        arriving = before.copy()
        arriving[pauses + 1] = np.minimum(before[pauses], now[pauses])
        stepped[frame] = np.packbits(arriving < now, bitorder="little")
        np.minimum(arriving, now, out=now)
        leap = np.minimum.accumulate(at_gaps[frame]) + leap_cost
        np.less(leap, now[gaps], out=leapt[frame])
        now[gaps] = np.minimum(leap, now[gaps])
        now += costs[frame].take(rows)

    gap_at, pause_at = ({int(state): n for n, state in enumerate(own)} for own in (gaps, pauses))
    state, path = int(now.argmin()), np.zeros(frames, np.int64)
    for frame in reversed(range(frames)):
        path[frame] = state
        if state in gap_at and leapt[frame, gap_at[state]]:
            state = int(gaps[at_gaps[frame, : gap_at[state]].argmin()])
        elif stepped[frame, state // 8] >> state % 8 & 1:
            state -= 2 if state - 1 in pause_at and hurried[frame, pause_at[state - 1]] else 1
    return path
