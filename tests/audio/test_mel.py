import dataclasses

import jax
import librosa
import numpy as np
import pytest

from jaxtts.audio.mel import compute_mels, log_mel
from jaxtts.audio.spec import HIFIGAN, MELGAN, TOUCAN, VIETTTS, AudioSpec, filterbank
from jaxtts.errors import InputError
from tests.support import buzz, vectors

UNLEVELLED_TOUCAN = dataclasses.replace(TOUCAN, peak=None)
FULL_BAND = dataclasses.replace(HIFIGAN, fmax=11025.0)


def mel_of(wave, spec):
    return next(compute_mels([wave], spec))


@pytest.mark.parametrize(
    ("name", "spec", "wave", "mel"),
    [
        *[("toucan", UNLEVELLED_TOUCAN, f"wave{gap}", f"mel{gap}") for gap in ("", "_gap")],
        *[("melgan", MELGAN, f"wave{gap}", f"mel{gap}") for gap in ("", "_gap")],
        *[("hifigan", HIFIGAN, f"wave{gap}", f"mel{gap}") for gap in ("", "_gap")],
        ("toucan", TOUCAN, "wave", "mel_normalized"),
        ("hifigan", FULL_BAND, "wave", "mel_for_loss"),
    ],
)
def test_matches_the_legacy_front_ends(name, spec, wave, mel):
    reference = vectors(f"legacy/{name}_frontend")
    wanted = reference[mel] if name == "toucan" else reference[mel].T
    np.testing.assert_allclose(mel_of(reference[wave], spec), wanted, atol=1e-3)


def test_a_shorter_window_is_librosas():
    spec, wave = dataclasses.replace(MELGAN, window_length=800), buzz()
    options = {"n_fft": 1024, "hop_length": 256, "win_length": 800, "pad_mode": "reflect"}
    wanted = np.log(np.maximum(filterbank(spec) @ np.abs(librosa.stft(wave, **options)), 1e-5))
    np.testing.assert_allclose(mel_of(wave, spec), wanted.T, atol=2e-2)
    assert dataclasses.replace(MELGAN, window_length=1024) == MELGAN


def test_matches_viettts():
    reference = vectors("models/viettts")
    actual = mel_of(reference["mel_wav_int16"] / np.float32(32768), VIETTTS)
    np.testing.assert_allclose(actual, reference["mel_out"], atol=1e-3)
    np.testing.assert_allclose(filterbank(VIETTTS), reference["mel_filterbank"], atol=1e-6)


@pytest.mark.parametrize("spec", [TOUCAN, FULL_BAND, AudioSpec(24000, 512, 128, 40, 30.0, 12000.0)])
def test_filters_are_librosas(spec):
    wanted = librosa.filters.mel(
        sr=spec.sample_rate, n_fft=spec.n_fft, n_mels=spec.n_mels, fmin=spec.fmin, fmax=spec.fmax
    )
    np.testing.assert_allclose(filterbank(spec), wanted, atol=1e-6)


@pytest.mark.parametrize("spec", [HIFIGAN, TOUCAN])
def test_padding_changes_no_frame_on_either_side_of_a_hop(spec):
    waves = np.random.RandomState(0).normal(0, 0.1, (3, 4000)).astype(np.float32)
    lengths = np.array([2047, 2048, 2049])
    padded = np.asarray(jax.jit(log_mel, static_argnums=2)(waves, lengths, spec))
    for wave, length, mel in zip(waves, lengths, padded, strict=True):
        alone = mel_of(wave[:length], spec)
        assert len(alone) == spec.frame_count(length)
        np.testing.assert_allclose(mel[: len(alone)], alone, atol=1e-4)


def test_parts_with_different_mels_are_refused_by_field():
    with pytest.raises(InputError, match="padding is center against hop; power_offset is 0.0"):
        MELGAN.check_same(HIFIGAN, "A and B")
