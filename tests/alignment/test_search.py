import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtts.alignment.ctc import search_durations, share_repeats
from jaxtts.alignment.search import forward_backward, viterbi
from tests.support import vectors


@pytest.mark.parametrize("case", ["random", "ties", "square", "one_token"])
def test_durations_match_toucan(case):
    reference = vectors("legacy/toucan_mas")
    durations = search_durations(reference[f"{case}_scores"])
    np.testing.assert_array_equal(durations, reference[f"{case}_durations"])


def test_repeats_are_shared_as_toucan_shares_them():
    reference = vectors("legacy/toucan_mas")
    durations = share_repeats(reference["repair_before"], reference["repair_tokens"])
    np.testing.assert_array_equal(durations, reference["repair_after"])


def test_too_few_frames_are_refused():
    with pytest.raises(ValueError, match="fewer frames"):
        search_durations(np.zeros((4, 7), np.float32))


@given(st.integers(0, 10_000))
def test_each_clip_of_a_batch_gets_the_best_of_all_its_paths(seed):
    scores = np.random.RandomState(seed).normal(size=(6, 2, 5))
    optional = np.array([[1, 0, 1, 0, 1], [0, 1, 0, 0, 0]], bool)
    frames, states = np.array([6, 4]), np.array([5, 3])
    paths = viterbi(scores, frames, states, optional)
    for row in range(2):
        needed = set(np.flatnonzero(~optional[row, : states[row]]))
        every = itertools.combinations_with_replacement(range(states[row]), frames[row])
        best = max(
            (path for path in every if needed <= set(path)),
            key=lambda path, row=row: scores[np.arange(len(path)), row, path].sum(),
        )
        assert tuple(paths[: frames[row], row]) == best


@given(st.integers(0, 10_000))
def test_expected_frames_are_the_average_over_all_paths(seed):
    scores = np.random.RandomState(seed).normal(size=(7, 2, 4))
    frames, states = np.array([7, 5]), np.array([3, 4])
    durations = forward_backward(scores, frames, states)
    for row in range(2):
        every = itertools.combinations_with_replacement(range(states[row]), frames[row])
        paths = [path for path in every if len(set(path)) == states[row]]
        odds = [np.exp(scores[np.arange(len(path)), row, path].sum()) for path in paths]
        wanted = np.average([np.bincount(path) for path in paths], axis=0, weights=odds)
        np.testing.assert_allclose(durations[row, : states[row]], wanted, atol=1e-6)


@pytest.mark.parametrize(("cost", "visited"), [(1.0, [0, 1, 2]), (3.0, [0, 2])])
def test_an_optional_state_must_be_worth_its_cost(cost, visited):
    scores, optional = 2 * np.eye(3)[:, None], np.array([[False, True, False]])
    paths = viterbi(scores, np.array([3]), np.array([3]), optional, cost)
    assert np.unique(paths).tolist() == visited
