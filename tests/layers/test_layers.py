import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from flax import nnx

from jaxtts.layers import LSTM, BatchNorm, BiLSTM, Mode, length_mask
from jaxtts.layers.cpu.dense import apply_dense
from jaxtts.layers.cpu.kernels import convolve
from jaxtts.layers.lstm import _forward, _recur
from jaxtts.layers.upsample import gaussian_weights, span_weights
from tests.support import vectors


def noise(*shape, seed=0):
    return np.random.RandomState(seed).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(("platform", "native"), [("cpu", False), ("tpu", True)])
def test_only_a_cpu_convolves_in_tiles(platform, native):
    x, kernel = jnp.zeros((4, 300, 256)), jnp.zeros((5, 256, 256))
    gradient = jax.jit(jax.grad(lambda x: jnp.square(convolve(x, kernel)).sum()))
    program = gradient.trace(x).lower(lowering_platforms=(platform,)).as_text()
    assert ("stablehlo.convolution" in program) == native


def test_a_single_step_through_a_large_dense_layer_is_the_layers_output():
    layer, x = nnx.Linear(512, 512, rngs=nnx.Rngs(0)), noise(1, 1, 512)
    layer.bias[...] = noise(512)
    np.testing.assert_allclose(apply_dense(layer, x), layer(x), atol=1e-4)


@pytest.mark.parametrize("probability", [0.1, 0.5, 1.0])
def test_dropout_draws_what_jax_would(probability):
    shape = 2, 91, 97

    def both(seed, probability):
        keys = Mode.seeded(seed, 2)._fresh_keys()
        wanted = jax.vmap(lambda key: jax.random.bernoulli(key, probability, shape[1:]))(keys)
        return Mode.seeded(seed, 2).chance(probability, shape), wanted

    np.testing.assert_array_equal(*jax.jit(both)(7, probability))


def test_the_lstm_equals_torchs_in_outputs_and_gradients():
    x, lengths = noise(2, 7, 3), [7, 4]
    theirs = torch.nn.LSTM(3, 5, batch_first=True, bidirectional=True)
    ours = BiLSTM(3, 5, like_torch=True, rngs=nnx.Rngs(0))
    names = {"input_kernel": "weight_ih", "hidden_kernel": "weight_hh"}
    names |= {"bias": "bias_ih", "hidden_bias": "bias_hh"}
    pairs = [
        (side, name, getattr(theirs, f"{other}_l0{suffix}"))
        for side, suffix in (("forward", ""), ("backward", "_reverse"))
        for name, other in names.items()
    ]
    for side, name, tensor in pairs:
        tensor.data = torch.tensor(noise(*tensor.shape, seed=len(side + name))) / 2
        getattr(getattr(ours, side), name)[...] = tensor.detach().numpy().T
    rnn = torch.nn.utils.rnn
    packed, _ = theirs(rnn.pack_padded_sequence(torch.tensor(x), lengths, batch_first=True))
    wanted = rnn.pad_packed_sequence(packed, batch_first=True)[0]
    wanted.sin().sum().backward()

    def outputs(layer):
        return layer(x, length_mask(np.array(lengths), 7), Mode.seeded(0, 2))

    np.testing.assert_allclose(nnx.jit(outputs)(ours), wanted.detach(), atol=1e-5)
    gradients = nnx.jit(nnx.grad(lambda layer: jnp.sin(outputs(layer)).sum()))(ours)
    for side, name, tensor in pairs:
        np.testing.assert_allclose(gradients[side][name][...], tensor.grad.numpy().T, atol=1e-4)


@pytest.mark.parametrize("reverse", [False, True])
def test_our_gradient_through_zoneout_equals_automatic_differentiation(reverse):
    inputs = noise(4, 16), noise(16), noise(6, 2, 16), noise(6, 2, 2, 4) > 0.5
    ours = jax.grad(lambda *x: jnp.sin(_recur(reverse, *x)).sum(), (0, 1, 2))(*inputs)
    plain = jax.grad(lambda *x: jnp.sin(_forward(reverse, *x)[0]).sum(), (0, 1, 2))(*inputs)
    for a, b in zip(ours, plain, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)


def test_zoneout_is_random_only_in_training_and_spares_the_first_output():
    layer, x, mask = (
        LSTM(3, 16, zoneout=0.5, rngs=nnx.Rngs(0)),
        noise(1, 6, 3),
        np.ones((1, 6), bool),
    )
    first, second = (layer(x, mask, Mode.seeded(seed, training=True)) for seed in (0, 1))
    np.testing.assert_array_equal(first[:, 0], second[:, 0])
    assert np.abs(first - second).max() > 0.01
    np.testing.assert_array_equal(layer(x, mask, Mode.seeded(0)), layer(x, mask, Mode.seeded(1)))


def test_batch_norm_counts_only_real_steps():
    x, mask = noise(2, 8, 3) + 2, length_mask(np.array([8, 3]), 8)
    real = x[np.asarray(mask)]
    x[1, 3:] = 1000
    haiku, like_torch = BatchNorm(3), BatchNorm(3, like_torch=True)
    y = haiku(x, mask, Mode.seeded(0, 2, training=True))
    like_torch(x, mask, Mode.seeded(0, 2, training=True))
    np.testing.assert_allclose(y[mask], (real - real.mean(0)) / real.std(0), atol=1e-4)
    np.testing.assert_allclose(haiku.variance[...], real.var(0), rtol=1e-4)
    theirs = torch.nn.BatchNorm1d(3)
    theirs(torch.tensor(real))
    np.testing.assert_allclose(like_torch.mean[...], theirs.running_mean, rtol=1e-4)
    np.testing.assert_allclose(like_torch.variance[...], theirs.running_var, rtol=1e-4)


def test_each_example_and_each_call_draws_its_own_dropout():
    mode = Mode.seeded(0, 2, training=True)
    masks = np.concatenate([mode.dropout(jnp.ones((2, 4000)), 0.25) for _ in range(2)])
    assert len({mask.tobytes() for mask in masks}) == 4
    assert masks.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("padded", ["", "_padded"])
def test_gaussian_upsampling_matches_viettts_but_gives_padding_nothing(padded):
    reference = vectors("models/viettts")
    durations, x = reference[f"upsample{padded}_durations"], reference[f"upsample{padded}_x"]
    weights = gaussian_weights(durations[None], length_mask(np.array([6]), len(x)), 24)[0]
    np.testing.assert_allclose(weights[:, :6], reference["upsample_weights"], atol=1e-5, rtol=1e-5)
    np.testing.assert_allclose(weights @ x, reference["upsample_out"], atol=1e-5, rtol=1e-5)


def test_span_upsampling_gives_a_short_phone_no_frames_of_a_long_pause():
    durations, mask = np.array([[40.0, 5, 0, 40]]), np.ones((1, 4), bool)
    fixed = gaussian_weights(durations, mask, 85)[0].sum(0)
    spans = span_weights(durations, mask, np.arange(85) + 0.5, blur=1.0)[0].sum(0)
    assert fixed[1] > 12
    np.testing.assert_allclose(spans, durations[0], atol=0.01)
