"""From a phrase's tokens to its mel, with Tacotron and its duration model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxtts.bundle.bundle import Card
from jaxtts.bundle.fixed_shapes import batch_of_one
from jaxtts.bundle.networks import jit_with_network, load_network
from jaxtts.errors import InputError, some
from jaxtts.layers import Mode
from jaxtts.synthesis.acoustic.base import Acoustic, AcousticOutput, Bundles
from jaxtts.synthesis.acoustic.durations import Durations
from jaxtts.synthesis.options import Controls


class TacotronAcoustic(Acoustic):
    parts = ("duration",)
    applies = ("speed",)

    def __init__(self, bundles: Bundles, code: Path | None = None) -> None:
        duration, tacotron = self._bundles = bundles["duration"], bundles["acoustic"]
        self._spec = tacotron.audio
        # For each of Tacotron's speakers, their row in the duration model.
        self._duration_rows = [*map(duration.card.speakers.index, tacotron.card.speakers)] or [0]

        def seconds(model: Any, tokens: Any, mask: Any, speaker: Any) -> jax.Array:
            return model(tokens, mask, Mode.seeded(0), speaker[None])[0]

        def mel(model: Any, text: tuple, frame_mask: Any, seed: Any, speaker: Any) -> jax.Array:
            return model.generate(*text, frame_mask, Mode.seeded(seed), speaker[None]).after_postnet

        self._seconds = jit_with_network(seconds, load_network(duration, "duration"))
        self._mel = jit_with_network(mel, load_network(tacotron, "tacotron"))

    def __call__(self, tokens: Sequence[str], controls: Controls) -> AcousticOutput:
        duration_text, text = (
            batch_of_one(np.array([*map(bundle.symbols.names.index, tokens)], np.int32))
            for bundle in self._bundles
        )
        seconds = np.asarray(self._seconds(*duration_text, self._duration_rows[controls.speaker]))
        durations = Durations(seconds[: len(tokens)], tokens, controls, self._spec.frame_rate)
        padded, frame_mask = durations.padded()
        mel = self._mel((*text, padded), frame_mask, controls.seed, controls.speaker)
        mel = np.asarray(mel)[0, : durations.total]
        return AcousticOutput(mel, ends=durations.ends, is_smooth=controls.may_be_smooth)

    @staticmethod
    def provides(cards: Mapping[str, Card]) -> set[str]:
        return {"ends"}

    @staticmethod
    def check(bundles: Bundles) -> None:
        tacotron, duration = bundles["acoustic"], bundles["duration"]
        both, cure = f"{tacotron.source} and {duration.source}", "Train them on the same data."
        if odd := sorted(set(tacotron.card.speakers) ^ set(duration.card.speakers)):
            raise InputError(f"{both} do not both speak as {some(odd)}. {cure}")
        first, second = (
            f"{bundle.tokenizer.kind} symbols in {bundle.tokenizer.language}"
            for bundle in (tacotron, duration)
        )
        if first != second:
            raise InputError(f"{both} read {first} and {second}. {cure}")
        if odd := sorted(set(tacotron.symbols.names) ^ set(duration.symbols.names)):
            raise InputError(f"{both} do not both know {some(odd)}. {cure}")
