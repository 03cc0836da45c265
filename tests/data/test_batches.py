import collections
import itertools

import numpy as np
import pytest

from jaxtts.data.examples import FILLER, Examples
from jaxtts.data.order import BLOCK_STEPS, BatchOrder
from jaxtts.data.stream import stream

LENGTHS = [int(n) for n in np.random.RandomState(0).permutation(64) + 1]
EXAMPLES = Examples(
    list(map(str, range(64))),
    lambda i: {"x": np.full(LENGTHS[i], i + 1, np.float32), "label": np.int32(i)},
    {"x": LENGTHS},
)


def steps_from(examples, order, start, **options):
    """Each step's raw batch, as an update of its own on one device."""
    updates = ([step] for step in itertools.count(start))
    return stream(examples, order, updates, np.arange(order.batch_size)[None], **options)


def test_a_batch_is_padded_and_carries_true_lengths():
    batch = EXAMPLES.batch([3, FILLER], {"x": 70})
    assert batch["x"].shape == (2, 70) and batch["x_length"].tolist() == [LENGTHS[3], 0]
    assert batch["x"].sum(axis=1).tolist() == [4 * LENGTHS[3], 0]


def test_buckets_last_a_block_and_every_clip_is_seen_equally_often():
    order = BatchOrder(EXAMPLES, batch_size=4, buckets=4, seed=0)
    assert [sizes["x"] for sizes in order.sizes] == [16, 32, 48, 64]
    steps = range(8 * BLOCK_STEPS)
    assert all(order.bucket(step) == order.bucket(step - step % BLOCK_STEPS) for step in steps)
    seen = collections.Counter(int(i) for step in steps for i in order.indices(step))
    assert seen == dict.fromkeys(range(64), 10)
    other = BatchOrder(EXAMPLES, batch_size=4, buckets=4, seed=1)
    assert any((order.indices(step) != other.indices(step)).any() for step in steps)


def test_fewer_clips_than_a_batch_fill_it():
    two = Examples(["a", "b"], EXAMPLES.load, {"x": LENGTHS[:2]})
    assert sorted(BatchOrder(two, 6, 4, 0).indices(0)) == [0, 0, 0, 1, 1, 1]


def test_a_stream_can_start_at_any_step():
    order = BatchOrder(EXAMPLES, batch_size=4, buckets=4, seed=0)
    whole = list(itertools.islice(steps_from(EXAMPLES, order, 0), 45))
    for a, b in zip(whole[17:], steps_from(EXAMPLES, order, 17), strict=False):
        np.testing.assert_array_equal(a.arrays["x"], b.arrays["x"])
    assert len({batch.arrays["x"].shape for batch in whole}) == 3


def test_an_error_in_loading_comes_out_as_itself():
    order = BatchOrder(EXAMPLES, batch_size=4, buckets=1, seed=0)

    def load(index):
        if index == order.indices(3)[0]:
            raise OSError("disk gone")
        return EXAMPLES.load(index)

    with pytest.raises(OSError, match="disk gone"):
        list(
            itertools.islice(
                steps_from(Examples(EXAMPLES.ids, load, EXAMPLES.lengths), order, 0), 9
            )
        )
