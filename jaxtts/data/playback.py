"""Plays prepared clips at a model's sample rate, and at another speed, on the device."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxtts.audio import polyphase
from jaxtts.data.prepared import FULL_SCALE, PreparedClip, PreparedData
from jaxtts.data.table import Batch, Draws, Indices, Plan, Sizes, Table, Window, zero_outside

_SPEED_STEPS = 64  # A speed is a whole number of these parts, if the rates are equal.


class Playback:
    """The `wave` of a table. With `fastest`, each row has a speed of its own, up to that.

    Its notes for the device start with `_`, so that a user's feature can have any plain name.
    """

    def __init__(
        self,
        data: PreparedData,
        clips: Sequence[PreparedClip],
        rate: int,
        fastest: float | None = None,
    ) -> None:
        self.column, self._ratio = data.wave_column(clips), data.sample_rate / rate
        self.lengths = np.array([data.samples(clip, rate) for clip in clips], np.int64)
        self._varies, self._resamples = bool(fastest), bool(fastest) or self._ratio != 1
        self._down, self._up = polyphase.rate_ratio(data.sample_rate, rate)
        if fastest:  # Then `_down` is the most that a row may have.
            self._down, self._up = math.ceil(fastest * self._ratio * _SPEED_STEPS), _SPEED_STEPS
        self._reach = polyphase.filter_reach(self._down, self._up)

    def nearest_speed(self, speed: np.ndarray) -> np.ndarray:
        """The nearest that can be played."""
        steps = self._ratio * _SPEED_STEPS
        return np.clip(np.rint(speed * steps), 1, self._down) / steps if self._varies else speed

    def plan(self, clips: Indices, first: Any, length: Any, speed: Any = 1.0) -> Plan:
        """`length` samples from `first`, counted in each clip as it is played."""
        first, length = np.broadcast_arrays(first, length, clips)[:2]
        end = (self.lengths[clips] / speed).astype(np.int64)
        plan: Plan = {"wave_length": length, "_clip_edges": np.stack([-first, end - first], -1)}
        if not self._resamples:
            return plan | {"wave": Window(clips, first, length)}
        down = np.rint(speed * self._ratio * self._up) if self._varies else self._down
        down, (period, skip) = np.full(len(clips), down, np.int64), np.divmod(first, self._up)
        needed = -(-(skip + length) // self._up) * down + 2 * self._reach
        window = Window(clips, period * down - self._reach, needed)
        return plan | {"wave": window, "_down": down, "_skip": skip}

    def room(self, size: int) -> int:
        return self._periods(size) * self._down + 2 * self._reach if self._resamples else size

    def finish(self, example: Batch, size: int, mirrored: int = 0) -> Batch:
        """Beyond the clip's ends is silence, after so many `mirrored` samples."""
        example = dict(example)
        wave, (start, end) = example["wave"] / np.float32(FULL_SCALE), example.pop("_clip_edges")
        if self._resamples:
            wave = self._resampled(wave, example.pop("_down"), self._periods(size))
            wave = jax.lax.dynamic_slice_in_dim(wave, example.pop("_skip"), size)
            wave = zero_outside(wave, start, end)
        if mirrored:
            away = jnp.arange(1, mirrored + 1)
            targets = jnp.concatenate([start - away, end - 1 + away])
            sources = wave[jnp.concatenate([start + away, end - 1 - away]).clip(0, size - 1)]
            wave = wave.at[jnp.where(targets < 0, size, targets)].set(sources, mode="drop")
        return example | {"wave": zero_outside(wave, 0, example["wave_length"])}

    def _periods(self, size: int) -> int:
        """One more than the size needs, since a window may start anywhere in its first."""
        return -(-size // self._up) + 1

    def _resampled(self, wave: Array, down: Array, periods: int) -> Float[Array, "samples"]:
        if not self._varies:
            return polyphase.resample_padded(wave, self._down, self._up, periods, jnp)
        weights = polyphase.sinc_weights(down, self._up, self._down, jnp)
        inputs = jax.vmap(lambda start: jax.lax.dynamic_slice_in_dim(wave, start, len(weights)))
        return (inputs(jnp.arange(periods) * down) @ weights).ravel()


class WholeClips(Table):
    """Each example has its clip's `wave`. Any `_silences` are pairs of samples to zero between."""

    def __init__(self, data: PreparedData, clips: Sequence[PreparedClip], rate: int) -> None:
        super().__init__()
        self._playback = Playback(data, clips, rate)
        self.columns["wave"] = self._playback.column
        self.lengths["wave"] = self._playback.lengths.tolist()

    def plan(self, indices: Indices, draws: Draws | None) -> Plan:
        return self._playback.plan(indices, 0, self._playback.lengths[indices])

    def room(self, sizes: Sizes) -> Sizes:
        return {**sizes, "wave": self._playback.room(sizes["wave"])}

    def finish(self, example: Batch, sizes: Sizes, key: Array | None) -> Batch:
        example = self._playback.finish(example, sizes["wave"])
        if "_silences" in example:
            (starts, ends), places = example["_silences"].T[..., None], jnp.arange(sizes["wave"])
            is_silent = ((starts <= places) & (places < ends)).any(axis=0)
            example["wave"] = jnp.where(is_silent, 0.0, example["wave"])
        return example
