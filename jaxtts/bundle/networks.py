"""Builds the network that a bundle describes."""

import inspect
import typing
from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.weights import weights_of, with_weights
from jaxtts.kinds import entry_of, imported


def load_network(bundle: Bundle, kind: str) -> Any:
    """The bundle's network, which must be of this `kind`, with its weights on the device.

    Its constructor takes `config`, annotated with the config's class, and `rngs`. It may also take
    `spec`, `n_mels` and `speakers`, which is their number.
    """
    bundle.check_kind(kind)
    network = imported(entry_of(kind).network)
    offered: dict[str, Callable[[], Any]] = {
        "config": lambda: bundle.config(typing.get_type_hints(network.__init__)["config"]),
        "spec": lambda: bundle.audio,
        "n_mels": lambda: bundle.audio.n_mels,
        "speakers": lambda: len(bundle.card.speakers),
    }
    taken = offered.keys() & inspect.signature(network.__init__).parameters.keys()
    arguments = {name: offered[name]() for name in taken}
    return with_bundle_weights(lambda rngs: network(**arguments, rngs=rngs), bundle)


def with_bundle_weights(
    build: Callable[[nnx.Rngs], nnx.Module], bundle: Bundle, *blame: str
) -> Any:
    """The network that `build` makes, with the bundle's weights. `blame` is for `check_fit`."""
    empty = nnx.eval_shape(lambda: build(nnx.Rngs(0)))
    bundle.check_fit(weights_of(empty), *blame)
    return with_weights(empty, jax.device_put(dict(bundle.weights)))
