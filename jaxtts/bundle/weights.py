"""A network's arrays as a flat dictionary, under names that do not depend on Flax."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import jax
from flax import nnx

M = TypeVar("M", bound=nnx.Module)


def weights_of(network: nnx.Module, kind: type[nnx.Variable] = nnx.Variable) -> dict[str, Any]:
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


def compiled(function: Callable[..., Any], network: nnx.Module) -> Callable[..., Any]:
    """`function` with the network as its first argument. The weights stay out of the program."""
    call = jax.jit(lambda weights, *inputs: function(with_weights(network, weights), *inputs))
    return functools.partial(call, weights_of(network))


def _name(path: tuple) -> str:
    return "/".join(map(str, path))
