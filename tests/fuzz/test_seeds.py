"""Keeps the fuzzer's targets working. `make fuzz` is the long version."""

import random

import pytest

from tests.fuzz.target import all_targets

TARGETS = all_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_are_read_and_damaged_ones_give_a_result_or_our_own_error(name, tmp_path):
    target, draw = TARGETS[name], random.Random(0)
    for seed in target.seeds:
        target.parse(seed, tmp_path)
    for seed in draw.choices(target.seeds, k=40):
        start = draw.randrange(len(seed))
        target.attempt(
            seed[:start] + draw.randbytes(1) + seed[start + draw.randrange(9) :], tmp_path
        )
