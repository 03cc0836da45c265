import dataclasses
import json

import jax
import librosa
import numpy as np
import pytest
from flax import nnx

from jaxtts.audio.mel import compute_mels, log_mel
from jaxtts.bundle.networks import get_weights
from jaxtts.layers import Mode
from jaxtts.models.pitch import Pitch, PitchConfig, PitchExtractor, PitchScale, sinusoids
from jaxtts.recipes.pitch import PRESETS, pitch_terms
from tests.support import buzz, shared

PAPER = PRESETS["paper"]
TINY = PitchConfig(width=32, prenet_layers=1, encoder_blocks=1, predictor_layers=1)


@pytest.fixture(scope="module")
def reference():
    return json.loads(shared("reference/models/diffsinger_pitch.json").read_text())


def test_the_paper_preset_has_diffsingers_size_and_mel():
    network = nnx.eval_shape(lambda: PitchExtractor(PAPER.model, 80, rngs=nnx.Rngs(0)))
    assert sum(x.size for x in get_weights(network, nnx.Param).values()) == 3_257_091
    wave = buzz(0.3, 24000) + np.random.RandomState(0).normal(0, 0.01, 7200).astype("f4")
    stft = librosa.stft(wave, n_fft=512, hop_length=128, pad_mode="constant")
    filters = librosa.filters.mel(sr=24000, n_fft=512, n_mels=80, fmin=30, fmax=12000)
    wanted = np.log10(np.maximum(filters @ np.abs(stft), 1e-10)).T
    np.testing.assert_allclose(next(compute_mels([wave], PAPER.audio)), wanted, atol=1e-3)
    np.testing.assert_allclose(log_mel(wave[None], [7200], PAPER.audio)[0], wanted, atol=1e-3)


def test_the_paper_schedule_and_positions():
    for step in (1, 1000, 2000, 8000, 60_000):
        wanted = 0.125 * min(step / 2000, 1) / max(step, 2000) ** 0.5
        assert PAPER.rate(step - 1, 60_000) == pytest.approx(wanted)
    angle = 3 * 10000 ** (-5 / 127)
    assert sinusoids(3, 256)[2, [5, 133]] == pytest.approx([np.sin(angle), np.cos(angle)])


def test_normalisation_matches_diffsinger(reference):
    for case in reference["normalise"]:
        config = dataclasses.replace(TINY, normalization=case["mode"])
        network = nnx.eval_shape(lambda c=config: PitchExtractor(c, 4, rngs=nnx.Rngs(0)))
        network.scale = scale = PitchScale(case["mode"])
        scale.fit(np.array([0, 150.0, 250.0]))  # A mean of 200 and a spread of 50.
        hz, real = np.array([case["f0_hz"]]), np.array([case["padding"]]) == 0
        value = scale.target(hz, real | True)
        pitch = Pitch(value, np.array([case["uv"]]) - 0.5, None)
        actual = {
            "norm": value,
            "denorm_without_uv": scale.undo(value),
            "denorm": network.hz(pitch, real | True),
            "denorm_with_padding": network.hz(pitch, real),
        }
        for name, values in actual.items():
            np.testing.assert_allclose(values[0], case[name], rtol=1e-5, atol=1e-5, err_msg=name)


def test_losses_match_diffsinger_and_no_voiced_frame_gives_0(reference):
    for case in reference["loss_cases"]:
        inputs = {k: np.array(v, "f4") for k, v in reference["loss_inputs"][case["inputs"]].items()}
        settings = dataclasses.replace(
            PAPER,
            model=PitchConfig(voicing=case["use_uv"]),
            f0_loss=case["pitch_loss"],
            f0_weight=case["lambda_f0"],
            voicing_weight=case["lambda_uv"],
        )
        pitch = Pitch(*np.moveaxis(inputs["pitch_pred"], -1, 0), None)
        masks = inputs["uv"] == 0, inputs["nonpadding"] == 1
        terms = pitch_terms(pitch, inputs["f0"], *masks, settings)
        actual = {name: t.weight * t.total / max(t.size, 1) for name, t in terms.items()}
        wanted = {"voicing" if n == "uv" else n: v or 0 for n, v in case["losses"].items()}
        assert actual == pytest.approx(wanted, rel=1e-5)


def test_padding_changes_nothing_and_a_frame_of_zeros_is_not_padding():
    network = PitchExtractor(TINY, 8, rngs=nnx.Rngs(0))
    mel = np.random.RandomState(0).normal(size=(1, 24, 8)).astype("f4")
    mel[:, 11] = 0
    call = jax.jit(lambda mel, mask: network(mel, mask, Mode.seeded(0)).value)
    alone = call(mel[:, :12], np.ones((1, 12), bool))
    np.testing.assert_allclose(call(mel, np.arange(24)[None] < 12)[:, :12], alone, atol=1e-5)
    assert np.abs(call(mel, np.arange(24)[None] < 11)[0, 10] - alone[0, 10]) > 1e-3


def test_the_optimiser_honours_its_betas_and_decay():
    def second_change(**changes):
        optimizer, weight = dataclasses.replace(PAPER, **changes).optimizer(), np.float32(2)
        _, state = optimizer.update(np.float32(1), optimizer.init(weight), weight)
        return float(optimizer.update(np.float32(0), state, weight)[0])

    assert second_change(beta1=0.5, beta2=0.5, weight_decay=0) == pytest.approx(-(3**-0.5))
    assert second_change(beta1=0, weight_decay=0.1) == pytest.approx(-0.2)
