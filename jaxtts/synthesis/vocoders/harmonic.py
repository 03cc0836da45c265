"""The default vocoder. Its signal processing is in `audio/harmonic.py`."""

from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio.harmonic import harmonic_pieces
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders.base import Vocoder, joined


class HarmonicVocoder(Vocoder):
    needs = ("hz",)

    def __call__(self, blocks: Iterable[AcousticOutput], seed: int) -> Iterator[np.ndarray]:
        mel, hz, *_ = joined(blocks)
        assert hz is not None
        return harmonic_pieces(mel, hz, self.spec, seed)
