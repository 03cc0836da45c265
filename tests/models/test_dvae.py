import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from flax import nnx

from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.networks import get_weights, with_weights
from jaxtts.layers import Mode, length_mask
from jaxtts.layers.codebook import Codebook
from jaxtts.models.dvae import Dvae, DvaeConfig, _Downsample, _Upsample

# The codebook's size and its width differ, which the original could not build.
SMALL = DvaeConfig(codebook_size=24, code_width=5, width=8, encoder_blocks=1, decoder_blocks=1)


@pytest.mark.parametrize(
    ("halvings", "width", "blocks", "count"), [(3, 64, 0, 255_952), (2, 512, 3, 14_897_232)]
)
def test_the_conv_design_has_the_originals_parameters(halvings, width, blocks, count):
    config = DvaeConfig("conv", 512, 512, halvings, width, blocks, blocks)
    model = nnx.eval_shape(lambda: Dvae(config, HIFIGAN, rngs=nnx.Rngs(0)))
    assert sum(x.size for x in get_weights(model, nnx.Param).values()) == count


def test_halving_and_doubling_equal_torchs_convolutions():
    x = np.random.RandomState(0).normal(size=(2, 6, 3)).astype("f4")
    for kind, theirs, axes in [
        (_Downsample, torch.conv1d, (2, 1, 0)),
        (_Upsample, torch.conv_transpose1d, (1, 2, 0)),
    ]:
        layer = kind(3, 5, nnx.Rngs(0))
        kernel = torch.tensor(np.transpose(np.array(layer.kernel[...]), axes))
        wanted = theirs(torch.tensor(x).mT, kernel, stride=2, padding=1).mT
        np.testing.assert_allclose(layer(x), wanted, atol=1e-5)


@pytest.mark.parametrize("design", ["comb", "conv"])
def test_any_number_of_frames_comes_back_whatever_the_padding(design):
    model = Dvae(dataclasses.replace(SMALL, design=design), HIFIGAN, rngs=nnx.Rngs(0))

    @jax.jit
    def through(mel):
        mask = length_mask(np.array([13]), mel.shape[1])
        codes, _ = model.encode(mel, mask, Mode.seeded(0))
        return codes, model.decode(model.codebook.look_up(codes), mask, Mode.seeded(0)).mel

    mel = np.random.RandomState(0).normal(size=(1, 30, 80)).astype("f4")
    (codes, tight), (more, loose) = through(mel[:, :13]), through(mel)
    assert (codes.shape, tight.shape, loose.shape) == ((1, 4), (1, 13, 80), (1, 30, 80))
    assert codes.tolist() == more[:, :4].tolist()
    np.testing.assert_allclose(tight, loose[:, :13], atol=1e-4)


def learned(book, batches, lengths):
    @jax.jit
    def run(weights):
        def step(weights, batch):
            copy, (x, seed) = with_weights(book, weights), batch
            copy(x, length_mask(lengths, x.shape[1]), Mode.seeded(seed, len(x), training=True))
            return get_weights(copy), None

        return jax.lax.scan(step, weights, (batches, jnp.arange(len(batches))))[0]

    return with_weights(book, run(get_weights(book)))


def test_the_codebook_starts_from_the_data_ignores_padding_and_restarts_dead_codes():
    batches = np.random.RandomState(0).normal(size=(600, 4, 24, 2)).astype("f4")
    batches[:, :, 16:] = 1000
    book, lengths = Codebook(16, 2, rngs=nnx.Rngs(0)), np.full(4, 16)
    for centre, steps in [(50, 30), (-50, 600)]:  # When the data moves, one code wins all of it.
        book = learned(book, centre + batches[:steps], lengths)
        assert np.abs(book.vectors[...] - centre).max() < 5
        assert book.usage() > 0.9 and 12 < book.perplexity() <= 16


def test_a_code_follows_the_mean_of_its_vectors():
    book = Codebook(2, 1, rngs=nnx.Rngs(0))
    book.vectors[...], book.shares[...] = jnp.array([[-1.0], [1.0]]), jnp.ones(2)
    batch = np.array([[[-2.0], [-4.0], [2.0], [8.0]]], "f4")
    once = learned(book, batch[None], np.array([4]))
    np.testing.assert_allclose(once.vectors[...][:, 0], [-1.02, 1.04], rtol=1e-5)
