"""Moves weights between networks and bundles, under names that do not depend on Flax."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import jax
from flax import nnx

from jaxtts.bundle.bundle import Bundle
from jaxtts.kinds import entry_of, imported

M = TypeVar("M", bound=nnx.Module)


def get_weights(network: nnx.Module, kind: type[nnx.Variable] = nnx.Variable) -> dict[str, Any]:
    """Every array, or those of one `kind`, by a name such as `encoder/convs/0/kernel`."""
    variables = nnx.to_flat_state(nnx.state(network, kind))
    return {_name(path): jax.tree.leaves(variable)[0] for path, variable in variables}


def with_weights(network: M, weights: Mapping[str, Any]) -> M:
    """A copy of the network that holds these arrays. It may be used inside a JAX transform."""
    graph, state = nnx.split(network)
    filled = [
        (path, jax.tree.unflatten(jax.tree.structure(variable), [weights[_name(path)]]))
        for path, variable in nnx.to_flat_state(state)
    ]
    return nnx.merge(graph, nnx.from_flat_state(filled))


def jit_with_network(function: Callable[..., Any], network: nnx.Module) -> Callable[..., Any]:
    """`function` with the network as its first argument. The weights stay out of the program."""
    call = jax.jit(lambda weights, *inputs: function(with_weights(network, weights), *inputs))
    return functools.partial(call, get_weights(network))


def load_network(bundle: Bundle, kind: str) -> Any:
    """The bundle's network, which must be of this `kind`, with its weights on the device.

    Its constructor takes `config`, annotated with the config's class, and `rngs`. It may also take
    `spec`, `n_mels` and `speakers`, which is their number.
    """
    bundle.check_kind(kind)
    network = imported(entry_of(kind).network)
    available: dict[str, Callable[[], Any]] = {
        "config": lambda: bundle.config(typing.get_type_hints(network.__init__)["config"]),
        "spec": lambda: bundle.audio,
        "n_mels": lambda: bundle.audio.n_mels,
        "speakers": lambda: len(bundle.card.speakers),
    }
    names = available.keys() & inspect.signature(network.__init__).parameters.keys()
    arguments = {name: available[name]() for name in names}
    return with_bundle_weights(lambda rngs: network(**arguments, rngs=rngs), bundle)


def with_bundle_weights(
    build: Callable[[nnx.Rngs], nnx.Module], bundle: Bundle, *blame: str
) -> Any:
    """The network that `build` makes, with the bundle's weights. `blame` is for `check_fit`."""
    empty = nnx.eval_shape(lambda: build(nnx.Rngs(0)))
    bundle.check_fit(get_weights(empty), *blame)
    return with_weights(empty, jax.device_put(dict(bundle.weights)))


def _name(path: tuple) -> str:
    return "/".join(map(str, path))
