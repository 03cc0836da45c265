"""Which examples each training step sees. It depends on the seed and the step alone."""

import functools

import numpy as np

from jaxtts.data.examples import Examples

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
        draws = range(batches * self.batch_size, (batches + 1) * self.batch_size)
        passes = (divmod(draw, len(members)) for draw in draws)
        return members[[_permutation(len(members), self.seed, 1 + bucket, n)[i] for n, i in passes]]


@functools.lru_cache(maxsize=64)
def _permutation(count: int, *seed: int) -> np.ndarray:
    # NumPy promises that RandomState's streams never change, which a resumed run relies on.
    return np.random.RandomState([part % 2**32 for part in seed]).permutation(count)
