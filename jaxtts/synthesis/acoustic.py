"""From a sentence's tokens to its mel, with the parallel model or Tacotron."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxtts.audio.mel import padded_size
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import network_of
from jaxtts.bundle.weights import compiled
from jaxtts.layers import Mode
from jaxtts.layers.comb import Frames, combed
from jaxtts.synthesis.detail import Detail
from jaxtts.synthesis.manner import Plan
from jaxtts.synthesis.retouching import between, source_frames
from jaxtts.text.folding import fold_marks
from jaxtts.text.tokens import SILENCE, is_mark, is_pause, is_phone

_SHORTEST_PHONE = 0.02  # These are all in seconds.
_SHORTEST_SILENCE = 0.1
_LONGEST_TOKEN = 1.5
# Short phones are lengthened towards this, as a careful speaker does. A prediction that is a frame
# too short loses such a phone, while one that is a frame too long does no harm.
_CARE = 0.05


class Spoken(NamedTuple):
    mel: Float[np.ndarray, "frames mels"]
    hz: Float[np.ndarray, "frames"] | None = None  # If the model knows its own pitch.
    ends: Float[np.ndarray, "tokens"] | None = None  # In frames, if it knows them.
    stopped: bool = True  # Or else it had to be cut off.


class ParallelSpeaker:
    def __init__(self, bundle: Bundle) -> None:
        self._symbols, self._spec = bundle.symbols, bundle.audio
        model = network_of(bundle, "parallel")

        def encode(model: Any, tokens: Any, mask: Any, speaker: Any) -> Any:
            return model.encode(tokens, mask, Mode.seeded(0), speaker)

        def decode(model: Any, text: tuple, frame_mask: Any, speaker: Any) -> Frames:
            return model.decode(*text, jnp.zeros(1), frame_mask, Mode.seeded(0), speaker)

        self._encode, self._decode = compiled(encode, model), compiled(decode, model)
        speakers = range(max(len(bundle.card.speakers), 1))
        self._details = [Detail.of(model, speaker) for speaker in speakers]
        self.usual_octaves = [float(model.usual(speaker).octaves) for speaker in speakers]

    def __call__(self, tokens: Sequence[str], plan: Plan) -> Spoken:
        """It speaks at its own pace and pitch, which are changed afterwards.

        The decoder has never heard hurried speech, and slurs if it is given short durations.
        """
        frames, ends = self.plainly(tokens, plan.at_own_pace())
        if (plan.styles[:, 0] != 1).any():
            rate = self._spec.frame_rate
            old, ends = ends, np.cumsum(plan.paced(np.diff(ends, prepend=0) / rate) * rate)
            places = source_frames(old, ends)
            frames = jax.tree.map(lambda part: between(part, places), frames)
        octaves = plan.tuned(frames.octaves, self.usual_octaves[plan.speaker], ends)
        frames = frames._replace(octaves=octaves)
        mel = np.asarray(combed(frames, frames.octaves, self._spec))
        mel = self._details[plan.speaker].restore(mel, frames.envelope, octaves, plan.seed)
        return Spoken(mel / self._spec.log_unit, frames.hz, ends)

    def plainly(self, tokens: Sequence[str], plan: Plan) -> tuple[Any, np.ndarray]:
        """The `Frames` as the model makes them, and where each token ends."""
        rows, places = fold_marks([self._symbols.names.index(t) for t in tokens], self._symbols)
        size, rate = padded_size(len(rows), 64), self._spec.frame_rate
        mask, speaker = _mask(len(rows), size), np.array([plan.speaker], np.int32)
        x, prosody = self._encode(_padded(rows, size), mask, speaker)
        seconds = np.zeros(len(tokens), np.float32)
        seconds[places] = np.asarray(prosody.durations)[0, : len(rows)] / rate
        seconds = np.hypot(seconds, _CARE * np.array(list(map(is_phone, tokens)), np.float32))
        durations = plan.paced(limited(seconds, tokens)) * rate
        count = int(durations.sum())
        text = x, prosody._replace(durations=_padded(durations[places], size)), mask
        frames = self._decode(text, frame_mask_of(count), speaker)
        return jax.tree.map(lambda part: np.asarray(part)[0, :count], frames), ends_of(durations)


class TacotronSpeaker:
    def __init__(self, bundle: Bundle, duration: Bundle) -> None:
        self._bundles, self._spec = (duration, bundle), bundle.audio

        def seconds(model: Any, tokens: Any, mask: Any) -> jax.Array:
            return model(tokens, mask, Mode.seeded(0))

        def mel(model: Any, text: tuple, frame_mask: Any, seed: Any) -> jax.Array:
            return model.generate(*text, frame_mask, Mode.seeded(seed)).after_postnet

        self._seconds = compiled(seconds, network_of(duration, "duration"))
        self._mel = compiled(mel, network_of(bundle, "tacotron"))

    def __call__(self, tokens: Sequence[str], plan: Plan) -> Spoken:
        size = padded_size(len(tokens), 64)
        mask = _mask(len(tokens), size)
        duration_ids, ids = (
            _padded(np.array([bundle.symbols.names.index(t) for t in tokens], np.int32), size)
            for bundle in self._bundles
        )
        seconds = np.asarray(self._seconds(duration_ids, mask))[0, : len(tokens)]
        durations = plan.paced(limited(seconds, tokens)) * self._spec.frame_rate
        count = int(durations.sum())
        text = ids, mask, _padded(durations, size)
        mel = self._mel(text, frame_mask_of(count), plan.seed)
        return Spoken(np.asarray(mel)[0, :count], ends=ends_of(durations))


def batch_of_one(values: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The values, padded to one of a few lengths, and their mask."""
    size = padded_size(len(values), least)
    return _padded(values, size), _mask(len(values), size)


def ends_of(durations: np.ndarray) -> np.ndarray:
    return np.minimum(np.cumsum(durations), int(durations.sum()))


def frame_mask_of(count: int) -> np.ndarray:
    return _mask(count, padded_size(count, 256))


def _mask(length: int, size: int) -> np.ndarray:
    return np.arange(size)[None] < length


def _padded(values: np.ndarray, size: int) -> np.ndarray:
    """A batch of one."""
    return np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1))[None]


def limited(seconds: np.ndarray, tokens: Sequence[str]) -> np.ndarray:
    least, most = np.array([_limits(token) for token in tokens], np.float32).T
    return np.clip(seconds, least, most)


def _limits(token: str) -> tuple[float, float]:
    """The least and the most seconds that a token may take."""
    if is_mark(token):
        return 0.0, 0.0
    if is_pause(token):
        return _SHORTEST_SILENCE if token == SILENCE else 0.0, _LONGEST_TOKEN
    return _SHORTEST_PHONE, _LONGEST_TOKEN
