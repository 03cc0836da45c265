"""Runs a voice's models on one piece of a script: tokens to a mel, to a wave at a steady level.

The parallel model speaks without JAX, so the others are imported only for a voice that has them.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.contour import bridged
from jaxtts.audio.files import resample
from jaxtts.audio.level import gain_to_level
from jaxtts.errors import InputError
from jaxtts.synthesis.acoustic import Spoken
from jaxtts.synthesis.editing import Take
from jaxtts.synthesis.folder import Parts
from jaxtts.synthesis.manner import Plan
from jaxtts.synthesis.parallel import ParallelSpeaker
from jaxtts.synthesis.retouching import between, retuned, source_frames
from jaxtts.synthesis.vocoder import Vocoder

_MOST_GAIN = 2.0  # So that "Shh!" is not shouted.


class Performer:
    """It changes nothing in itself, so threads may share one."""

    def __init__(self, parts: Parts, code: Path | None) -> None:
        self._spec, self._speaker = parts.audio, _speaker_of(parts, code)
        self._vocoder = Vocoder(parts.vocoder, self._spec, parts.pitch)
        reads_phonemes = parts.acoustic.tokenizer.kind == "espeak"
        self._listener = None
        if parts.dvae and reads_phonemes:
            from jaxtts.synthesis.listening import Listener

            self._listener = Listener()
        self.knows_times = reads_phonemes or not parts.dvae

    def usual_hz(self, speaker: int) -> float | None:
        own = self._speaker
        return 2 ** own.usual_octaves[speaker] if isinstance(own, ParallelSpeaker) else None

    def __call__(self, tokens: Sequence[str], plan: Plan, sample_rate: int) -> Take:
        spoken = self._speaker(tokens, plan)
        if spoken.ends is None:
            spoken = self._paced(spoken, tokens, plan)
        if plan.changes_pitch and not isinstance(self._speaker, ParallelSpeaker):
            spoken = self._tuned(spoken, plan)
        wave = self._wave(spoken, plan)
        assert spoken.ends is not None
        volume = plan.by_frame(spoken.ends, len(spoken.mel)).volume
        wave = wave * min(gain_to_level(wave, self._spec.sample_rate), _MOST_GAIN)
        if (plan.styles[:, -1] != 1).any():
            wave *= between(
                volume, np.maximum(np.arange(len(wave)) / self._spec.hop_length - 0.5, 0)
            )
        wave = resample(wave.astype(np.float32), self._spec.sample_rate, sample_rate)
        ends = np.minimum(spoken.ends * sample_rate / self._spec.frame_rate, len(wave)).astype(int)
        return Take(wave, ends if self.knows_times else None, spoken.stopped)

    def _wave(self, spoken: Spoken, plan: Plan) -> np.ndarray:
        return np.concatenate(list(self._vocoder.pieces([spoken.mel], spoken.hz, plan.seed)))

    def _paced(self, spoken: Spoken, tokens: Sequence[str], plan: Plan) -> Spoken:
        """GPT keeps its own pace, so its mel is stretched."""
        mel, hz, _, stopped = spoken
        ends = np.linspace(0, len(mel), len(tokens) + 1)[1:]  # For a sentence that it cut short.
        if self._listener:
            heard = self._listener(self._wave(spoken, plan), self._spec.sample_rate, tokens)
            ends = (
                ends if heard is None else np.append(heard[:-1] * self._spec.frame_rate, len(mel))
            )
        new_ends = np.cumsum(np.diff(ends, prepend=0) / plan.styles[:, 0]).round(6)
        places = source_frames(ends, new_ends)
        hz = None if hz is None else hz[places.round().astype(int)]
        return Spoken(between(mel, places), hz, new_ends, stopped)

    def _tuned(self, spoken: Spoken, plan: Plan) -> Spoken:
        mel, hz, ends, _ = spoken
        if hz is None:  # From the wave, since the extractor may read another kind of mel.
            rates = self._spec.sample_rate, self._tracker.spec.sample_rate
            contour = self._tracker.of_wave(resample(self._wave(spoken, plan), *rates))
            hz = contour.at(self._spec.frame_times(len(mel)))
        if not hz.any():
            return spoken
        assert ends is not None
        octaves = bridged(np.log2(np.maximum(hz, 1)), hz > 0)
        new_hz = (hz > 0) * 2 ** plan.tuned(octaves, float(np.median(octaves[hz > 0])), ends)
        return spoken._replace(mel=retuned(mel, hz, new_hz, self._spec), hz=new_hz)

    @functools.cached_property
    def _tracker(self) -> Any:
        from jaxtts.analysis.pitch import PitchTracker

        return PitchTracker()


def _speaker_of(parts: Parts, code: Path | None) -> Callable[[Sequence[str], Plan], Spoken]:
    if parts.acoustic.card.is_custom:
        from jaxtts.synthesis.custom import CustomSpeaker

        return CustomSpeaker(parts.acoustic, code)
    if code:
        raise InputError(
            f"{parts.acoustic.source} is one of jaxtts's own models. Leave out --code."
        )
    if parts.dvae:
        from jaxtts.synthesis.writer import GptSpeaker

        return GptSpeaker(parts.acoustic, parts.dvae)
    if parts.duration:
        from jaxtts.synthesis.tacotron import TacotronSpeaker

        return TacotronSpeaker(parts.acoustic, parts.duration)
    return ParallelSpeaker(parts.acoustic)
