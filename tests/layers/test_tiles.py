import functools

import jax
import numpy as np
import pytest

from jaxtts.layers import tiles
from jaxtts.layers.precision import native_convolution


@pytest.mark.parametrize(("taps", "dilation", "span"), [(2, 1, 7), (3, 3, 8), (5, 1, 8), (5, 2, 6)])
def test_tiles_give_the_native_convolution_and_its_gradients(monkeypatch, taps, dilation, span):
    monkeypatch.setattr(tiles, "_TILES_A_TURN", 16)  # Several turns, of which the last is not full.
    random = np.random.RandomState(0)
    shapes = (3, 133, 4), (taps, 4, 6), (3, 133 - (taps - 1) * dilation, 6)
    x, kernel, d_y = (random.normal(size=shape).astype("f4") for shape in shapes)

    @functools.partial(jax.jit, static_argnums=0)
    def with_gradients(way):
        y, pull_back = jax.vjp(way, x, kernel)
        return y, *pull_back(d_y)

    found = with_gradients(lambda *both: tiles.tiled(*both, dilation, span))
    wanted = with_gradients(lambda *both: native_convolution(*both, 1, dilation))
    for own, native in zip(found, wanted, strict=True):
        np.testing.assert_allclose(own, native, atol=3e-5 * native.std())


@pytest.mark.parametrize(
    ("signal", "kernel", "span"),
    [
        ((32, 605, 256), (5, 256, 256), 8),
        ((64, 66, 512), (3, 512, 512), 8),
        ((32, 605, 64), (5, 64, 256), None),
        ((1, 100, 512), (5, 512, 512), None),
        ((1, 9000, 256), (7, 256, 256), None),
    ],
)
def test_only_wide_layers_on_long_signals_are_tiled(signal, kernel, span):
    assert tiles.quickest_span(np.empty(signal), np.empty(kernel), 1) == span
