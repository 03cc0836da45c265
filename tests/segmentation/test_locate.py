"""The search, on made-up costs whose best path is known."""

import itertools

import numpy as np
import pytest

from jaxtts.alignment.hmm.trellis import SILENCE_PDF
from jaxtts.segmentation.locate import SentenceStates, find_sentences
from jaxtts.text.tokenizer import Tokenizer

SENTENCES = ["abc de fgh", "ij klm nop", "qrs tu vwx", "yza fe dcb"]
STATES = SentenceStates([Tokenizer("characters")(text) for text in SENTENCES])
OTHER_SPEECH = [0] * 90


def spoken(number, pause=0):
    states, phones = STATES.sentences[number]
    return np.repeat(states, np.where(phones < 0, pause, 4)).tolist()


def search(*parts):
    rows = [row for part in parts for row in part]
    costs = np.where(np.arange(3 * len(STATES.symbols)) == np.c_[rows], 0, 10).astype(np.float32)
    return find_sentences(costs, STATES, range(len(SENTENCES)), 5.0)


@pytest.mark.parametrize("pause", [0, 7])
def test_it_passes_over_unread_text_and_over_speech_without_text(pause):
    quiet = [SILENCE_PDF] * 10
    parts = [
        quiet,
        spoken(0, pause),
        OTHER_SPEECH,
        spoken(2, pause),
        quiet,
        spoken(3, pause),
        quiet,
    ]
    edges = np.cumsum(list(map(len, parts))).tolist()
    assert search(*parts) == [(0, *edges[0:2]), (2, *edges[2:4]), (3, *edges[4:6])]


def test_a_sentence_that_is_cut_off_is_not_found():
    quiet = [SILENCE_PDF] * 10
    assert [span.sentence for span in search(quiet, spoken(0), quiet, spoken(1)[:50])] == [0]


def test_bands_overlap_and_reach_the_end():
    bands = list(SentenceStates([Tokenizer("characters")("abc " * 20)] * 200).bands(5))
    assert bands[0].start == 5 and bands[-1].stop == 200 and len(bands) > 3
    assert all(a.start < b.start < a.stop for a, b in itertools.pairwise(bands))
