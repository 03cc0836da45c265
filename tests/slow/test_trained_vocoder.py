"""The authors' own HiFi-GAN V2 on real speech, judged by librosa's mel and not by ours."""

import librosa
import numpy as np
import pytest

from tests.support import python, shared

pytestmark = pytest.mark.slow


def log_mel(path):
    wave = np.pad(librosa.load(path, sr=22050)[0], 384, "reflect")
    settings = {"n_fft": 1024, "hop_length": 256, "n_mels": 80, "fmax": 8000, "center": False}
    mel = librosa.feature.melspectrogram(y=wave, sr=22050, power=1, **settings)
    return np.log(np.maximum(mel, 1e-5))


def test_it_converts_and_resynthesises_as_well_as_in_the_original_code(tmp_path):
    original, bundle = shared("checkpoints/hifigan_lj_v2/generator_v2"), tmp_path / "bundle"
    clips = sorted(shared("speech/ljspeech/wavs").iterdir())
    python("-m", "jaxtts", "convert", original, "--out", bundle)
    python("-m", "jaxtts", "vocode", *clips, "--out", tmp_path / "heard", "--vocoder", bundle)
    errors = [log_mel(tmp_path / "heard" / f"{clip.stem}.wav") - log_mel(clip) for clip in clips]
    error = np.abs(np.concatenate(errors, axis=1)).mean()
    print(f"Log-mel error on {len(clips)} clips: {error:.3f}")
    assert error <= 0.34  # The original code gives about 0.33.
