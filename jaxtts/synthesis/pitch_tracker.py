"""Runs a pitch extractor over audio or a mel of any length."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from scipy.ndimage import binary_opening

from jaxtts.audio.contour import Contour
from jaxtts.audio.mel import excerpt, excerpt_length, log_mel_of_padded
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.bundle.weights import compiled
from jaxtts.layers import Mode

_CONTEXT = 48  # Frames on each side of a piece. It is more than the small preset can see.
_SHORTEST_VOICING = 0.035  # Seconds. Noise looks periodic for less than this now and then.
_SIZES = 384, 2048  # The only lengths that are compiled.


class PitchTracker:
    """Without a bundle, it uses the shipped extractor."""

    def __init__(self, bundle: Bundle | None = None) -> None:
        self.bundle = bundle or Bundle.load(shipped.PITCH)
        network = load_network(self.bundle, "pitch")
        self.spec = spec = self.bundle.audio

        def from_mel(own: Any, mel: Any, mask: Any) -> jax.Array:
            return own.hz(own(mel[None], mask[None], Mode.seeded(0)), mask[None])[0]

        def from_wave(own: Any, wave: Any, mask: Any) -> jax.Array:
            return from_mel(own, log_mel_of_padded(wave, len(mask), spec), mask)

        self._from_mel, self._from_wave = compiled(from_mel, network), compiled(from_wave, network)

    def of_mel(self, mel: Float[np.ndarray, "frames mels"]) -> Contour:
        def run(first: int, count: int, size: int) -> jax.Array:
            piece = np.pad(mel[first : first + count], ((0, size - count), (0, 0)))
            return self._from_mel(piece, np.arange(size) < count)

        return self._in_pieces(len(mel), run)

    def of_wave(self, wave: Float[np.ndarray, "samples"]) -> Contour:
        """`wave` is at the model's rate. One that is shorter than a window has no pitch."""
        spec, frames = self.spec, max(self.spec.frame_count(len(wave)), 1)
        if len(wave) < spec.n_fft:
            return Contour(spec.frame_times(frames), np.zeros(frames, np.float32))

        def run(first: int, count: int, size: int) -> jax.Array:
            piece = excerpt(wave, first, count, spec)
            piece = np.pad(piece, (0, excerpt_length(size, spec) - len(piece)))
            return self._from_wave(piece, np.arange(size) < count)

        return self._in_pieces(frames, run)

    def _in_pieces(self, frames: int, run: Callable[[int, int, int], jax.Array]) -> Contour:
        size = _SIZES[frames > _SIZES[1] // 2]
        hz, done = np.zeros(frames, np.float32), 0
        while done < frames:
            first = max(done - _CONTEXT, 0)
            count = min(size, frames - first)
            hz[done : first + count] = np.asarray(run(first, count, size))[done - first : count]
            done = frames if first + count == frames else first + count - _CONTEXT
        least = np.ones(max(round(_SHORTEST_VOICING * self.spec.frame_rate), 1), bool)
        return Contour(self.spec.frame_times(frames), hz * binary_opening(hz > 0, least))
