"""Runs a discrete VAE: from a mel to its codes, and from codes to a mel."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import network_of
from jaxtts.bundle.weights import compiled
from jaxtts.layers import Mode
from jaxtts.synthesis.acoustic import Spoken, batch_of_one
from jaxtts.synthesis.detail import Detail

_LEAST_CODES = 64


class Codec:
    def __init__(self, bundle: Bundle) -> None:
        model = network_of(bundle, "dvae")
        self.bundle, self.spec = bundle, bundle.audio
        self.codebook = np.asarray(model.codebook.vectors[...])
        self.size: int = model.config.codebook_size
        self.stride: int = model.config.stride

        def encode(model: Any, mel: Any, mask: Any) -> Any:
            return model.encode(mel, mask, Mode.seeded(0))[0]

        def decode(model: Any, codes: Any, mask: Any) -> Any:
            frame_mask = mask.repeat(self.stride, axis=1)
            return model.decode(model.codebook.look_up(codes), frame_mask, Mode.seeded(0))

        self._encode, self._decode = compiled(encode, model), compiled(decode, model)
        self._detail = Detail.of(bundle)

    def encode(self, mel: Float[np.ndarray, "frames mels"]) -> Int[np.ndarray, "codes"]:
        natural = np.asarray(mel * self.spec.log_unit, np.float32)
        codes = self._encode(*batch_of_one(natural, _LEAST_CODES * self.stride))
        return np.asarray(codes)[0, : -(-len(mel) // self.stride)]

    def decode(self, codes: Int[np.ndarray, "codes"], seed: int = 0) -> Spoken:
        """`stride` frames for each code."""
        outputs = self._decode(*batch_of_one(np.asarray(codes, np.int32), _LEAST_CODES))
        count = len(codes) * self.stride
        mel, frames = jax.tree.map(lambda part: np.asarray(part)[0, :count], outputs)
        if frames is None:
            return Spoken(np.maximum(mel / self.spec.log_unit, self.spec.silence))
        mel = self._detail.restore(mel, frames.envelope, frames.octaves, seed)
        return Spoken(mel / self.spec.log_unit, frames.hz)
