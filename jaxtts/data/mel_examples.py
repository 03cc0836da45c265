"""Examples for the models that make mels: a window of a clip's audio, with its F0 and prosody."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from jaxtts.audio.contour import Contour, interpolate_unvoiced
from jaxtts.audio.spec import AudioSpec
from jaxtts.data.annotations import Alignments, Contours, frame_durations, timed_tokens
from jaxtts.data.examples import Examples
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.table import Batch
from jaxtts.data.windows import Windows
from jaxtts.text.folding import fold_marks
from jaxtts.text.languages.generic import language_for
from jaxtts.text.questions import with_falling_questions_as_statements
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import PUNCTUATION

_TYPICAL_AMPLITUDE = 0.02  # Of levelled speech.
_ENERGY_UNIT = 1.5
_AMPLITUDE_FLOOR = 1e-4
_BY_TOKEN = "tokens", "durations", "token_octaves", "token_energy"


def audio_windows(
    data: PreparedData,
    clips: Sequence[PreparedClip],
    spec: AudioSpec,
    window: int | None,
    contours: Contours,
    usual_octaves: float,
    labels: Callable[[PreparedClip, int], np.ndarray] | None = None,
    speed_spread: float = 0.0,
) -> Windows:
    """With `hz` and `octaves` for each frame, and a `label` from `labels(clip, frames)`.

    A clip that `contours` lacks counts as unvoiced. Training plays each window up to
    `speed_spread` faster or slower.
    """
    by_frame = pitch_by_frame(data, clips, spec, contours, usual_octaves)
    if labels:
        by_frame["label"] = list(map(labels, clips, map(len, by_frame["hz"])))
    return Windows(data, clips, spec, by_frame, window, 1 + speed_spread if speed_spread else None)


def pitch_by_frame(
    data: PreparedData,
    clips: Sequence[PreparedClip],
    spec: AudioSpec,
    contours: Contours,
    usual_octaves: float,
) -> dict[str, list[np.ndarray]]:
    """Each clip's `hz` and `octaves`."""
    frames = [(clip, spec.frame_count(data.samples(clip, spec.sample_rate))) for clip in clips]
    pitch = [_frame_f0(contours.get(clip.id), n, spec, usual_octaves) for clip, n in frames]
    return {name: [row[name] for row in pitch] for name in ("hz", "octaves")}


def _frame_f0(contour: Contour | None, frames: int, spec: AudioSpec, default: float) -> Batch:
    """`hz`, which is 0 at unvoiced frames, and `octaves`, which is interpolated there."""
    hz = contour.at(spec.frame_times(frames)) if contour else np.zeros(frames, np.float32)
    return {"hz": hz, "octaves": interpolate_unvoiced(np.log2(np.maximum(hz, 1)), hz > 0, default)}


@dataclasses.dataclass(frozen=True)
class ProsodyData:
    """Gives the parallel model each clip's tokens and prosody, beside a window of its audio."""

    data: PreparedData
    alignments: Alignments
    contours: Contours
    symbols: Symbols
    spec: AudioSpec
    usual_octaves: float  # For a clip with no voiced frame.
    speakers: Sequence[str] = ()  # If the model tells them apart.

    def examples(self, clips: Sequence[PreparedClip], window: int | None = None) -> Examples:
        table = audio_windows(
            self.data, clips, self.spec, window, self.contours, self.usual_octaves
        )
        prosody = list(map(self.prosody, clips))
        by_token = {name: [row[name] for row in prosody] for name in _BY_TOKEN}
        rows = [np.int32(self.speakers.index(c.speaker) if self.speakers else 0) for c in clips]
        table = table.with_rows(**by_token).with_values(speaker=rows)
        lengths = {"tokens": table.lengths["tokens"], **table.lengths}  # Buckets go by the text.
        return Examples([clip.id for clip in clips], table, lengths)

    def prosody(self, clip: PreparedClip) -> Batch:
        spec, wave = self.spec, self.data.wave(clip, self.spec.sample_rate)
        alignment = self.alignments.clips[clip.id]
        if PUNCTUATION["."] in self.symbols.names:  # Then "?" is left to learn the rise alone.
            language = language_for(self.data.tokenizer.language)
            utterance = with_falling_questions_as_statements(alignment.utterance, language)
            alignment = dataclasses.replace(alignment, utterance=utterance)
        ids, ends = timed_tokens(alignment, self.symbols)
        (tokens, kept), frames = fold_marks(ids, self.symbols), spec.frame_count(len(wave))
        durations = frame_durations(ends[kept], frames, spec)
        octaves = _frame_f0(self.contours[clip.id], frames, spec, self.usual_octaves)["octaves"]
        hops = np.resize(wave, (frames, spec.hop_length))
        energy = np.log((hops.std(axis=1) + _AMPLITUDE_FLOOR) / _TYPICAL_AMPLITUDE) / _ENERGY_UNIT
        return {
            "tokens": tokens,
            "durations": durations,
            "token_octaves": token_means(octaves, durations),
            "token_energy": token_means(energy, durations),
        }


def token_means(values: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """The mean over each token's frames. A token with no duration takes the frame it is at."""
    ends = np.cumsum(durations, dtype=np.float64)
    starts = np.clip(ends - np.maximum(durations, 0.01), 0, len(values) - 0.01)
    ends = np.clip(ends, starts + 0.01, len(values))
    running = np.append(0, np.cumsum(values, dtype=np.float64))
    first, last = (np.interp(edge, np.arange(len(running)), running) for edge in (starts, ends))
    return ((last - first) / (ends - starts)).astype(np.float32)
