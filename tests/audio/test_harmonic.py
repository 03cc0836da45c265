import dataclasses

import numpy as np
import parselmouth
import pytest

from jaxtts.audio import harmonic
from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.audio.harmonic import harmonic_vocoder
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.source_filter import pulses
from jaxtts.audio.spec import DIFFSINGER, HIFIGAN, TOUCAN
from tests.support import buzz


def mel_of(wave, spec):
    return next(compute_mels([wave], spec))


def test_pulses_are_a_sum_of_harmonics_with_the_power_of_white_noise():
    wave = pulses(np.full(8000, 400.0), 8000)
    spectrum = np.abs(np.fft.rfft(wave))
    assert np.flatnonzero(spectrum > 1).tolist() == list(range(400, 4000, 400))
    assert np.ptp(spectrum[400:4000:400]) < 0.1 and wave.var() == pytest.approx(0.9, rel=0.01)


@pytest.mark.parametrize("spec", [HIFIGAN, DIFFSINGER, dataclasses.replace(TOUCAN, peak=None)])
def test_both_vocoders_give_back_the_mel_and_pitch_and_the_harmonic_is_more_periodic(spec):
    rate = spec.sample_rate
    mel = mel_of(buzz(1.0, rate, pitch=130), spec)
    harmonicity = []  # Decibels of harmonics over noise.
    for wave in harmonic_vocoder(mel, np.full(len(mel), 130.0), spec), griffin_lim(mel, spec):
        assert len(wave) == len(mel) * spec.hop_length
        made, wanted = (np.exp(m[: len(mel)] * spec.log_unit) for m in (mel_of(wave, spec), mel))
        assert np.linalg.norm(made - wanted) / np.linalg.norm(wanted) < 0.15
        assert np.abs(np.fft.rfft(wave, rate)).argmax() == pytest.approx(130, abs=10)
        sound = parselmouth.Sound(wave.astype(float), rate)
        harmonicity.append(np.median(sound.to_harmonicity().values))
    assert harmonicity[0] > harmonicity[1] + 3


def test_bands_that_hold_no_bin_do_no_harm():
    spec, wave = dataclasses.replace(HIFIGAN, n_fft=256, hop_length=64, n_mels=128), buzz()
    mel = mel_of(wave, spec)
    made = harmonic_vocoder(mel, np.full(len(mel), 150.0), spec)
    assert made.std() == pytest.approx(wave.std(), rel=0.2)


def test_pieces_join_without_a_seam(monkeypatch):
    mel = mel_of(buzz(3.0), HIFIGAN)
    hz = np.where(np.arange(len(mel)) % 70 < 55, np.linspace(120, 190, len(mel)), 0)
    whole = harmonic_vocoder(mel, hz, HIFIGAN)
    monkeypatch.setattr(harmonic, "_PIECE_FRAMES", 60)
    np.testing.assert_allclose(harmonic_vocoder(mel, hz, HIFIGAN), whole, atol=2e-3)


@pytest.mark.parametrize("frames", [1, 2, 40])
def test_the_floor_is_silence(frames):
    wave = harmonic_vocoder(np.full((frames, 80), np.log(1e-5)), np.zeros(frames), HIFIGAN)
    assert len(wave) == frames * 256 and np.abs(wave).max() < 1e-3
