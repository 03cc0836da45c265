"""Statistics of a corpus that a model is given before it trains: pitch, mel and room tone."""

import collections
import math
from collections.abc import Iterator, Sequence

import jax.numpy as jnp
import numpy as np

from jaxtts.audio.contour import Contour
from jaxtts.audio.mel import compute_mels
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.annotations import Contours, measure_contours
from jaxtts.data.examples import Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.io.paths import as_path
from jaxtts.models import Dvae, ParallelModel
from jaxtts.recipes.recipe import TrainingData
from jaxtts.synthesis.pitch_tracker import PitchTracker
from jaxtts.training.sources import open_model

_CLIPS_FOR_STATISTICS = 64
_CLIPS_FOR_A_SPEAKER = 16
_PAUSE_SHARE = 0.08  # This share of the frames, the quietest, are taken for room tone.


def pitch_contours(data: PreparedData, extractor: str | None) -> Contours:
    """Without the path of an `extractor`, the shipped one finds the pitch."""
    tracker = PitchTracker(open_model(as_path(extractor)).bundle if extractor else None)

    def measure(clips: Sequence[PreparedClip]) -> Iterator[Contour]:
        return (tracker.of_wave(data.wave(clip, tracker.spec.sample_rate)) for clip in clips)

    return measure_contours(data, tracker.bundle.identity, measure)


def median_octaves(contours: Contours, clips: Sequence[PreparedClip]) -> float:
    hz = np.concatenate([contours[clip.id].hz for clip in clips])
    return float(np.log2(np.median(hz[hz > 0]) if hz.any() else 180.0))


def sample_frames(examples: Examples, spec: AudioSpec) -> np.ndarray:
    """Mel frames from all over the examples, for their mean and spread."""
    indices = _evenly_spaced(range(len(examples)), _CLIPS_FOR_STATISTICS)
    return np.concatenate(list(compute_mels((examples.load(i)["wave"] for i in indices), spec)))


def fit_statistics(
    model: ParallelModel | Dvae, data: PreparedData, clips: Sequence[PreparedClip], octaves: float
) -> None:
    frames = _frames(data, clips, model.spec, _CLIPS_FOR_STATISTICS)
    model.scale.fit(frames)
    model.room[...] = jnp.asarray(_room_tone(frames))
    model.usual_octaves[...] = jnp.float32(octaves)


def fit_speakers(model: ParallelModel, dataset: TrainingData, contours: Contours) -> None:
    """A speaker who has no clips speaks through an earlier model, and needs no statistics."""
    assert model.speakers is not None
    by_speaker = collections.defaultdict(list)
    for clip in dataset.training:
        by_speaker[clip.speaker].append(clip)
    most = max(_CLIPS_FOR_STATISTICS // len(by_speaker), _CLIPS_FOR_A_SPEAKER)
    tables = model.speakers.mel, model.speakers.room, model.speakers.octaves
    mel, room, octaves = (np.array(table[...]) for table in tables)
    for row, name in enumerate(dataset.speakers):
        if clips := by_speaker.get(name):
            frames = _frames(dataset.data, clips, model.spec, most)
            mel[row], room[row] = frames.mean(axis=0), _room_tone(frames)
            octaves[row] = median_octaves(contours, clips)
    for table, values in zip(tables, (mel, room, octaves), strict=True):
        table[...] = jnp.asarray(values)


def _frames(
    data: PreparedData, clips: Sequence[PreparedClip], spec: AudioSpec, most: int
) -> np.ndarray:
    """Natural-log mel frames of at most so many clips."""
    waves = (data.wave(clip, spec.sample_rate) for clip in _evenly_spaced(clips, most))
    return np.concatenate(list(compute_mels(waves, spec))) * spec.log_unit


def _evenly_spaced(items: Sequence, most: int) -> Sequence:
    return items[:: math.ceil(len(items) / most)]


def _room_tone(frames: np.ndarray) -> np.ndarray:
    levels = frames.mean(axis=1)
    return frames[levels <= np.quantile(levels, _PAUSE_SHARE)].mean(axis=0)
