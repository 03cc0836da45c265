"""A parallel model's mels of recorded clips, for a vocoder to learn to restore.

Restoring is learned from the cleanest speakers, and their mels are first made worse. A voice from a
few minutes in a living room has smoother mels than theirs, with the room's echo and noise in them.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.signal import lfilter

from jaxtts.audio.comb import Frames, apply_comb
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.data.annotations import Alignments, Contours
from jaxtts.data.mel_examples import ProsodyData, pitch_by_frame
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.models.parallel_config import ParallelConfig, Prosody
from jaxtts.models.parallel_numpy import NumpyParallel
from jaxtts.progress import track
from jaxtts.synthesis.postfilter import Mel, Postfilter

_CLEAN_NEPERS = 3.5  # From the pauses up to the mean mel. A studio has about this much.
_ECHO_SECONDS = 0.1, 0.5  # In which it falls by 60 dB.
_ECHO_DECIBELS = -25, -3
_BLUR = 1.2, 2.5  # In frames and in bands.
_BLURRED_SHARE = 0.0, 0.7
_FORMANT_BANDS = 8.0
_FORMANT_LOSS = 0.05, 0.45
_PERIODIC_POWER = 1.0, 2.0
_NOISE_NEPERS = -5.0, -1.0  # Against the speaker's mean mel.


def predicted_mels(
    model: Bundle, data: PreparedData, clips: Sequence[PreparedClip], contours: Contours
) -> Iterator[tuple[str, Mel]]:
    """With each clip's own timing, pitch and energy, so that the mel lines up with its audio."""
    alignments, spec, names = Alignments.load(data), model.audio, model.card.speakers
    rows = {ONLY_SPEAKER: 0} | {name: row for row, name in enumerate(names)}
    rows = rows if names else dict.fromkeys(data.speakers, 0)
    clips = [c for c in clips if c.id in alignments.clips and c.speaker in rows]
    clips = [clip for clip in clips if model.for_speaker(clip.speaker) is model]
    if not clips:
        raise InputError(f"{model.source} has no speaker of {data.folder}. Give another model.")
    postfilters = {clip.speaker: Postfilter.of(model, rows[clip.speaker]) for clip in clips}
    depths = {name: np.mean(own.mean - own.room) for name, own in postfilters.items()}
    least = min(_CLEAN_NEPERS, max(depths.values()))
    clips, random = [c for c in clips if depths[c.speaker] >= least], np.random.RandomState(0)
    for clip in track(clips, len(clips), "Predicting mels"):
        network = NumpyParallel(model.config(ParallelConfig), model.weights, rows[clip.speaker])
        usual = float(network.usual_octaves)
        true = ProsodyData(data, alignments, contours, model.symbols, spec, usual).prosody(clip)
        [octaves] = pitch_by_frame(data, [clip], spec, contours, usual)["octaves"]
        prosody = Prosody(true["durations"], true["token_octaves"], true["token_energy"])
        frames = network.decode(network.encode(true["tokens"])[0], prosody, len(octaves))
        postfilter = postfilters[clip.speaker]
        frames = muffled(frames, postfilter, random)
        yield clip.id, _with_noise(apply_comb(frames, octaves, spec), octaves, postfilter, random)


def muffled(frames: Frames, postfilter: Postfilter, random: np.random.RandomState) -> Frames:
    """With a random echo, blur, and loss of contrast in its formants and harmonics."""
    power = np.exp(2 * frames.envelope)
    decay = 1e-6 ** (1 / (random.uniform(*_ECHO_SECONDS) * postfilter.spec.frame_rate))
    echo = 10 ** (random.uniform(*_ECHO_DECIBELS) / 10)
    power += echo * (lfilter([1 - decay], [1, -decay], power, axis=0) - power)
    moves = np.log(power) / 2 - postfilter.mean
    moves += random.uniform(*_BLURRED_SHARE) * (gaussian_filter(moves, _BLUR) - moves)
    formants = moves - gaussian_filter1d(moves, _FORMANT_BANDS)
    envelope = postfilter.mean + moves - random.uniform(*_FORMANT_LOSS) * formants
    periodic = frames.periodic ** random.uniform(*_PERIODIC_POWER)
    return frames._replace(envelope=envelope, periodic=periodic)


def _with_noise(
    mel: Mel,
    octaves: Float[np.ndarray, "frames"],
    postfilter: Postfilter,
    random: np.random.RandomState,
) -> Mel:
    """With what speaking would leave of a random room's noise."""
    colour = 2 * gaussian_filter1d(random.standard_normal(mel.shape[1]), 6)
    noise = postfilter.mean + colour + random.uniform(*_NOISE_NEPERS)
    mel, room = (np.logaddexp(2 * x, 2 * noise) / 2 for x in (mel, postfilter.room))
    return dataclasses.replace(postfilter, room=room).denoise(mel, octaves).astype(np.float32)
