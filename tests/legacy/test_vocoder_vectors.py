"""Converted vocoders against the original code's outputs, losses and gradients, at full size."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import soundfile
from flax import nnx

from jaxtts.audio.loudness import limit_peaks
from jaxtts.audio.spec import HIFIGAN, MELGAN
from jaxtts.bundle.networks import get_weights, load_network, with_weights
from jaxtts.config import from_dict
from jaxtts.layers import Mode, length_mask
from jaxtts.legacy.convert import convert
from jaxtts.models import HifiGanDiscriminator, MelGanDiscriminator
from jaxtts.recipes import hifigan, melgan
from jaxtts.recipes.vocoder import discriminator_loss, generator_loss
from tests.legacy.originals import SPELLINGS, checkpoint, in_their_order
from tests.support import compiling_quickly, vectors

close = np.testing.assert_allclose
MELGAN_PAPER, HIFIGAN_PAPER = melgan.PRESETS["paper"], hifigan.PRESETS["paper"]


@nnx.jit
def speak(generator, mel, mask):
    return generator(mel, mask)


@nnx.jit
def discriminate(network, wave):
    return network(wave, Mode.seeded(0))


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("melgan", SPELLINGS[:1]),  # The test of its losses has the others.
        ("hifigan_v3", SPELLINGS),
        *(pytest.param(f"hifigan_v{n}", SPELLINGS, marks=pytest.mark.slow) for n in "12"),
    ],
)
def test_generators_give_the_originals_samples(name, spellings, tmp_path):
    reference = vectors("legacy/melgan_generator" if name == "melgan" else f"legacy/{name}")
    mel, short = (reference[key].swapaxes(1, 2) for key in ("mel", "mel_short"))
    frames = short.shape[1]
    both = np.concatenate([mel, np.pad(short, ((0, 0), (0, 33 - frames), (0, 0)))])
    mask = length_mask(np.array([33, 33] + [frames] * len(short)), 33)
    for spelling in spellings:
        bundle, _ = convert(checkpoint(name, tmp_path, *spelling), whole=False)
        generator = load_network(bundle, bundle.card.kind)
        audio = speak(generator, both, mask)
        close(audio[:2], reference["audio"][:, 0], atol=1e-4)
        close(audio[2:, : 256 * frames], reference["audio_short"][:, 0], atol=1e-4)
    preset = MELGAN_PAPER if name == "melgan" else hifigan.PRESETS[name[-2:]]
    assert from_dict(type(preset.model), bundle.card.model) == preset.model
    assert bundle.audio == preset.audio == (MELGAN if name == "melgan" else HIFIGAN)


def test_vocode_gives_melgans_own_samples_from_the_file_itself(cli, tmp_path):
    reference = vectors("legacy/melgan_generator")
    np.save(tmp_path / "a.npy", reference["mel"][:1])
    vocoder = checkpoint("melgan", tmp_path)
    assert cli("vocode", tmp_path / "a.npy", "-o", tmp_path / "out", "--vocoder", vocoder).code == 0
    pcm, rate = soundfile.read(tmp_path / "out" / "a.wav", dtype="int16")
    assert rate == 22050
    close(
        pcm.astype(int),
        limit_peaks(reference["inference_pcm"].ravel() / 2**15, rate) * 2**15,
        atol=3,
    )


def networks_of(path, discriminator, settings):
    bundle, training = convert(path)
    empty = nnx.eval_shape(lambda: discriminator(settings.discriminator, rngs=nnx.Rngs(0)))
    network = with_weights(empty, jax.device_put(training.helpers["discriminator"]))
    return {"generator": load_network(bundle, bundle.card.kind), "discriminator": network}


@functools.partial(nnx.jit, static_argnums=(0, 1, 2))
def losses_and_norms(loss, name, settings, networks, batch):
    def total(network, others):
        terms = loss(others | {name: network}, batch, Mode.seeded(0), settings=settings)
        values = {key: term.weight * term.total / term.size for key, term in terms.items()}
        return sum(values.values()), values

    others = {key: network for key, network in networks.items() if key != name}
    (whole, values), gradients = nnx.value_and_grad(total, has_aux=True)(networks[name], others)
    norms = {key: jnp.linalg.norm(x.ravel()) for key, x in get_weights(gradients).items()}
    return values | {"total": whole}, norms


def check_norms(norms, part, reference, prefix):
    ours = in_their_order(norms, part, reference[f"{prefix}_grad_names"])
    close(ours, reference[f"{prefix}_grad_norms"], rtol=1e-2)


def feature_means(outputs, of=lambda x: x):
    return [[of(feature).mean() for feature in output.features] for output in outputs]


def test_melgans_discriminator_gives_the_originals_scores_and_features(tmp_path):
    reference, path = vectors("legacy/melgan_discriminator"), checkpoint("melgan", tmp_path)
    network = networks_of(path, MelGanDiscriminator, MELGAN_PAPER)["discriminator"]
    outputs = jax.device_get(discriminate(network, reference["audio"][:, 0]))
    for scale, output in enumerate(outputs):
        close(output.scores, reference[f"score_{scale}"][:, 0], atol=1e-4)
    close(feature_means(outputs), reference["feature_mean"], atol=1e-4)
    close(feature_means(outputs, np.abs), reference["feature_abs_mean"], atol=1e-4)
    lengths = [[feature.shape[1] for feature in output.features] for output in outputs]
    assert lengths == reference["feature_lengths"].tolist()


@pytest.mark.slow
@compiling_quickly()
def test_melgans_losses_and_gradients(tmp_path):
    reference = vectors("legacy/melgan_losses")
    of_g, of_d = (
        {"mel": reference[f"mel_{side}"].swapaxes(1, 2), "wave": reference[f"audio_{side}"][:, 0]}
        for side in "gd"
    )
    for spelling in SPELLINGS:
        path = checkpoint("melgan", tmp_path, *spelling)
        networks = networks_of(path, MelGanDiscriminator, MELGAN_PAPER)
        g, g_norms = losses_and_norms(generator_loss, "generator", MELGAN_PAPER, networks, of_g)
        d, d_norms = losses_and_norms(
            discriminator_loss, "discriminator", MELGAN_PAPER, networks, of_d
        )
        ours = g["total"], g["adversarial"], g["features"], d["total"]
        names = "loss_g", "loss_g_adversarial", "loss_g_feature", "loss_d"
        close(ours, [reference[name] for name in names], rtol=1e-4)
        if spelling[0] != "folded":  # That has lost the direction's length, which scales them.
            check_norms(g_norms, "model_g", reference, "g")
            check_norms(d_norms, "model_d", reference, "d")
    fake = speak(networks["generator"], of_g["mel"], None)
    close(fake[:, :16000], reference["fake_g"][:, 0], atol=1e-4)


@pytest.mark.slow
@compiling_quickly()
@pytest.mark.long
def test_hifigans_discriminators_losses_and_gradients(tmp_path):
    reference = vectors("legacy/hifigan_losses")
    real, fake = (reference[f"audio_{side}"][:, 0] for side in ("real", "fake"))
    batch = {"mel": reference["mel"].swapaxes(1, 2), "wave": real}
    for spelling in reversed(SPELLINGS):
        checkpoint("hifigan_discriminators", tmp_path, *spelling)
        path = checkpoint("hifigan_v1", tmp_path, *spelling)
        networks = networks_of(path, HifiGanDiscriminator, HIFIGAN_PAPER)
        for side, wave in (("real", real), ("fake", fake)):
            outputs = jax.device_get(discriminate(networks["discriminator"], wave))
            for kind, group in (("mpd", outputs[:5]), ("msd", outputs[5:])):
                for n, output in enumerate(group):
                    close(output.scores, reference[f"{kind}_{side}_score_{n}"], atol=5e-4)
                name = f"{kind}_{side}_feature"
                close(feature_means(group), reference[f"{name}_mean"], atol=1e-4)
                close(feature_means(group, np.abs), reference[f"{name}_abs_mean"], atol=1e-4)

    g, g_norms = losses_and_norms(generator_loss, "generator", HIFIGAN_PAPER, networks, batch)
    d, d_norms = losses_and_norms(
        discriminator_loss, "discriminator", HIFIGAN_PAPER, networks, batch
    )
    ours = g["adversarial"], g["features"], d["total"], g["mel"], g["total"], d["total"]
    wanted = [
        sum(reference[f"loss_{term}_{kind}"] for kind in ("mpd", "msd"))
        for term in ("adv", "feature", "disc")
    ]
    close(ours, wanted + [reference[f"loss_{name}"] for name in ("mel", "g", "d")], rtol=1e-4)
    check_norms(g_norms, "generator", reference, "g")
    for kind in ("mpd", "msd"):
        check_norms(d_norms, kind, reference, kind)

    first = networks["discriminator"].scales[0]
    layers = [*first.convs, first.output]
    close([layer.singular_value() for layer in layers], reference["msd_sigma"], rtol=1e-4)
    training = dataclasses.replace(Mode.seeded(0), training=True)
    for side, wave, sigma in zip(
        ("real", "fake"), (real, fake), reference["train_msd_sigma"], strict=True
    ):
        scores = first(wave[..., None], training).scores
        close(scores, reference[f"train_msd_{side}_score_0"], atol=5e-4)
        close([layer.singular_value() for layer in layers], sigma, rtol=1e-4)
