"""Optimisers that recipes share. Each has a learning rate of 1, as a `Phase` needs."""

import re
from collections.abc import Mapping
from typing import Any

import optax

_BLOCK_MATRIX = re.compile(r"/(widen|narrow|project|merge)(/\d+)?/kernel$")


def clipped(
    optimizer: optax.GradientTransformation, norm: float | None
) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(norm) if norm else optax.identity(), optimizer)


def muon(
    weight_decay: float, clip_norm: float, momentum: float | None = None, rate: float = 1.0
) -> optax.GradientTransformation:
    """Muon (Jordan, 2024) for the blocks' matrices, and Adam for the rest."""

    def matrices(weights: Mapping[str, Any]) -> dict[str, Any]:
        axes = optax.contrib.MuonDimensionNumbers()
        return {name: axes if _BLOCK_MATRIX.search(name) else None for name in weights}

    optimizer = optax.contrib.muon(
        rate,
        ns_steps=4,
        beta=momentum or 0.95,
        adam_b1=momentum or 0.9,
        weight_decay=weight_decay,
        adam_b2=0.98,
        muon_weight_dimension_numbers=matrices,
        consistent_rms=0.2,
    )
    return clipped(optimizer, clip_norm)


def adamw(weight_decay: float, clip_norm: float) -> optax.GradientTransformation:
    """The decay spares biases, embeddings and gains."""

    def kernels(weights: Mapping[str, Any]) -> dict[str, bool]:
        return {name: name.endswith("/kernel") for name in weights}

    return clipped(optax.adamw(1.0, weight_decay=weight_decay, mask=kernels), clip_norm)
