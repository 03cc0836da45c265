"""Examples for the parallel model: a clip's tokens and prosody, and a window of its sound."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxtts.audio.spec import AudioSpec
from jaxtts.data.alignments import Alignments, frame_durations, timed_tokens
from jaxtts.data.contours import Contours
from jaxtts.data.examples import Batch, Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.windows import CLIPS_IN_MEMORY, frame_pitch, sound_windows
from jaxtts.text.folding import fold_marks
from jaxtts.text.symbols import Symbols

_USUAL_AMPLITUDE = 0.02  # Of levelled speech.
_ENERGY_UNIT = 1.5
_QUIETEST = 1e-4


@dataclasses.dataclass(frozen=True)
class ProsodyData:
    data: PreparedData
    alignments: Alignments
    contours: Contours
    symbols: Symbols
    spec: AudioSpec
    usual_octaves: float  # For a clip with no voiced frame.
    speakers: Sequence[str] = ()  # If the model tells them apart.

    def examples(self, clips: Sequence[PreparedClip], window: int | None = None) -> Examples:
        """With a `window`, training takes that many frames from anywhere in each clip."""
        sound = sound_windows(
            self.data, clips, self.spec, window, self.contours, self.usual_octaves
        )
        texts = [self._text(clip) for clip in clips]
        whole = functools.lru_cache(CLIPS_IN_MEMORY)(lambda i: self._whole(clips[i], *texts[i]))
        by_token = "tokens", "durations", "token_octaves", "token_energy"
        lengths = dict.fromkeys(by_token, [len(tokens) for tokens, _ in texts])
        vary: Any = sound.vary
        return Examples(
            sound.ids,
            lambda i: whole(i) | dict(sound.load(i)),
            {**lengths, **sound.lengths},
            (lambda i, random: whole(i) | dict(vary(i, random))) if window else None,
        )

    def _text(self, clip: PreparedClip) -> tuple[np.ndarray, np.ndarray]:
        ids, ends = timed_tokens(self.alignments.clips[clip.id], self.symbols)
        tokens, places = fold_marks(ids, self.symbols)
        return tokens, ends[places]

    def _whole(self, clip: PreparedClip, tokens: np.ndarray, ends: np.ndarray) -> Batch:
        spec, wave = self.spec, self.data.wave(clip, self.spec.sample_rate)
        frames = spec.frame_count(len(wave))
        durations = frame_durations(ends, frames, spec)
        octaves = frame_pitch(self.contours[clip.id], frames, spec, self.usual_octaves)["octaves"]
        hops = np.resize(wave, (frames, spec.hop_length))
        energy = np.log((hops.std(axis=1) + _QUIETEST) / _USUAL_AMPLITUDE) / _ENERGY_UNIT
        return {
            "tokens": tokens,
            "durations": durations,
            "token_octaves": token_means(octaves, durations),
            "token_energy": token_means(energy, durations),
            "speaker": np.int32(self.speakers.index(clip.speaker) if self.speakers else 0),
        }


def token_means(values: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """The mean of a frame's value over each token. One without time takes the frame it is at."""
    ends = np.cumsum(durations, dtype=np.float64)
    starts = np.clip(ends - np.maximum(durations, 0.01), 0, len(values) - 0.01)
    ends = np.clip(ends, starts + 0.01, len(values))
    running = np.append(0, np.cumsum(values, dtype=np.float64))
    first, last = (np.interp(edge, np.arange(len(running)), running) for edge in (starts, ends))
    return ((last - first) / (ends - starts)).astype(np.float32)
