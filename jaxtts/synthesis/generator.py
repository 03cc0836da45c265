"""Runs a MelGAN or HiFi-GAN generator over a mel of any length, with one compiled program."""

from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jaxtts.audio.blocks import windows
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import network_of
from jaxtts.bundle.weights import compiled

_CHUNK_FRAMES = 160  # Without the overlap.
_MELGAN_SILENCE_FRAMES = 10  # The original ends a mel with these, or its reflection would buzz.


class Generator:
    """Chunks overlap by all that a sample can depend on, so they join exactly."""

    def __init__(self, bundle: Bundle) -> None:
        network, self._spec = network_of(bundle, bundle.card.kind), bundle.audio
        self._reach = network.config.reach
        self._silent_frames = _MELGAN_SILENCE_FRAMES * (bundle.card.kind == "melgan")

        def wave(network: Any, mel: jax.Array, mask: jax.Array) -> jax.Array:
            return network(mel[None], mask[None])[0]

        self._wave = compiled(wave, network)

    def pieces(self, mel: Iterable[Float[np.ndarray, "frames mels"]]) -> Iterator[np.ndarray]:
        """From blocks of one mel to pieces of one wave, with `hop_length` samples a frame."""
        margin = max(self._reach, self._silent_frames)
        size, hop, first = _CHUNK_FRAMES + 2 * margin, self._spec.hop_length, 0
        for chunk in windows(self._with_silence(mel), size, 2 * margin):
            count = len(chunk)
            last = count - (margin if count == size else self._silent_frames)
            if last > first:
                whole = np.pad(np.asarray(chunk, np.float32), ((0, size - count), (0, 0)))
                yield np.asarray(self._wave(whole, np.arange(size) < count))[
                    first * hop : last * hop
                ]
            first = margin

    def _with_silence(self, mel: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        yield from mel
        yield np.full((self._silent_frames, self._spec.n_mels), self._spec.silence, np.float32)
