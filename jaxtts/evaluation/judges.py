"""Two networks that judge speech from outside: how good it sounds, and whom it sounds like."""

import contextlib
import importlib.util
import io
import warnings
from collections.abc import Iterable

import numpy as np

from jaxtts.audio.recording import Recording
from jaxtts.audio.resampling import resample
from jaxtts.workarounds import without_torchaudio

INSTALL = "In the jaxtts folder, run `pip install --no-deps --requirement judges.txt`."

RATE = 16000


def are_installed() -> bool:
    packages = "torch", "librosa", "distillmos", "xls_r_sqa", "resemblyzer", "webrtcvad"
    return all(map(importlib.util.find_spec, packages))


class DistillMos:
    """A guess at listeners' score, 1 to 5 (Stahl and Gamper, 2025). It hears a vocoder's faults."""

    def __init__(self) -> None:
        with without_torchaudio():
            import distillmos

        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            self._network = distillmos.ConvTransformerSQAModel().eval().requires_grad_(False)

    def __call__(self, wave: np.ndarray, sample_rate: int) -> float:
        import torch

        samples = torch.tensor(resample(wave, sample_rate, RATE), dtype=torch.float32)
        return self._network(samples[None]).item()


class Likeness:
    """The cosine between two speakers' mean embeddings, by Resemblyzer (Wan et al., 2018)."""

    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore"):
            import resemblyzer

        self._trimmed = resemblyzer.preprocess_wav
        self._encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)

    def __call__(self, first: Iterable[Recording], second: Iterable[Recording]) -> float:
        return float(self._embed(first) @ self._embed(second))

    def _embed(self, clips: Iterable[Recording]) -> np.ndarray:
        waves = (resample(clip.wave, clip.sample_rate, RATE) for clip in clips)
        return self._encoder.embed_speaker(list(map(self._trimmed, waves)))
