"""Which examples each training step sees. It depends on the seed and the step alone."""

import functools

import numpy as np

from jaxtts.data.examples import Examples
from jaxtts.data.table import DRAWS

BLOCK_STEPS = 20  # This many steps in a row share a bucket, so that one scan can run them.
_MIN_BATCHES_PER_BUCKET = 4


class BatchOrder:
    """Sorts examples into equal buckets by length, and deals from each in shuffled passes.

    Blocks of steps visit the buckets in turn, in an order that is shuffled each round.
    """

    def __init__(self, examples: Examples, batch_size: int, buckets: int, seed: int) -> None:
        self.batch_size, self.seed = batch_size, seed
        lengths = next(iter(examples.lengths.values()), [0] * len(examples))
        count = min(buckets, max(len(examples) // (_MIN_BATCHES_PER_BUCKET * batch_size), 1))
        self._buckets = np.array_split(np.argsort(lengths, kind="stable"), count)
        self.sizes = [examples.sizes(bucket) for bucket in self._buckets]

    def bucket(self, step: int) -> int:
        round_, turn = divmod(step // BLOCK_STEPS, len(self._buckets))
        return int(_permutation(len(self._buckets), self.seed, 0, round_)[turn])

    def indices(self, step: int) -> np.ndarray:
        bucket = self.bucket(step)
        members = self._buckets[bucket]
        batches = step // (BLOCK_STEPS * len(self._buckets)) * BLOCK_STEPS + step % BLOCK_STEPS
        first, count, places = batches * self.batch_size, len(members), []
        for number in range(first // count, (first + self.batch_size - 1) // count + 1):
            shuffled = _permutation(count, self.seed, 1 + bucket, number)  # One pass.
            start = first - number * count
            places.append(shuffled[max(start, 0) : start + self.batch_size])
        return members[np.concatenate(places)]

    def draws(self, step: int) -> np.ndarray:
        """A few random numbers for each row, from which a table chooses its window."""
        return _block_draws(self.batch_size, self.seed, step // BLOCK_STEPS)[step % BLOCK_STEPS]


@functools.lru_cache(maxsize=2)
def _block_draws(rows: int, seed: int, block: int) -> np.ndarray:
    return np.random.RandomState([seed, block]).rand(BLOCK_STEPS, rows, DRAWS)


@functools.lru_cache(maxsize=64)
def _permutation(count: int, *seed: int) -> np.ndarray:
    # NumPy promises that RandomState's streams never change, which a resumed run relies on.
    return np.random.RandomState([part % 2**32 for part in seed]).permutation(count)
