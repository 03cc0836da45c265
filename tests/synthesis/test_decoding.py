import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax

from jaxtts.synthesis.acoustic.decoding import Sampling, Search, decode, process_logits

STOP, START, SIZE = 3, 4, 4  # The tokens are 0, 1 and 2.


def toy_tables(count):
    """Logits by model and by all the tokens so far, read as a number in base 4."""
    tables = np.random.RandomState(0).normal(0, 1.5, (count, 4 ** (SIZE + 1), 4))
    return log_softmax(tables - [0, 0, 0, 1], axis=-1).astype("f4")


def searched(step, state, limits, sampling, size=SIZE, ids=4):
    search, keys = (
        Search(step, START, STOP, ids, size),
        jax.random.split(jax.random.key(0), len(limits)),
    )
    output = jax.jit(lambda state: decode(search, state, jnp.array(limits), keys, sampling))(state)
    rows = zip(*jax.device_get(output), strict=True)
    return [(tuple(row[:length].tolist()), bool(stopped)) for row, length, stopped in rows]


def toy_search(tables, sampling, limits=None):
    def step(state, token, _):
        model, history = state
        history = jnp.where(token == START, 0, 4 * history + token + 1)
        return (model, history), jnp.asarray(tables)[model, history]

    state = jnp.arange(len(tables)), jnp.zeros(len(tables), int)
    return searched(step, state, limits or [SIZE] * len(tables), sampling)


def true_best(table, length_penalty, limit):
    def merit(tokens):
        total = history = 0
        for token in (*tokens, STOP):
            total, history = total + table[history, token], 4 * history + token + 1
        return total / (len(tokens) + 1) ** length_penalty

    lengths = range(limit + 1)
    return max((t for n in lengths for t in itertools.product(range(3), repeat=n)), key=merit)


@pytest.mark.parametrize("length_penalty", [0, 1])
def test_beam_search_finds_the_true_best_sequence(length_penalty):
    tables, limits = toy_tables(24), [4, 4, 3, 2] * 6
    wanted = [(true_best(t, length_penalty, n), True) for t, n in zip(tables, limits, strict=True)]
    every = Sampling(beams=4 * 3**SIZE, length_penalty=length_penalty)
    assert toy_search(tables, every, limits) == wanted
    assert toy_search(tables, Sampling(temperature=0), limits) != wanted
    assert len({len(tokens) for tokens, _ in wanted}) > 2


def test_a_long_beam_search_does_not_underflow():
    """A product of these chances is 0 in float32 after 87 steps."""

    def step(state, _, number):
        chances = (
            jnp.array([0.25, 0.25, 0.2, 1e-30, 1e-30, 0.3]).at[STOP].add(9.0 * (number == 300))
        )
        return state, jnp.log(chances) + state

    output = searched(step, jnp.zeros((1, 1)), [400], Sampling(beams=3, length_penalty=0), 400, 6)
    assert output == [((5,) * 300, True)]


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(temperature=0), Sampling(beams=2)])
def test_a_search_with_no_stop_ends_at_each_rows_limit_and_says_so(sampling):
    def step(stops_at, _, number):
        return stops_at, jnp.zeros((1, 4)).at[:, STOP].set(50) * jnp.where(
            number == stops_at, 1, -1
        )

    output = searched(step, jnp.array([[99], [99], [2], [3]]), [4, 1, 4, 3], sampling)
    assert [(len(row), end) for row, end in output] == [
        (4, False),
        (1, False),
        (2, True),
        (3, True),
    ]


@pytest.mark.parametrize(
    ("sampling", "weights"),
    [
        (Sampling(), [0.2, 0.5, 0.05, 0.25]),
        (Sampling(temperature=0.5), [0.04, 0.25, 0.0025, 0.0625]),  # Below 1, it sharpens.
        (Sampling(top_k=2), [0, 0.5, 0, 0.25]),
        (Sampling(top_k=99, top_p=0.8), [0.2, 0.5, 0, 0.25]),
        (Sampling(top_p=0.01), [0, 1, 0, 0]),
        (Sampling(repetition_penalty=3), [0.2, 0.125, 0.05, 0.25]),
    ],
)
def test_each_setting_reshapes_the_chances(sampling, weights):
    logits, seen = np.log([[0.2, 0.5, 0.05, 0.25]]) + 7, np.array([[False, True, False, False]])
    output = np.exp(process_logits(jnp.asarray(logits), seen, sampling))[0]
    np.testing.assert_allclose(output, np.divide(weights, sum(weights)), atol=1e-6)


def test_tokens_are_drawn_by_their_chances_and_the_penalty_remembers_them():
    def step(state, *_):
        return state, jnp.log(jnp.array([0.6, 0.3, 0.1, 0.0])) + state

    rows = searched(step, jnp.zeros((2000, 1)), [2] * 2000, Sampling(repetition_penalty=200))
    first, second = np.array([tokens for tokens, _ in rows]).T
    np.testing.assert_allclose(np.bincount(first) / 2000, [0.6, 0.3, 0.1], atol=0.03)
    assert not (first == second).any()
