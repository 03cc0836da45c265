"""What a model that makes mels is told about its corpus before it learns: pitch, level and room."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxtts.analysis.pitch import PitchTracker
from jaxtts.audio.mel import mels_of
from jaxtts.data.contours import Contours, measured_contours
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.models import Dvae, ParallelModel
from jaxtts.places import as_path
from jaxtts.training.sources import open_model

_CLIPS_FOR_STATISTICS = 64
_PAUSE_SHARE = 0.08  # This share of the frames, the quietest, are taken for the room's own sound.


def contours_of(data: PreparedData, extractor: str | None) -> Contours:
    """Without the path of an `extractor`, the shipped one finds the pitch."""
    tracker = PitchTracker(open_model(as_path(extractor)).bundle if extractor else None)

    def measure(clips: Sequence[PreparedClip]) -> Any:
        return (tracker.of_wave(data.wave(clip, tracker.spec.sample_rate)) for clip in clips)

    return measured_contours(data, tracker.bundle.identity, measure)


def usual_octaves(contours: Contours, clips: Sequence[PreparedClip]) -> float:
    hz = np.concatenate([contours[clip.id].hz for clip in clips])
    return float(np.log2(np.median(hz[hz > 0]) if hz.any() else 180.0))


def fit_statistics(
    model: ParallelModel | Dvae, data: PreparedData, clips: Sequence[PreparedClip], octaves: float
) -> None:
    spec, sample = model.spec, clips[:: -(-len(clips) // _CLIPS_FOR_STATISTICS)]
    waves = (data.wave(clip, spec.sample_rate) for clip in sample)
    frames = np.concatenate(list(mels_of(waves, spec))) * spec.log_unit
    levels = frames.mean(axis=1)
    model.scale.fit(frames)
    model.room[...] = jnp.asarray(frames[levels <= np.quantile(levels, _PAUSE_SHARE)].mean(axis=0))
    model.usual_octaves[...] = jnp.float32(octaves)
