"""Builds the network that a bundle describes."""

from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from jaxtts import models
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.weights import weights_of, with_weights
from jaxtts.config import from_dict

_BUILDERS: dict[str, Callable[[Bundle, nnx.Rngs], nnx.Module]] = {
    "aligner": lambda bundle, rngs: models.Aligner(
        from_dict(models.AlignerConfig, bundle.card.model), bundle.audio.n_mels, rngs=rngs
    ),
    "duration": lambda bundle, rngs: models.DurationModel(
        from_dict(models.DurationConfig, bundle.card.model),
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
    "dvae": lambda bundle, rngs: models.Dvae(
        from_dict(models.DvaeConfig, bundle.card.model), bundle.audio, rngs=rngs
    ),
    "gpt": lambda bundle, rngs: models.Gpt(
        from_dict(models.GptConfig, bundle.card.model),
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
    "hifigan": lambda bundle, rngs: models.HifiGan(
        from_dict(models.HifiGanConfig, bundle.card.model), bundle.audio.n_mels, rngs=rngs
    ),
    "melgan": lambda bundle, rngs: models.MelGan(
        from_dict(models.MelGanConfig, bundle.card.model), bundle.audio.n_mels, rngs=rngs
    ),
    "parallel": lambda bundle, rngs: models.ParallelModel(
        from_dict(models.ParallelConfig, bundle.card.model),
        bundle.audio,
        speakers=len(bundle.card.speakers),
        rngs=rngs,
    ),
    "pitch": lambda bundle, rngs: models.PitchExtractor(
        from_dict(models.PitchConfig, bundle.card.model), bundle.audio.n_mels, rngs=rngs
    ),
    "tacotron": lambda bundle, rngs: models.Tacotron(
        from_dict(models.TacotronConfig, bundle.card.model),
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
