"""A wave with its rate."""

import dataclasses
import io

import numpy as np


@dataclasses.dataclass(frozen=True)
class Recording:
    wave: np.ndarray  # Mono float32.
    sample_rate: int
    channels_cancel: bool = False  # Then the wave is the one with the most speech.

    @property
    def seconds(self) -> float:
        return len(self.wave) / self.sample_rate

    def wav_bytes(self) -> bytes:
        """A 16-bit WAV file, made with no audio library, as training needs it."""
        import scipy.io.wavfile

        scipy.io.wavfile.write(file := io.BytesIO(), self.sample_rate, to_pcm(self.wave))
        return file.getvalue()


def to_pcm(wave: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(wave * 32768), -32768, 32767).astype(np.int16)
