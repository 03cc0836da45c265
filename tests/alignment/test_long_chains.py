import tracemalloc

import numpy as np
import pytest

from jaxtts.alignment.hmm import model as hmm
from jaxtts.alignment.hmm.long_chains import long_path, pieces_of


def spoken_chain(words, seed, noise):
    """Each frame scores its true row highest, but for the noise. One word in ten has a pause."""
    random = np.random.RandomState(seed)
    is_pause = np.arange(4 * words + 1) % 4 == 0
    states = np.where(is_pause, 0, random.randint(1, 20, len(is_pause)))
    pauses = 30 * (random.rand(len(states)) < 0.1)
    path = np.repeat(
        range(len(states)), np.where(is_pause, pauses, random.randint(1, 6, len(states)))
    )
    features = np.eye(20)[states[path]] + random.normal(0, noise, (len(path), 20))
    phones = np.where(is_pause, -1, np.arange(len(states)) // 4)
    return hmm.Chain(features.astype(np.float32), states, phones)


def score(features, rows):
    return features[:, rows]


@pytest.mark.parametrize("seed", range(3))
def test_the_path_by_blocks_is_as_good_as_that_of_the_whole_table(seed):
    chain = spoken_chain(200, seed, noise=1.0)
    found, (wanted,) = long_path(chain, score), hmm.paths_under([chain], score, 0)
    assert len(found) > 2000 and set(np.flatnonzero(chain.phones >= 0)) <= set(found)
    totals = [chain.features[np.arange(len(p)), chain.states[p]].sum() for p in (found, wanted)]
    assert totals[0] == pytest.approx(totals[1], abs=0.01) and (np.diff(found) >= 0).all()


def test_two_minutes_are_cut_in_their_pauses_in_little_memory():
    chain = spoken_chain(1000, 0, noise=0.1)  # Its whole table would take 190 MB.
    tracemalloc.start()
    pieces = pieces_of(chain, score)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and max(len(piece.features) for piece in pieces) <= 3000
    np.testing.assert_array_equal(np.vstack([piece.features for piece in pieces]), chain.features)
    assert all(piece.features[:10].mean(axis=0).argmax() == 0 for piece in pieces[1:])
    phones = np.concatenate([piece.phones for piece in pieces])
    np.testing.assert_array_equal(phones[phones >= 0], chain.phones[chain.phones >= 0])
