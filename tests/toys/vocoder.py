"""The smallest vocoder: one sine wave, at the pitch and about the loudness of each frame."""

import numpy as np

from jaxtts.synthesis.vocoders.base import Vocoder, joined


class Whistle(Vocoder):
    needs = ("hz",)

    def __call__(self, blocks, seed):
        mel, hz, *_ = joined(blocks)
        level, hz = (x.repeat(self.spec.hop_length) for x in (np.exp(mel).mean(axis=1), hz))
        yield (level * np.sin(2 * np.pi * hz.cumsum() / self.spec.sample_rate)).astype(np.float32)
