"""Runs a discrete VAE: from a mel to its codes, and from codes to a mel."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.fixed_shapes import batch_of_one
from jaxtts.bundle.networks import jit_with_network, load_network
from jaxtts.layers import Mode
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.postfilter import Postfilter

_LEAST_CODES = 64


class Codec:
    def __init__(self, bundle: Bundle) -> None:
        model = load_network(bundle, "dvae")
        self.bundle, self.spec = bundle, bundle.audio
        self.codebook = np.asarray(model.codebook.vectors[...])
        self.size: int = model.config.codebook_size
        self.stride: int = model.config.stride

        def encode(model: Any, mel: Any, mask: Any) -> Any:
            return model.encode(mel, mask, Mode.seeded(0))[0]

        def decode(model: Any, codes: Any, mask: Any) -> Any:
            frame_mask = mask.repeat(self.stride, axis=1)
            return model.decode(model.codebook.look_up(codes), frame_mask, Mode.seeded(0))

        self._encode, self._decode = (
            jit_with_network(encode, model),
            jit_with_network(decode, model),
        )
        self._postfilter = Postfilter.of(bundle, sharpens=False)

    def encode(self, mel: Float[np.ndarray, "frames mels"]) -> Int[np.ndarray, "codes"]:
        natural = np.asarray(mel * self.spec.log_unit, np.float32)
        codes = self._encode(*batch_of_one(natural, _LEAST_CODES * self.stride))
        return np.asarray(codes)[0, : -(-len(mel) // self.stride)]

    def decode(
        self, codes: Int[np.ndarray, "codes"], seed: int = 0, is_smooth: bool = False
    ) -> AcousticOutput:
        """`stride` frames for each code. `is_smooth` leaves their fine detail to the vocoder."""
        outputs = self._decode(*batch_of_one(np.asarray(codes, np.int32), _LEAST_CODES))
        count = len(codes) * self.stride
        mel, frames = jax.tree.map(lambda part: np.asarray(part)[0, :count], outputs)
        if frames is None:
            return AcousticOutput(np.maximum(mel / self.spec.log_unit, self.spec.silence))
        mel = self._postfilter(mel, frames.envelope, frames.octaves, seed, is_smooth)
        return AcousticOutput(mel / self.spec.log_unit, frames.hz, is_smooth=is_smooth)
