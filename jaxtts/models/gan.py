"""What MelGAN and HiFi-GAN share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxtts.audio.spec import AudioSpec
from jaxtts.errors import InputError
from jaxtts.layers.wave_conv import WaveConv

Wave = Float[Array, "batch samples"]

LAYER_GAIN = 2.4  # Makes up for what a fresh layer, and the activation before it, lose.
_SPEECH_LEVEL = 0.05


class DiscriminatorOutput(NamedTuple):
    """The output of one sub-discriminator. Real speech should score 1, and fake 0."""

    scores: Float[Array, "batch places"]
    features: list[Array]  # Each has the batch first.


def rescale_layers(convs: Sequence[WaveConv]) -> None:
    """Rescales a discriminator's fresh layers, so that each passes on a signal of about 1.

    As PyTorch draws them, quiet speech is lost under the biases for thousands of steps.
    """
    for conv in convs:
        conv.gain[...] *= 1 / _SPEECH_LEVEL if conv is convs[0] else LAYER_GAIN
        conv.bias[...] *= 0


def sums_of_four(wave: Wave, padding: int) -> Wave:
    """The sum of four samples, at every second one."""
    padded = jnp.pad(wave, ((0, 0), (padding, padding)))
    pairs = padded[:, : padded.shape[1] // 2 * 2].reshape(len(wave), -1, 2).sum(axis=-1)
    return pairs[:, :-1] + pairs[:, 1:]


def check_width(width: int, rates: Sequence[int]) -> None:
    if width < 2 ** len(rates):
        raise InputError(
            f"width is {width}, but {len(rates)} stages halve it. Give at least {2 ** len(rates)}."
        )


def check_rates(rates: Sequence[int], spec: AudioSpec) -> None:
    if math.prod(rates) != spec.hop_length:
        raise InputError(
            f"The upsampling rates {' x '.join(map(str, rates))} make {math.prod(rates)} samples "
            f"a frame, but the hop is {spec.hop_length}. Change the rates or the hop."
        )
