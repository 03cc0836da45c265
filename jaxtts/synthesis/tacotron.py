"""From a sentence's tokens to its mel, with Tacotron and its duration model."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import network_of
from jaxtts.bundle.weights import compiled
from jaxtts.layers import Mode
from jaxtts.synthesis.acoustic import Spoken, batch_of_one, ends_of, frame_mask_of, limited
from jaxtts.synthesis.manner import Plan

_LEAST_TOKENS = 64


class TacotronSpeaker:
    def __init__(self, bundle: Bundle, duration: Bundle) -> None:
        self._bundles, self._spec = (duration, bundle), bundle.audio
        # For each of Tacotron's speakers, their row in the duration model.
        self._duration_rows = [*map(duration.card.speakers.index, bundle.card.speakers)] or [0]

        def seconds(model: Any, tokens: Any, mask: Any, speaker: Any) -> jax.Array:
            return model(tokens, mask, Mode.seeded(0), speaker[None])

        def mel(model: Any, text: tuple, frame_mask: Any, seed: Any, speaker: Any) -> jax.Array:
            return model.generate(*text, frame_mask, Mode.seeded(seed), speaker[None]).after_postnet

        self._seconds = compiled(seconds, network_of(duration, "duration"))
        self._mel = compiled(mel, network_of(bundle, "tacotron"))

    def __call__(self, tokens: Sequence[str], plan: Plan) -> Spoken:
        timed, said = (
            batch_of_one(np.array([*map(bundle.symbols.names.index, tokens)], "i4"), _LEAST_TOKENS)
            for bundle in self._bundles
        )
        seconds = np.asarray(self._seconds(*timed, self._duration_rows[plan.speaker]))[
            0, : len(tokens)
        ]
        durations = plan.paced(limited(seconds, tokens)) * self._spec.frame_rate
        count = int(durations.sum())
        text = *said, batch_of_one(durations, _LEAST_TOKENS)[0]
        mel = self._mel(text, frame_mask_of(count), plan.seed, plan.speaker)
        return Spoken(np.asarray(mel)[0, :count], ends=ends_of(durations))
