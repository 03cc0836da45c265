"""From a phrase's tokens to its mel, with the parallel model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from jaxtts.audio.comb import Frames, apply_comb
from jaxtts.bundle.bundle import Card
from jaxtts.models.parallel_config import ParallelConfig
from jaxtts.models.parallel_numpy import NumpyParallel, blank_weights
from jaxtts.synthesis import intonation
from jaxtts.synthesis.acoustic.base import Acoustic, AcousticOutput, Bundles
from jaxtts.synthesis.acoustic.durations import Durations
from jaxtts.synthesis.options import Controls
from jaxtts.synthesis.postfilter import Postfilter
from jaxtts.synthesis.prosody import interpolate, source_frames
from jaxtts.text.folding import fold_marks
from jaxtts.text.questions import QUESTION, Tune
from jaxtts.text.tokens import PUNCTUATION, STRESS, TONES, is_phone

# Seconds. Short phones are lengthened towards this, as a careful speaker does. A prediction that is
# a frame too short loses such a phone, while a frame too long does no harm.
_CARE = 0.05


class ParallelAcoustic(Acoustic):
    applies = "speed", "pitch", "tune"

    def __init__(self, bundles: Bundles, code: Path | None = None) -> None:
        bundle = bundles["acoustic"]
        bundle.check_kind("parallel")
        self._symbols, self._spec = bundle.symbols, bundle.audio
        config, speakers = bundle.config(ParallelConfig), len(bundle.card.speakers)
        bundle.check_fit(blank_weights(config, self._spec.n_mels, speakers))
        names = self._symbols.names
        self._full_stop = PUNCTUATION["."] if PUNCTUATION["."] in names else QUESTION
        ids = range(max(speakers, 1))
        self._models = [NumpyParallel(config, bundle.weights, speaker) for speaker in ids]
        self._postfilters = [Postfilter.of(bundle, speaker) for speaker in ids]

    def __call__(self, tokens: Sequence[str], controls: Controls) -> AcousticOutput:
        """It speaks at its natural speed and pitch, which are changed afterwards.

        The decoder has never heard hurried speech, and slurs if it is given short durations.
        """
        speaker, rate = controls.speaker, self._spec.frame_rate
        if controls.tune is not Tune.RISING:  # A model that has seen "?" may rise at every one.
            tokens = [self._full_stop if token == QUESTION else token for token in tokens]
        frames, ends = self.predict_frames(tokens, controls.at_normal_speed())
        if (controls.speeds != 1).any():
            seconds = controls.apply_to_durations(np.diff(ends, prepend=0) / rate)
            old_ends, ends = ends, np.cumsum(seconds * rate)
            frames = stretched(frames, old_ends, ends)
        mean_octaves = float(self._models[speaker].usual_octaves)
        octaves = controls.apply_to_pitch(frames.octaves, mean_octaves, ends)
        frames = frames._replace(octaves=octaves)
        mel = apply_comb(frames, octaves, self._spec)
        postfilter, is_smooth = self._postfilters[speaker], controls.may_be_smooth
        mel = postfilter(mel, frames.envelope, octaves, controls.seed, is_smooth)
        return AcousticOutput(mel / self._spec.log_unit, frames.hz, ends, is_smooth=is_smooth)

    @staticmethod
    def provides(cards: Mapping[str, Card]) -> set[str]:
        return {"hz", "ends"}

    def mean_hz(self, speaker: int) -> float:
        return 2 ** float(self._models[speaker].usual_octaves)

    def predict_frames(
        self, tokens: Sequence[str], controls: Controls
    ) -> tuple[Frames, np.ndarray]:
        """The frames with their tune, and where each token ends."""
        rows, places = fold_marks([self._symbols.names.index(t) for t in tokens], self._symbols)
        model, rate = self._models[controls.speaker], self._spec.frame_rate
        phones = np.array(list(map(is_phone, tokens)))
        stresses = np.array(self._symbols.names)[rows[:, 1]] == STRESS["ˈ"]
        nucleus = intonation.Nucleus.of(phones[places], stresses)
        rises = controls.tune is Tune.RISING and set(TONES.values()).isdisjoint(tokens)

        x, prosody = model.encode(rows)
        prosody = intonation.planned_rise(prosody, nucleus) if rises else prosody
        seconds = np.zeros(len(tokens), np.float32)
        seconds[places] = prosody.durations / rate
        durations = Durations(with_care(seconds, phones), tokens, controls, rate)
        prosody = prosody._replace(durations=durations.frames[places])
        frames = model.decode(x, prosody, durations.total)

        if rises:
            frames = frames._replace(octaves=intonation.rising(frames, nucleus, prosody.durations))
        elif controls.tune is not Tune.PLAIN:
            drawn = intonation.lively if controls.tune is Tune.LIVELY else intonation.raised
            frames = frames._replace(octaves=drawn(frames))
        return frames, durations.ends


def with_care(seconds: np.ndarray, is_phone: np.ndarray) -> np.ndarray:
    return np.hypot(seconds, _CARE * is_phone.astype(np.float32))


def stretched(frames: Frames, ends: np.ndarray, new_ends: np.ndarray) -> Frames:
    places = source_frames(ends, new_ends)
    return Frames(*(interpolate(part, places) for part in frames))
