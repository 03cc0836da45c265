"""Runs the learned source-filter vocoder in NumPy, a piece at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from jaxtts.audio import shaping
from jaxtts.audio.contour import interpolate_unvoiced
from jaxtts.audio.source_filter import noise_from
from jaxtts.audio.spec import AudioSpec
from jaxtts.bundle.bundle import Bundle
from jaxtts.models.source_filter_numpy import SourceFilterConfig, blank_weights, controls
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.vocoders.base import Vocoder, joined

_PIECE_FRAMES = 2048
_USUAL_OCTAVES = 7.5  # For a mel with no voiced frame.


class SourceFilterVocoder(Vocoder):
    needs = ("hz",)

    def __init__(self, spec: AudioSpec, bundle: Bundle | None = None) -> None:
        assert bundle
        self.spec, self._weights = spec, bundle.weights
        self._config = bundle.config(SourceFilterConfig)
        bundle.check_fit(blank_weights(self._config, spec.n_mels))
        self.restores_detail = bool(bundle.weights["predicted_share"] > 0)

    def __call__(self, blocks: Iterable[AcousticOutput], seed: int) -> Iterator[np.ndarray]:
        whole, spec, reach = joined(blocks), self.spec, self._config.reach
        mel, hz = whole.mel, whole.hz
        assert hz is not None
        hop, voiced, octaves = spec.hop_length, hz > 0, unbroken_octaves(hz)
        phase_at_start = 0.0
        for start in range(0, len(mel), _PIECE_FRAMES):
            span = slice(max(start - reach, 0), start + _PIECE_FRAMES + reach)
            lead = (start - span.start) * hop
            cycles = shaping.pitch_by_sample(octaves[span], spec)
            turns = np.cumsum(cycles, dtype=np.float64)
            here = shaping.source_lead(spec) + lead  # The centre of the piece's first own frame.
            turns += phase_at_start - turns[here]
            phase_at_start = turns[min(here + _PIECE_FRAMES * hop, len(turns) - 1)]
            noise = noise_from(seed, span.start * hop, len(cycles))
            sources = shaping.Sources(turns - np.rint(turns), cycles, noise, voiced[span])
            natural = (mel[span] * spec.log_unit).astype(np.float32)
            wave = self.shape(natural, octaves[span], whole.is_smooth, sources)
            yield wave[lead:][: _PIECE_FRAMES * hop]

    def shape(
        self, mel: np.ndarray, octaves: np.ndarray, is_smooth: bool, sources: shaping.Sources
    ) -> np.ndarray:
        """The sources through the filters that give them this natural-log mel."""
        pitch = octaves, sources.voiced
        features, gains = shaping.analyse(mel, *pitch, is_smooth, sources.noise, self.spec)
        moves = controls(features, self._config, self._weights)
        return shaping.synthesize(moves, gains, sources, self.spec)


def unbroken_octaves(hz: np.ndarray) -> np.ndarray:
    return interpolate_unvoiced(np.log2(np.maximum(hz, 1)), hz > 0, _USUAL_OCTAVES)
