"""What a model that makes mels is told about its corpus before it learns: pitch, level and room."""

import collections
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxtts.audio.mel import mels_of
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.contours import Contours, measured_contours
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.io.paths import as_path
from jaxtts.models import Dvae, ParallelModel
from jaxtts.synthesis.pitch_tracker import PitchTracker
from jaxtts.training.sources import open_model

_CLIPS_FOR_STATISTICS = 64
_CLIPS_FOR_A_SPEAKER = 16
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
    frames = _frames(data, clips, model.spec, _CLIPS_FOR_STATISTICS)
    model.scale.fit(frames)
    model.room[...] = jnp.asarray(_room(frames))
    model.usual_octaves[...] = jnp.float32(octaves)


def fit_speakers(
    model: ParallelModel,
    names: Sequence[str],
    data: PreparedData,
    clips: Sequence[PreparedClip],
    contours: Contours,
) -> None:
    """A speaker who has no clips speaks through an earlier model, and needs no figures."""
    assert model.speakers is not None
    by_speaker = collections.defaultdict(list)
    for clip in clips:
        by_speaker[clip.speaker].append(clip)
    most = max(_CLIPS_FOR_STATISTICS // len(by_speaker), _CLIPS_FOR_A_SPEAKER)
    tables = model.speakers.mel, model.speakers.room, model.speakers.octaves
    mel, room, octaves = (np.array(table[...]) for table in tables)
    for row, name in enumerate(names):
        if own := by_speaker.get(name):
            frames = _frames(data, own, model.spec, most)
            mel[row], room[row] = frames.mean(axis=0), _room(frames)
            octaves[row] = usual_octaves(contours, own)
    for table, values in zip(tables, (mel, room, octaves), strict=True):
        table[...] = jnp.asarray(values)


def _frames(
    data: PreparedData, clips: Sequence[PreparedClip], spec: AudioSpec, most: int
) -> np.ndarray:
    """Natural-log mel frames of at most so many clips."""
    waves = (data.wave(clip, spec.sample_rate) for clip in clips[:: -(-len(clips) // most)])
    return np.concatenate(list(mels_of(waves, spec))) * spec.log_unit


def _room(frames: np.ndarray) -> np.ndarray:
    levels = frames.mean(axis=1)
    return frames[levels <= np.quantile(levels, _PAUSE_SHARE)].mean(axis=0)
