"""Runs a MelGAN or HiFi-GAN generator over a mel of any length, in chunks of one size.

Its first stage reaches far, so its chunks overlap by much. The rest does most of the work but
reaches only a frame or two, so it is run apart, with little overlap.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.fixed_shapes import in_chunks
from jaxtts.bundle.networks import jit_with_network, load_network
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
        self._early = jit_with_network(type(network)._early, network)
        self._late = jit_with_network(type(network)._late, network)

    def __call__(self, blocks: Iterable[AcousticOutput], seed: int = 0) -> Iterator[np.ndarray]:
        mel = (block.mel for block in blocks)
        config, extra = self._config, self._silent_frames * self._spec.hop_length
        early, late = map(math.ceil, config._reaches())
        steps = in_chunks(self._early, self._with_silence(mel), _CHUNK_FRAMES, early)
        held = np.zeros(0, np.float32)
        for wave in in_chunks(self._late, steps, _CHUNK_FRAMES * config.rates[0], late):
            held = np.concatenate([held, wave])
            if (ready := len(held) - extra) > 0:
                yield held[:ready]
                held = held[ready:]

    def _with_silence(self, mel: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        yield from mel
        yield np.full((self._silent_frames, self._spec.n_mels), self._spec.silence, np.float32)
