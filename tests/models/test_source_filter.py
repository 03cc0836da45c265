import dataclasses

import jax
import numpy as np
import parselmouth
import pytest
from flax import nnx

from jaxtts.audio import shaping
from jaxtts.audio.bandwidth import is_narrow, narrowed
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.phase_lock import locked_phase
from jaxtts.audio.resampling import resample
from jaxtts.audio.source_filter import noise_from
from jaxtts.audio.spec import HIFIGAN, MELGAN
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.layers import Mode
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders import source_filter
from jaxtts.synthesis.vocoders.source_filter import SourceFilterVocoder
from tests.support import buzz


@pytest.fixture(scope="module")
def bundle():
    return Bundle.load(shipped.VOCODER)


def vocoded(bundle, mel, hz, is_smooth=False, seed=3):
    vocoder = SourceFilterVocoder(bundle.audio, bundle)
    return np.concatenate(list(vocoder([AcousticOutput(mel, hz, is_smooth=is_smooth)], seed)))


def gliding(seconds=1.5):
    mel = next(compute_mels([buzz(seconds, silence=0.1) / 5], HIFIGAN))
    return mel, np.linspace(140, 160, len(mel), dtype="f4") * (np.arange(len(mel)) % 40 > 5)


@pytest.mark.parametrize("is_smooth", [False, True])
def test_numpy_speaks_as_the_network_that_was_trained(bundle, is_smooth):
    mel = gliding(0.5)[0]
    hz = np.linspace(140, 160, len(mel), dtype="f4")
    cycles = shaping.pitch_by_sample(np.log2(hz), HIFIGAN)
    turns = np.cumsum(cycles, dtype="f8")
    turns -= turns[shaping.source_lead(HIFIGAN)]
    sources = shaping.Sources(turns - np.rint(turns), cycles, noise_from(3, 0, len(cycles)), hz > 0)
    inputs = mel, np.log2(hz), np.array(is_smooth), hz > 0, sources
    speak = nnx.jit(lambda network, *inputs: network(*inputs, Mode.seeded(0)))
    wanted = speak(load_network(bundle, "source-filter"), *jax.tree.map(lambda x: x[None], inputs))
    found = vocoded(bundle, mel, hz, is_smooth)
    assert len(found) == 256 * len(mel)
    np.testing.assert_allclose(found, wanted[0], atol=2e-3 * np.abs(found).max())


def test_pieces_join_into_the_whole(bundle, monkeypatch):
    whole = vocoded(bundle, *gliding(), True)
    monkeypatch.setattr(source_filter, "_PIECE_FRAMES", 37)
    np.testing.assert_allclose(vocoded(bundle, *gliding(), True), whole, atol=1e-4)


@pytest.mark.parametrize("hz", [90.0, 150.0, 310.0])
def test_the_wave_has_the_pitch_and_the_level_that_it_was_given(bundle, hz):
    wave = buzz(pitch=hz) / 5
    mel = next(compute_mels([wave], HIFIGAN))
    made = vocoded(bundle, mel, np.full(len(mel), hz, "f4"))
    heard = parselmouth.Sound(made.astype(float), 22050).to_pitch().selected_array["frequency"]
    assert np.median(heard) == pytest.approx(hz, rel=0.005)
    assert made.std() == pytest.approx(wave.std(), rel=0.2)


@pytest.mark.parametrize("spec", [HIFIGAN, MELGAN])
def test_a_sound_stays_at_its_time_with_either_padding(bundle, spec):
    wave = np.random.RandomState(0).normal(0, 1e-4, 256 * 40).astype("f4")
    wave[4000:6000] *= 500
    mel = next(compute_mels([wave], spec))
    bundle = dataclasses.replace(bundle, card=dataclasses.replace(bundle.card, audio=spec))
    power = vocoded(bundle, mel, np.zeros(len(mel), "f4")) ** 2
    assert np.average(np.arange(len(power)), weights=power) == pytest.approx(5000, abs=150)


@pytest.mark.parametrize("frames", [1, 2, 30])
def test_silence_and_the_shortest_mels_stay_silent(bundle, frames):
    wave = vocoded(bundle, np.full((frames, 80), HIFIGAN.silence, "f4"), np.zeros(frames, "f4"))
    assert len(wave) == 256 * frames and np.abs(wave).max() < 1e-3


@pytest.mark.parametrize("polarity", [1, -1])
def test_the_phase_locks_to_the_pulses_though_the_pitch_is_wrong(polarity):
    pulses = np.arange(100, 8192, 147)
    impulses = np.zeros(8192)
    impulses[pulses] = polarity
    ringing = np.exp(-np.arange(200) / 25) * np.cos(np.arange(200) / 6)
    wave = np.convolve(impulses, ringing)[:8192].astype("f4")
    phase = locked_phase(wave, np.full(8192, 1.04 / 147, "f4"), 64, 22050)
    assert np.abs(phase[pulses[4:-4]]).max() < 0.1  # Unlocked, it would drift by two cycles.


def test_a_recording_at_16_khz_is_known_and_only_its_top_is_left_out():
    noise = np.random.RandomState(0).normal(0, 0.1, 8820).astype("f4")
    waves = np.stack([noise, resample(resample(noise, 22050, 16000), 16000, 22050)])
    chosen = np.array([is_narrow(wave, 22050) for wave in waves])
    assert chosen.tolist() == [False, True] and not is_narrow(noise, 16000)
    whole, cut = narrowed(np.stack([noise, noise]), chosen, 22050)
    np.testing.assert_array_equal(whole, noise)
    assert cut.var() / noise.var() == pytest.approx(6400 / 11025, abs=0.03)


def test_an_unvoiced_sound_holds_no_harmonics(bundle):
    mel = next(compute_mels([buzz() / 5], HIFIGAN))
    silent = np.zeros(len(mel), "f4")
    waves = np.array([vocoded(bundle, mel, silent, seed=seed) for seed in range(20)])
    assert waves.mean(axis=0).var() < 0.1 * waves.var()  # Pulses would be the same in each.
