"""What a twin is: networks that learn, and the step that updates them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Batch = Mapping[str, Tensor]
Terms = dict[str, Tensor]  # Under our names. The weighted sum is `loss`.
Settings = Any  # The recipe's, as plain attributes.


class Weights:
    """Our arrays whose names start with a prefix."""

    def __init__(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def __truediv__(self, name: str | int) -> "Weights":
        return Weights(self._arrays, f"{self._prefix}{name}/")

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._arrays

    def __getitem__(self, name: str) -> Tensor:
        return torch.tensor(self._arrays[self._prefix + name])

    def parameter(self, name: str, *axes: int) -> nn.Parameter:
        """With `axes`, in that order."""
        return nn.Parameter((self[name].permute(axes) if axes else self[name]).contiguous())

    def each(self, name: str, build: Callable[["Weights"], nn.Module]) -> nn.ModuleList:
        """A module for each member of the list with this name."""
        return nn.ModuleList(map(build, self.members(name)))

    def members(self, name: str) -> list["Weights"]:
        start = f"{self._prefix}{name}/"
        found = {key[len(start) :].split("/")[0] for key in self._arrays if key.startswith(start)}
        return [self / name / number for number in range(len(found))]


class Learner:
    """An optimiser, with the clipping that comes before it."""

    def __init__(self, optimizer: torch.optim.Optimizer, clip_norm: float | None) -> None:
        self.optimizer, self._clip_norm = optimizer, clip_norm
        self.parameters = [x for group in optimizer.param_groups for x in group["params"]]
        self._unclipped = torch.zeros(())

    def update(self) -> None:
        if self._clip_norm:
            self._unclipped = nn.utils.clip_grad_norm_(
                self.parameters, self._clip_norm, foreach=True
            )
        self.optimizer.step()

    def gradient_norm(self) -> float:
        """Of the last update, before clipping."""
        return float(self._unclipped) if self._clip_norm else norm(x.grad for x in self.parameters)


class Twin:
    """`learners` are named as our networks are. `wrap` is `torch.compile`, or does nothing."""

    learners: dict[str, Learner]

    def __init__(self, weights: Weights, settings: Settings, wrap: Callable) -> None:
        raise NotImplementedError

    def __call__(self, batch: Batch, number: int) -> Terms:
        """Takes the step that follows `number` others."""
        raise NotImplementedError


def learn(terms: Callable[[], Terms], *learners: Learner) -> Terms:
    """One phase of a step."""
    for learner in learners:
        learner.optimizer.zero_grad()
    found = terms()
    found["loss"].backward()
    for learner in learners:
        learner.update()
    return {name: value.detach() for name, value in found.items()}


def adamw(network: nn.Module, settings: Settings, *, kernels_only: bool = False) -> Learner:
    """`kernels_only` spares biases, embeddings and gains from the decay."""
    groups: dict[bool, list[nn.Parameter]] = {}
    for name, x in network.named_parameters():
        if not x.requires_grad:
            continue
        groups.setdefault(name.endswith("kernel") or not kernels_only, []).append(x)
    optimizer = torch.optim.AdamW(
        [{"params": x, "weight_decay": settings.weight_decay * on} for on, x in groups.items()],
        settings.learning_rate,
        (getattr(settings, "beta1", 0.9), getattr(settings, "beta2", 0.999)),
        fused=True,
    )
    return Learner(optimizer, settings.clip_norm)


def norm(tensors: Iterable[Tensor]) -> float:
    return sum(float(x.detach().double().square().sum()) for x in tensors) ** 0.5
