"""Runs a pitch extractor over audio or a mel of any length."""

import numpy as np
from jaxtyping import Float
from scipy.ndimage import binary_opening

from jaxtts.audio.contour import Contour
from jaxtts.audio.mel import compute_mels
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.fixed_shapes import in_chunks
from jaxtts.bundle.networks import jit_with_network, load_network
from jaxtts.layers import Mode

_CONTEXT = 48  # Frames on each side of a chunk. It is more than the small preset can see.
_SHORTEST_VOICING = 0.035  # Seconds. Noise looks periodic for less than this now and then.
_SIZES = 384, 2048  # The only lengths that are compiled.


class PitchTracker:
    """Without a bundle, it uses the shipped extractor."""

    def __init__(self, bundle: Bundle | None = None) -> None:
        self.bundle = bundle or Bundle.load(shipped.PITCH)
        self.spec = self.bundle.audio
        self._hz = jit_with_network(
            lambda model, mel, mask: model.hz(model(mel, mask, Mode.seeded(0)), mask),
            load_network(self.bundle, "pitch"),
        )

    def of_mel(self, mel: Float[np.ndarray, "frames mels"]) -> Contour:
        size = _SIZES[1] if len(mel) > _SIZES[1] // 2 else _SIZES[0]
        chunks = in_chunks(self._hz, [mel], size - 2 * _CONTEXT, _CONTEXT)
        hz = np.concatenate([np.zeros(0, np.float32), *chunks])
        least = np.ones(max(round(_SHORTEST_VOICING * self.spec.frame_rate), 1), bool)
        return Contour(self.spec.frame_times(len(mel)), hz * binary_opening(hz > 0, least))

    def of_wave(self, wave: Float[np.ndarray, "samples"]) -> Contour:
        """`wave` is at the model's rate. One that is shorter than a window has no pitch."""
        if len(wave) < self.spec.n_fft:
            frames = max(self.spec.frame_count(len(wave)), 1)
            return Contour(self.spec.frame_times(frames), np.zeros(frames, np.float32))
        return self.of_mel(next(compute_mels([wave], self.spec)))
