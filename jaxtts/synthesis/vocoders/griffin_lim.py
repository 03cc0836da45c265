"""The vocoder for any mel. Its signal processing is in `audio/griffin_lim.py`."""

from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio.griffin_lim import griffin_lim
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders.base import Vocoder, joined


class GriffinLimVocoder(Vocoder):
    def __call__(self, blocks: Iterable[AcousticOutput], seed: int) -> Iterator[np.ndarray]:
        yield griffin_lim(joined(blocks).mel, self.spec, seed)
