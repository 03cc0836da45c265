"""Estimates from some seconds of speech whether two sets of recordings are of one voice.

Each voiced frame is matched with the nearest in other speech, which is mostly the same sound. If
the matches in the other set are no worse than those within a set, the voice is the same. A new room
or microphone spoils them too, so they are tried again without each set's mean spectrum.
"""

import contextlib
import dataclasses
import enum
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.fft
from jaxtyping import Float

from jaxtts.audio.resampling import resample
from jaxtts.audio.spec import AudioSpec, filterbank
from jaxtts.audio.yin import yin
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.tables import sample_evenly
from jaxtts.errors import InputError

_SPEC = AudioSpec(sample_rate=16000, n_fft=512, n_mels=32, fmin=100.0, fmax=7000.0)
_PITCH_HZ = 60.0, 500.0
_COEFFICIENTS = 24
_CLIP_SECONDS = 8
_MOST_CLIPS = 16
_LONGEST_SECONDS = 600  # A longer recording is not decoded.
# Voiced frames, of which speech has about 35 a second.
_FEWEST_FRAMES, _AMPLE_FRAMES, _MOST_FRAMES = 150, 400, 1200

_Cepstra = Float[np.ndarray, "frames coefficients"]


class Similarity(enum.IntEnum):
    SAME = 0
    NEAR = 1  # One person in another room, or two who sound alike.
    FAR = 2
    OTHER = 3


@dataclasses.dataclass(frozen=True)
class Voiceprint:
    semitones: float  # The median pitch.
    cepstra: _Cepstra


def voiceprint(clips: Sequence[Clip]) -> Voiceprint | None:
    """From a few of the clips, taken from end to end. None if they have no voiced frames."""
    sample = sample_evenly(clips, _MOST_CLIPS)

    def excerpts() -> Iterator[np.ndarray]:
        for clip in [*sample[::2], *sample[1::2]]:
            with contextlib.suppress(InputError, OSError):  # Preparing will name the file.
                yield _excerpt(clip, len(sample))

    return voiceprint_of(excerpts())


def voiceprint_of(waves: Iterable[np.ndarray]) -> Voiceprint | None:
    """From as many of the waves as it needs. They are at 16 kHz."""
    voiced: dict[bytes, tuple[np.ndarray, _Cepstra]] = {}  # A copy would be its own best match.
    for hz, cepstra in map(_voiced_frames, waves):
        voiced[hz.tobytes()] = hz, cepstra
        if sum(len(hz) for hz, _ in voiced.values()) >= _MOST_FRAMES:
            break
    if not any(len(hz) for hz, _ in voiced.values()):
        return None
    hz, cepstra = map(np.concatenate, zip(*voiced.values(), strict=True))
    return Voiceprint(12 * float(np.log2(np.median(hz))), cepstra[:_MOST_FRAMES])


def similarity(first: Voiceprint | None, second: Voiceprint | None) -> Similarity | None:
    """None if there is too little speech to tell."""
    if not first or not second:
        return None
    frames = min(len(first.cepstra), len(second.cepstra))
    semitones = abs(first.semitones - second.semitones)
    if frames < _FEWEST_FRAMES:
        if semitones <= 3:
            return None
        return Similarity.OTHER if semitones > 5 else Similarity.FAR
    spread = np.sqrt((first.cepstra.var(axis=0) + second.cepstra.var(axis=0)) / 2 + 1)
    ours, theirs = first.cepstra / spread, second.cepstra / spread
    as_recorded = _excess_distance(ours, theirs)
    centred = _excess_distance(ours - ours.mean(axis=0), theirs - theirs.mean(axis=0))
    if as_recorded < 0.22:
        return Similarity.SAME if as_recorded < 0.17 and semitones < 4 else Similarity.NEAR
    if centred < 0.1 and semitones < 2.5 and frames >= _AMPLE_FRAMES:
        return Similarity.NEAR
    is_other = as_recorded > 0.28 and (centred > 0.16 or semitones > 4)
    return Similarity.OTHER if is_other else Similarity.FAR


def _excerpt(clip: Clip, clips: int) -> np.ndarray:
    """The middle of the recording, and more of it if there are few."""
    from jaxtts.audio.files import AudioReader  # Training must not import PyAV.

    if not isinstance(clip.audio, Path):
        recording = clip.audio.recording()
    elif clip.audio.is_file():
        recording = AudioReader(clip.audio, longest=_LONGEST_SECONDS, warn=False).recording()
    else:  # A pipe may never end.
        return np.zeros(0, np.float32)
    size = _CLIP_SECONDS * recording.sample_rate * max(4 // clips, 1)
    wave = recording.wave[max((len(recording.wave) - size) // 2, 0) :][:size]
    return resample(wave, recording.sample_rate, _SPEC.sample_rate)


def _voiced_frames(wave: np.ndarray) -> tuple[np.ndarray, _Cepstra]:
    hz = yin(wave, _SPEC.sample_rate, _SPEC.hop_length, *_PITCH_HZ)
    centres = np.flatnonzero(hz) * _SPEC.hop_length
    frames = np.pad(wave, _SPEC.n_fft // 2)[centres[:, None] + np.arange(_SPEC.n_fft)]
    mel = np.abs(np.fft.rfft(frames * _SPEC.window)) @ filterbank(_SPEC).T
    decibels = 20 * np.log10(mel + 1e-3 * mel.sum() / max(mel.size, 1) + 1e-12)
    cepstra = scipy.fft.dct(decibels, norm="ortho")[:, 1 : _COEFFICIENTS + 1]
    return hz[hz > 0], cepstra.astype(np.float32)


def _excess_distance(first: _Cepstra, second: _Cepstra) -> float:
    """How much worse halves of the two sets match each other than the halves of one set do."""
    half = min(len(first), len(second)) // 2
    ours, theirs = (first[:half], first[-half:]), (second[:half], second[-half:])
    across = np.mean([_nearest_distance(one, other) for one in ours for other in theirs])
    return float(across) - (_nearest_distance(*ours) + _nearest_distance(*theirs)) / 2


def _nearest_distance(first: _Cepstra, second: _Cepstra) -> float:
    """The mean log of the squared distance from each frame to the nearest of the others."""
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    nearest = np.concatenate([squares.min(axis=0), squares.min(axis=1)])
    return float(np.log(np.maximum(nearest, 1.0)).mean())
