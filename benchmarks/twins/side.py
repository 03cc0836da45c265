"""PyTorch's side of `training_speed.py`."""

import importlib
import math
import pickle
from pathlib import Path

import numpy as np
import torch

from twins.flops import FlopCounter
from twins.twin import Twin, Weights, norm


class Side:
    """Built from the job that our side wrote. For a `check`, it also measures its gradients."""

    def __init__(self, model: str, job: Path, compiled: bool = False, check: bool = False) -> None:
        torch.set_flush_denormal(True)  # As XLA does. They are slow.
        settings, batches = pickle.loads((job / "job.pickle").read_bytes())
        self._batches = {
            number: {name: _tensor(rows) for name, rows in batch.items()}
            for number, batch in batches.items()
        }
        step = importlib.import_module(f"twins.{model}").Step
        with np.load(job / "weights.npz") as arrays:
            wrap = torch.compile if compiled else lambda function: function
            self._twin: Twin = step(Weights(arrays), settings, wrap)
        self._checked = self._twin.learners if check else {}
        self._first = {
            n: [x.detach().clone() for x in own.parameters] for n, own in self._checked.items()
        }

    def round(self) -> dict[str, list[float]]:
        """Each figure in each step."""
        found: dict[str, list[float]] = {}
        for number, batch in self._batches.items():
            figures = self._twin(batch, number)
            if norms := [learner.gradient_norm() for learner in self._checked.values()]:
                figures["gradient_norm"] = math.hypot(*norms)
            for name, value in figures.items():
                found.setdefault(name, []).append(float(value))
        return found

    def traces(self) -> dict[str, float]:
        """What the steps so far have done to each network and its optimiser, as norms."""
        found: dict[str, float] = {}
        for name, learner in self._checked.items():
            states = learner.optimizer.state.values()
            found |= {
                f"{name}'s change": norm(map(torch.sub, learner.parameters, self._first[name])),
                f"{name}'s first moment": norm(state["exp_avg"] for state in states),
                f"{name}'s second moment": norm(state["exp_avg_sq"] for state in states),
            }
        return found

    def flops_a_step(self) -> int:
        with FlopCounter() as counter:
            number, batch = next(iter(self._batches.items()))
            self._twin(batch, number)
        return counter.flops

    def multiply(self, size: int, times: int) -> None:
        x = y = torch.full((size, size), 1 / size)
        for _ in range(times):
            y = x @ y


def _tensor(rows: np.ndarray) -> torch.Tensor:
    return torch.tensor(rows, dtype=torch.long if rows.dtype.kind == "i" else None)
