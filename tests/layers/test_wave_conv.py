import functools

import jax
import numpy as np
import pytest
import torch
from flax import nnx

from jaxtts.layers import length_mask
from jaxtts.layers.cpu import kernels
from jaxtts.layers.wave_conv import WaveConv, WaveUpsample


def noise(*shape):
    return np.random.RandomState(shape).standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize(
    ("time", "inputs", "outputs", "size", "stride", "dilation", "groups"),
    [
        (40, 5, 40, 3, 1, 9, 1),
        (9, 3, 33, 1, 1, 1, 1),
        (101, 8, 8, 11, 1, 5, 1),
        (7, 4, 1, 7, 1, 1, 1),
        (50, 1, 32, 5, 3, 1, 1),
        (203, 16, 64, 41, 4, 1, 4),
        (44, 8, 64, 41, 1, 1, 2),
    ],
)
def test_the_cpu_kernels_equal_the_native_one(
    time, inputs, outputs, size, stride, dilation, groups
):
    x, kernel = noise(2, time, inputs), noise(size, inputs // groups, outputs)

    def with_gradients(way):
        y, pull_back = jax.vjp(functools.partial(way, stride=stride, dilation=dilation), x, kernel)
        return y, *pull_back(noise(*y.shape))

    ways = kernels._rearranged, kernels.native_convolution
    for actual, wanted in zip(
        *(jax.jit(with_gradients, static_argnums=0)(w) for w in ways), strict=True
    ):
        np.testing.assert_allclose(actual, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("time", "inputs", "outputs", "size", "dilation", "margin"),
    [
        (1031, 8, 8, 11, 5, 25),
        (517, 8, 8, 3, 1, 1),
        (300, 16, 16, 7, 3, 0),
        (2100, 4, 1, 7, 1, 3),
        (99, 20, 64, 7, 3, 9),
        (2, 3, 5, 2, 1, 1),
    ],
)
def test_one_signal_through_a_thin_kernel_is_torchs_convolution(
    time, inputs, outputs, size, dilation, margin
):
    x, kernel = noise(1, time, inputs), noise(size, inputs, outputs)
    way = functools.partial(kernels.convolve, dilation=dilation, margin=margin)
    theirs = [torch.tensor(array, requires_grad=True) for array in (x, kernel)]
    wanted = torch.conv1d(theirs[0].mT, theirs[1].permute(2, 1, 0), None, 1, margin, dilation).mT
    assert kernels._is_thin(x, kernel, dilation)
    np.testing.assert_allclose(way(x, kernel), wanted.detach(), atol=1e-4)
    wanted.backward(torch.tensor(d_y := noise(*wanted.shape)))
    for actual, tensor in zip(jax.vjp(way, x, kernel)[1](d_y), theirs, strict=True):
        np.testing.assert_allclose(actual, tensor.grad, atol=1e-3)


@pytest.mark.parametrize(("size", "rate"), [(16, 8), (4, 4), (11, 5), (10, 5), (7, 3)])
def test_upsampling_is_torchs_transposed_convolution_at_an_exact_length(size, rate):
    layer, x = WaveUpsample(3, 2, size, rate, rngs=nnx.Rngs(0)), noise(2, 6, 3)
    weight, bias = (torch.tensor(np.array(p[...]).T) for p in (layer.direction, layer.bias))
    wanted = torch.conv_transpose1d(torch.tensor(x).mT, weight, bias, rate, (size - rate) // 2).mT
    assert layer(x).shape == (2, 6 * rate, 2)
    np.testing.assert_allclose(layer(x), wanted[:, : 6 * rate], atol=1e-5)


@pytest.mark.parametrize("edges", ["zeros", "reflect"])
def test_each_example_is_padded_at_its_own_end(edges):
    layer, x = WaveConv(2, 3, 5, dilation=2, edges=edges, rngs=nnx.Rngs(0)), noise(2, 24, 2)
    padded = layer(x, length_mask(np.array([6, 2]), 6))
    np.testing.assert_allclose(padded[:1], layer(x[:1]), atol=1e-5)
    np.testing.assert_allclose(padded[1:, :8], layer(x[1:, :8]), atol=1e-5)
