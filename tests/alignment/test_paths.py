import tracemalloc

import numpy as np
import pytest

from jaxtts.alignment.hmm.paths import best_paths, long_path, split_at_pauses
from jaxtts.alignment.hmm.trellis import Trellis


def noisy_trellis(words, seed, noise):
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
    return Trellis(features.astype(np.float32), states, phones)


def score(features, rows):
    return features[:, rows]


@pytest.mark.parametrize("seed", range(2))
def test_the_path_by_blocks_is_as_good_as_that_of_the_whole_table(seed):
    trellis = noisy_trellis(200, seed, noise=1.0)
    path, (wanted,) = long_path(trellis, score), best_paths([trellis], score, 0)
    assert len(path) > 2000 and set(np.flatnonzero(trellis.phones >= 0)) <= set(path)
    totals = [trellis.features[np.arange(len(p)), trellis.pdfs[p]].sum() for p in (path, wanted)]
    assert totals[0] == pytest.approx(totals[1], abs=0.01) and (np.diff(path) >= 0).all()


def test_two_minutes_are_cut_in_their_pauses_in_little_memory():
    trellis = noisy_trellis(1000, 0, noise=0.1)  # Its whole table would take 190 MB.
    tracemalloc.start()
    parts = split_at_pauses(trellis, score)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and max(len(part.features) for part in parts) <= 3000
    np.testing.assert_array_equal(np.vstack([part.features for part in parts]), trellis.features)
    assert all(part.features[:10].mean(axis=0).argmax() == 0 for part in parts[1:])
    phones = np.concatenate([part.phones for part in parts])
    np.testing.assert_array_equal(phones[phones >= 0], trellis.phones[trellis.phones >= 0])
