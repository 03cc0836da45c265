import functools

import jax
import numpy as np
import pytest

from jaxtts.layers.cpu import tiles
from jaxtts.layers.cpu.tiles import Tiling, quickest_tiling, tiled
from jaxtts.layers.precision import native_convolution


@pytest.mark.parametrize(
    ("taps", "dilation", "tiling"),
    [
        (2, 1, (7, 2)),
        (3, 3, (6, 3)),
        (5, 1, (4, 5)),
        (3, 2, (2, 3)),
        (7, 1, (4, 4)),
        (11, 5, (4, 4)),
    ],
)
def test_tiles_give_the_native_convolution_and_its_gradients(monkeypatch, taps, dilation, tiling):
    monkeypatch.setattr(tiles, "_MIN_GRADIENT_WIDTH", 1)
    random = np.random.RandomState(0)
    shapes = (3, 133, 4), (taps, 4, 6), (3, 133 - (taps - 1) * dilation, 6)
    x, kernel, d_y = (random.normal(size=shape).astype("f4") for shape in shapes)

    @functools.partial(jax.jit, static_argnums=0)
    def with_gradients(way):
        y, pull_back = jax.vjp(way, x, kernel)
        return y, *pull_back(d_y)

    actual = with_gradients(lambda *both: tiled(*both, dilation, Tiling(*tiling)))
    wanted = with_gradients(lambda *both: native_convolution(*both, 1, dilation))
    for ours, native in zip(actual, wanted, strict=True):
        np.testing.assert_allclose(ours, native, atol=3e-5 * native.std())


def test_each_tiling_that_is_chosen_gives_the_right_shapes():
    random, tiled_ones = np.random.RandomState(0), 0
    for _ in range(10):
        taps, dilation, steps = (int(random.randint(1, most)) for most in (14, 10, 40))
        shapes = (400, steps + (taps - 1) * dilation, 512), (taps, 512, 256)
        x, kernel = (jax.ShapeDtypeStruct(shape, "f4") for shape in shapes)
        if tiling := quickest_tiling(x, kernel, dilation):
            way = functools.partial(tiled, dilation=dilation, tiling=tiling)
            y = jax.eval_shape(way, x, kernel)
            actual = jax.eval_shape(
                lambda y, *inputs, f=way: jax.vjp(f, *inputs)[1](y), y, x, kernel
            )
            assert [array.shape for array in (y, *actual)] == [(400, steps, 256), *shapes]
            tiled_ones += 1
    assert tiled_ones > 2


@pytest.mark.parametrize(
    ("signal", "kernel", "tiling"),
    [
        ((32, 604, 256), (5, 256, 256), (4, 5)),
        ((64, 66, 512), (3, 512, 512), (6, 3)),
        ((1, 9000, 64), (7, 64, 64), (4, 4)),
        ((32, 605, 16), (5, 16, 256), None),
        ((1, 100, 512), (5, 512, 512), None),
        ((1, 2000, 64), (3, 64, 64), None),
        ((32, 600, 512), (1, 512, 512), None),
    ],
)
def test_only_wide_layers_on_long_signals_are_tiled(signal, kernel, tiling):
    assert quickest_tiling(np.empty(signal), np.empty(kernel), 1) == tiling
