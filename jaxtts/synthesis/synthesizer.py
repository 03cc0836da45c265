"""A voice's models, loaded and ready to speak."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.loudness import gain_to_level
from jaxtts.audio.resampling import resample
from jaxtts.errors import InputError
from jaxtts.synthesis import prosody
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.concatenate import PhraseAudio
from jaxtts.synthesis.frontend import Frontend
from jaxtts.synthesis.options import Controls
from jaxtts.synthesis.voice_models import VoiceModels

_MOST_GAIN = 2.0  # So that "Shh!" is not shouted.


class Synthesizer:
    """It changes nothing in itself, so threads may share one."""

    def __init__(
        self,
        models: VoiceModels,
        code: Path | None,
        lexicon: Path | Mapping[str, str] | None,
        encoding: str,
    ) -> None:
        if code and not models.acoustic.card.is_custom:
            source = models.acoustic.source
            raise InputError(f"{source} is one of jaxtts's own models. Leave out --code.")
        self.bundle, self._spec = models.acoustic, models.audio
        self.frontend = Frontend(self.bundle, lexicon, encoding)
        self.acoustic = models.acoustic_class(models.bundles, code)
        self.vocoder = models.vocoder.load(self._spec, models.bundles.get("pitch"))
        # The shipped aligner can find the times of espeak-ng's phonemes.
        self.knows_times = "ends" in models.provides or self.bundle.tokenizer.kind == "espeak"

    def apply_prosody(
        self, output: AcousticOutput, tokens: Sequence[str], controls: Controls
    ) -> AcousticOutput:
        """Applies the speed and pitch that the acoustic model did not."""
        if output.ends is None:
            output = output._replace(ends=self._measure_ends(output, tokens, controls.seed))
        if "speed" not in self.acoustic.applies:
            output = prosody.with_speed(output, controls)
        if "pitch" not in self.acoustic.applies and controls.changes_pitch:
            hz = self._measure_hz(output, controls.seed) if output.hz is None else output.hz
            output = prosody.with_pitch(output, hz, controls, self._spec)
        return output

    def vocode(self, output: AcousticOutput, controls: Controls, sample_rate: int) -> PhraseAudio:
        """The wave, at a steady level and at `sample_rate`."""
        spec, wave = self._spec, self._wave(output, controls.seed)
        assert output.ends is not None
        wave = levelled(wave, spec.sample_rate)
        if (controls.styles[:, -1] != 1).any():
            volume = controls.by_frame(output.ends, len(output.mel)).volume
            frames = np.maximum(np.arange(len(wave)) / spec.hop_length - 0.5, 0)
            wave *= prosody.interpolate(volume, frames)
        wave = resample(wave.astype(np.float32), spec.sample_rate, sample_rate)
        ends = np.minimum(output.ends * sample_rate / spec.frame_rate, len(wave)).astype(int)
        return PhraseAudio(wave, ends if self.knows_times else None, output.stopped)

    def _wave(self, output: AcousticOutput, seed: int) -> np.ndarray:
        return np.concatenate(list(self.vocoder([output], seed)))

    def _measure_ends(self, output: AcousticOutput, tokens: Sequence[str], seed: int) -> np.ndarray:
        """They are spread evenly if they cannot be aligned, as in a phrase that was cut short."""
        if self.knows_times:
            seconds = self._aligner(self._wave(output, seed), self._spec.sample_rate, tokens)
            if seconds is not None:
                return np.append(seconds[:-1] * self._spec.frame_rate, len(output.mel))
        return np.linspace(0, len(output.mel), len(tokens) + 1)[1:]

    def _measure_hz(self, output: AcousticOutput, seed: int) -> np.ndarray:
        """From the wave, since the extractor may read another kind of mel."""
        rates = self._spec.sample_rate, self._pitch_tracker.spec.sample_rate
        contour = self._pitch_tracker.of_wave(resample(self._wave(output, seed), *rates))
        return contour.at(self._spec.frame_times(len(output.mel)))

    # These two import JAX, which the parallel model speaks without.
    @functools.cached_property
    def _aligner(self) -> Any:
        from jaxtts.alignment.hmm.sentence import SentenceAligner

        return SentenceAligner()

    @functools.cached_property
    def _pitch_tracker(self) -> Any:
        from jaxtts.synthesis.pitch_tracker import PitchTracker

        return PitchTracker()


def levelled(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    return wave * np.minimum(gain_to_level(wave, sample_rate), _MOST_GAIN).astype(np.float32)
