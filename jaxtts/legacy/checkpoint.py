"""Finds networks and optimisers in a checkpoint, however they are nested, prefixed and spelled.

A layout says which key of a state dict holds each of our arrays. Every array of ours is PyTorch's
with its axes reversed, so a layout is nearly only names. It lists them in the order of the
original's parameters, by which its optimiser numbers its moments.
"""

import collections
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax import nnx

from jaxtts.bundle.arrays import Arrays, strip_prefix
from jaxtts.bundle.bundle import Moments
from jaxtts.bundle.networks import get_weights
from jaxtts.errors import InputError, some
from jaxtts.legacy.torch_file import read_torch_file

_log = logging.getLogger(__name__)

Shapes = Mapping[str, tuple[int, ...]]

_NEWER_SPELLINGS = {
    ".parametrizations.weight.original0": ".weight_g",
    ".parametrizations.weight.original1": ".weight_v",
    ".parametrizations.weight.original": ".weight_orig",
    ".parametrizations.weight.0._u": ".weight_u",
    ".parametrizations.weight.0._v": ".weight_v",
}
_COUNTER = ".num_batches_tracked"  # Nothing reads it.


class Entry(NamedTuple):
    theirs: str
    ours: str
    is_parameter: bool = True
    ones: int = 0  # Axes of length 1 at the end of theirs.
    is_flat: bool = False  # Theirs is a vector, whatever ours is.

    def their_shape(self, our_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (int(np.prod(our_shape)),) if self.is_flat else our_shape[::-1] + (1,) * self.ones


Layout = Sequence[Entry]


def weight_normed(theirs: str, ours: str, ones: int = 0) -> list[Entry]:
    return [
        Entry(f"{theirs}.bias", f"{ours}/bias"),
        Entry(f"{theirs}.weight_g", f"{ours}/gain", ones=2 + ones),
        Entry(f"{theirs}.weight_v", f"{ours}/direction", ones=ones),
    ]


def spectrally_normed(theirs: str, ours: str) -> list[Entry]:
    return [
        Entry(f"{theirs}.bias", f"{ours}/bias"),
        Entry(f"{theirs}.weight_orig", f"{ours}/kernel"),
        Entry(f"{theirs}.weight_u", f"{ours}/left", is_parameter=False),
        Entry(f"{theirs}.weight_v", f"{ours}/right", is_parameter=False, is_flat=True),
    ]


def shapes_of(build: Callable[[nnx.Rngs], nnx.Module]) -> dict[str, tuple[int, ...]]:
    empty = nnx.eval_shape(lambda: build(nnx.Rngs(0)))
    return {name: array.shape for name, array in get_weights(empty).items()}


def to_ours(array: np.ndarray, our_shape: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(array.reshape(our_shape[::-1]).T, np.float32)


def state_dict(weights: Mapping[str, Any], layout: Layout) -> Arrays:
    return {
        entry.theirs: weights[entry.ours].T.reshape(entry.their_shape(weights[entry.ours].shape))
        for entry in layout
    }


class Checkpoint:
    """`arrays` has every tensor outside the optimisers, by its dotted path."""

    def __init__(self, path: Path) -> None:
        content = read_torch_file(path)
        self.path = path
        self.fields: Mapping[str, Any] = content if isinstance(content, dict) else {}
        self.arrays = {_older_spelling(key): array for key, array in _tensors(self.fields, "")}
        self._used: set[str] = set()
        self._folded: set[str] = set()

    def find(self, name: str, layout: Layout) -> str | None:
        """The prefix of the network that the original calls `name`, if a third of it is here.

        A network's biases tell it apart: they have one spelling. Of several copies, the one
        under `name` is taken.
        """
        biases = [entry.theirs for entry in layout if "bias" in entry.theirs]
        keys = [key for key in self.arrays if "bias" in key]
        votes = collections.Counter(
            key.removesuffix(b) for key in keys for b in biases if f".{key}".endswith(f".{b}")
        )
        candidates = [prefix for prefix, count in votes.items() if 3 * count > len(biases)]
        best = [prefix for prefix in candidates if name in prefix.split(".")]
        best = best or [prefix for prefix in candidates if votes[prefix] == max(votes.values())]
        if len(best) > 1:
            cure = "Save one of them alone."
            raise InputError(f"{self.path} holds several such networks: {some(best)} {cure}")
        return best[0] if best else None

    def weights(self, prefix: str, layout: Layout, shapes: Shapes, title: str) -> Arrays:
        """Our arrays for the network under `prefix`, which `title` names in messages."""
        state = strip_prefix(prefix, self.arrays)
        self._used |= {prefix + key for key in state}
        cure = f"Give an unchanged checkpoint of {title}."
        weights = {}
        for entry in layout:
            if entry.theirs.endswith(".weight_g") and _split_weight_norm(state, entry.theirs):
                self._folded.add(entry.ours)
            name, array = prefix + entry.theirs, state.pop(entry.theirs, None)
            if array is None:
                raise InputError(f"{self.path} lacks {name}. {cure}")
            if array.shape != (wanted := entry.their_shape(shapes[entry.ours])):
                cause = f"{name} has shape {list(array.shape)}, not {list(wanted)}"
                raise InputError(f"{self.path}: {cause}. {cure}")
            if not np.isfinite(array).all():
                raise InputError(f"{self.path}: {name} is not finite. Give an earlier checkpoint.")
            weights[entry.ours] = to_ours(array, shapes[entry.ours])
        if extra := some((prefix + key for key in state if not key.endswith(_COUNTER)), 3):
            raise InputError(f"{self.path} has weights that {title} lacks: {extra}. {cure}")
        return weights

    def moments(self, key: str, network: str, layout: Layout, shapes: Shapes) -> dict[str, Moments]:
        """The state of the optimiser `key` under our name for its `network`, if it has any."""
        optimizer = self.fields.get(key, {})
        if not _is_optimizer(optimizer) or not optimizer["state"]:
            return {}
        if any(entry.ours in self._folded for entry in layout):
            _log.warning("%s: weight norm was removed, so %s is left out.", self.path, key)
            return {}
        parameters = [entry for entry in layout if entry.is_parameter]
        first, second = {}, {}
        try:
            # Before torch 1.6 a parameter's number was its address, so only the order counts.
            numbers = [number for group in optimizer["param_groups"] for number in group["params"]]
            states = [optimizer["state"][number] for number in numbers]
            for entry, state in zip(parameters, states, strict=True):
                pair, shape = (state["exp_avg"], state["exp_avg_sq"]), shapes[entry.ours]
                wanted = entry.their_shape(shape)
                if not all(x.shape == wanted and np.isfinite(x).all() for x in pair):
                    raise ValueError(entry.theirs)
                first[entry.ours], second[entry.ours] = (to_ours(x, shape) for x in pair)
            updates = int(states[0]["step"])
        except (KeyError, ValueError, TypeError, AttributeError):
            _log.warning("%s: %s does not fit the weights, so it is left out.", self.path, key)
            return {}
        return {network: Moments(updates, first, second)}

    def optimizer_settings(self, name: str) -> dict[str, float]:
        """The hyperparameters of the optimiser `name`, by our names for them."""
        optimizer = self.fields.get(name, {})
        group = optimizer["param_groups"][0] if _is_optimizer(optimizer) else {}
        betas = group.get("betas") or (None, None)
        settings = {"learning_rate": group.get("lr"), "beta1": betas[0], "beta2": betas[1]}
        settings["weight_decay"] = group.get("weight_decay")
        return {name: float(value) for name, value in settings.items() if value is not None}

    def count(self, name: str) -> int | None:
        value = self.fields.get(name)
        is_number = isinstance(value, int | float | np.ndarray) and np.size(value) == 1
        return int(np.asarray(value).item()) if is_number else None

    def report_unused(self) -> None:
        if unused := [key for key in self.arrays if key not in self._used and "." in key]:
            _log.warning("%s: these tensors are not used: %s.", self.path, some(unused, 4))


def _is_optimizer(item: Any) -> bool:
    return isinstance(item, dict) and "state" in item and bool(item.get("param_groups"))


def _tensors(tree: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for key, item in tree.items():
        if isinstance(item, np.ndarray):
            yield f"{prefix}{key}", item
        elif isinstance(item, dict) and not _is_optimizer(item):
            yield from _tensors(item, f"{prefix}{key}.")


def _older_spelling(key: str) -> str:
    for newer, older in _NEWER_SPELLINGS.items():
        if key.endswith(newer):
            return key.removesuffix(newer) + older
    return key


def _split_weight_norm(state: Arrays, gain: str) -> bool:
    """Splits a plain weight, from which the norm was removed, into a gain and a direction."""
    plain = gain.removesuffix("_g")
    if gain in state or plain not in state:
        state.pop(plain, None)  # Some versions save the product beside its two factors.
        return False
    weight = state.pop(plain)
    lengths = np.sqrt(np.square(weight).sum(tuple(range(1, weight.ndim)), keepdims=True))
    state[f"{plain}_v"], state[gain] = np.where(lengths == 0, 1, weight), lengths
    return True
