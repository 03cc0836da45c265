"""Builds the network that a bundle describes."""

from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from jaxtts import models
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.weights import weights_of, with_weights

_BUILDERS: dict[str, Callable[[Bundle, nnx.Rngs], nnx.Module]] = {
    "aligner": lambda bundle, rngs: models.Aligner(
        bundle.config(models.AlignerConfig), bundle.audio.n_mels, rngs=rngs
    ),
    "duration": lambda bundle, rngs: models.DurationModel(
        bundle.config(models.DurationConfig),
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
    "dvae": lambda bundle, rngs: models.Dvae(
        bundle.config(models.DvaeConfig), bundle.audio, rngs=rngs
    ),
    "gpt": lambda bundle, rngs: models.Gpt(
        bundle.config(models.GptConfig),
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
    "hifigan": lambda bundle, rngs: models.HifiGan(
        bundle.config(models.HifiGanConfig), bundle.audio.n_mels, rngs=rngs
    ),
    "melgan": lambda bundle, rngs: models.MelGan(
        bundle.config(models.MelGanConfig), bundle.audio.n_mels, rngs=rngs
    ),
    "parallel": lambda bundle, rngs: models.ParallelModel(
        bundle.config(models.ParallelConfig),
        bundle.audio,
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
    "pitch": lambda bundle, rngs: models.PitchExtractor(
        bundle.config(models.PitchConfig), bundle.audio.n_mels, rngs=rngs
    ),
    "tacotron": lambda bundle, rngs: models.Tacotron(
        bundle.config(models.TacotronConfig),
        bundle.audio.n_mels,
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
}


def network_of(bundle: Bundle, kind: str) -> Any:
    """The bundle's network, which must be of this `kind`, with its weights on the device."""
    bundle.check_kind(kind)
    return filled(lambda rngs: _BUILDERS[kind](bundle, rngs), bundle)


def filled(build: Callable[[nnx.Rngs], nnx.Module], bundle: Bundle, *blame: str) -> Any:
    """The network that `build` makes, with the bundle's weights. `blame` is for `check_fit`."""
    empty = nnx.eval_shape(lambda: build(nnx.Rngs(0)))
    bundle.check_fit(weights_of(empty), *blame)
    return with_weights(empty, jax.device_put(dict(bundle.weights)))
