"""Finds networks and optimisers in a checkpoint, however they are nested, prefixed and spelled."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.bundle.arrays import Arrays, under
from jaxtts.bundle.training import Moments
from jaxtts.errors import InputError, some
from jaxtts.legacy.layout import Layout, to_ours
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


class Checkpoint:
    """`arrays` has every tensor outside the optimisers, by its dotted path."""

    def __init__(self, path: Path) -> None:
        content = read_torch_file(path)
        self.path = path
        self.fields: Mapping[str, Any] = content if isinstance(content, dict) else {}
        self.arrays = {_respelled(key): array for key, array in _tensors(self.fields, "")}
        self._used: set[str] = set()
        self._folded: set[str] = set()

    def find(self, name: str, layout: Layout) -> str | None:
        """The prefix of the network that the original calls `name`, if a third of it is here.

        A network's biases tell it apart: they have one spelling. Of several copies, it is the one
        that is under its usual name.
        """
        marks = [entry.theirs for entry in layout if "bias" in entry.theirs]
        votes: dict[str, int] = {}
        for key in filter(lambda key: "bias" in key, self.arrays):
            for mark in marks:
                if key == mark or key.endswith(f".{mark}"):
                    prefix = key.removesuffix(mark)
                    votes[prefix] = votes.get(prefix, 0) + 1
        found = [prefix for prefix, count in votes.items() if 3 * count > len(marks)]
        usual = [prefix for prefix in found if name in prefix.split(".")]
        found = usual or [prefix for prefix in found if votes[prefix] == max(votes.values())]
        if len(found) > 1:
            raise InputError(
                f"{self.path} holds several such networks: {some(found)} Save one of them alone."
            )
        return found[0] if found else None

    def weights(self, prefix: str, layout: Layout, shapes: Shapes, what: str) -> Arrays:
        """Our arrays for the network under `prefix`, which must be exactly `what` is."""
        state = under(prefix, self.arrays)
        self._used |= {prefix + key for key in state}
        cure = f"Give an unchanged checkpoint of {what}."
        weights = {}
        for entry in layout:
            if entry.theirs.endswith(".weight_g") and _unfold(state, entry.theirs):
                self._folded.add(entry.ours)
            name, array = prefix + entry.theirs, state.pop(entry.theirs, None)
            if array is None:
                raise InputError(f"{self.path} lacks {name}. {cure}")
            if array.shape != (wanted := entry.their_shape(shapes[entry.ours])):
                raise InputError(
                    f"{self.path}: {name} has shape {list(array.shape)}, not {list(wanted)}. {cure}"
                )
            if not np.isfinite(array).all():
                raise InputError(f"{self.path}: {name} is not finite. Give an earlier checkpoint.")
            weights[entry.ours] = to_ours(array, shapes[entry.ours])
        if extra := [prefix + key for key in state if not key.endswith(_COUNTER)]:
            raise InputError(f"{self.path} has weights that {what} lacks: {some(extra, 3)}. {cure}")
        return weights

    def moments(self, name: str, layout: Layout, shapes: Shapes) -> Moments | None:
        """The state of the optimiser `name`, if it has taken a step."""
        optimizer = self.fields.get(name, {})
        if not _is_optimizer(optimizer) or not optimizer["state"]:
            return None
        if any(entry.ours in self._folded for entry in layout):
            _log.warning("%s: weight norm was removed, so %s is left out.", self.path, name)
            return None
        parameters = [entry for entry in layout if entry.is_parameter]
        first, second = {}, {}
        try:
            # Before torch 1.6 a parameter's number was its address, so only the order counts.
            numbers = [number for group in optimizer["param_groups"] for number in group["params"]]
            states = [optimizer["state"][number] for number in numbers]
            for entry, state in zip(parameters, states, strict=True):
                pair, shape = (state["exp_avg"], state["exp_avg_sq"]), shapes[entry.ours]
                if any(
                    x.shape != entry.their_shape(shape) or not np.isfinite(x).all() for x in pair
                ):
                    raise ValueError(entry.theirs)
                first[entry.ours], second[entry.ours] = (to_ours(x, shape) for x in pair)
            updates = int(states[0]["step"])
        except (KeyError, ValueError, TypeError, AttributeError):
            _log.warning("%s: %s does not fit the weights, so it is left out.", self.path, name)
            return None
        return Moments(updates, first, second)

    def optimizer_settings(self, name: str) -> dict[str, float]:
        """Those that the optimiser `name` had, by our names for them."""
        optimizer = self.fields.get(name, {})
        group = optimizer["param_groups"][0] if _is_optimizer(optimizer) else {}
        betas = group.get("betas") or (None, None)
        found = {"learning_rate": group.get("lr"), "beta1": betas[0], "beta2": betas[1]}
        found["weight_decay"] = group.get("weight_decay")
        return {name: float(value) for name, value in found.items() if value is not None}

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


def _respelled(key: str) -> str:
    for newer, older in _NEWER_SPELLINGS.items():
        if key.endswith(newer):
            return key.removesuffix(newer) + older
    return key


def _unfold(state: Arrays, gain: str) -> bool:
    """Splits a plain weight, from which the norm was removed, into a gain and a direction."""
    plain = gain.removesuffix("_g")
    if gain in state or plain not in state:
        state.pop(plain, None)  # Some versions save the product beside its two factors.
        return False
    weight = state.pop(plain)
    lengths = np.sqrt(np.square(weight).sum(tuple(range(1, weight.ndim)), keepdims=True))
    state[f"{plain}_v"], state[gain] = np.where(lengths == 0, 1, weight), lengths
    return True
