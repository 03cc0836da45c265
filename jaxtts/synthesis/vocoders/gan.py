"""Runs a MelGAN or HiFi-GAN generator over a mel of any length, in chunks of one size.

Its first stage reaches far, so its chunks overlap by much. The rest does most of the work but
reaches only a frame or two, so it is run apart, with little overlap.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from jaxtts.audio.blocks import windows
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.bundle.weights import compiled
from jaxtts.layers.wave_conv import fix_kernels
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders.base import Vocoder

_CHUNK_FRAMES = 128  # Without the overlap.


class GanVocoder(Vocoder):
    def __init__(self, spec: AudioSpec, bundle: Bundle | None = None) -> None:
        assert bundle
        network, self._spec = load_network(bundle, bundle.card.kind), spec
        fix_kernels(network)
        self._config = network.config
        self._silent_frames = network._closing_silence
        self._early = compiled(type(network)._early, network)
        self._late = compiled(type(network)._late, network)

    def __call__(self, blocks: Iterable[AcousticOutput], seed: int = 0) -> Iterator[np.ndarray]:
        mel = (block.mel for block in blocks)
        config, extra = self._config, self._silent_frames * self._spec.hop_length
        early, late = map(math.ceil, config._reaches())
        steps = _in_chunks(self._early, self._with_silence(mel), _CHUNK_FRAMES, early)
        held = np.zeros(0, np.float32)
        for piece in _in_chunks(self._late, steps, _CHUNK_FRAMES * config.rates[0], late):
            held = np.concatenate([held, piece])
            if (ready := len(held) - extra) > 0:
                yield held[:ready]
                held = held[ready:]

    def _with_silence(self, mel: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        yield from mel
        yield np.full((self._silent_frames, self._spec.n_mels), self._spec.silence, np.float32)


def _in_chunks(
    layers: Callable[..., Any], blocks: Iterable[np.ndarray], steps: int, reach: int
) -> Iterator[np.ndarray]:
    """Chunks overlap by all that an output can depend on, so they join exactly."""
    size, first = steps + 2 * reach, 0
    for chunk in windows(blocks, size, 2 * reach):
        if count := len(chunk):
            whole = np.pad(np.asarray(chunk, np.float32), ((0, size - count), (0, 0)))
            made = np.asarray(layers(whole[None], np.arange(size)[None] < count))[0]
            last, rate = count - reach * (count == size), len(made) // size
            yield made[first * rate : last * rate]
        first = reach
