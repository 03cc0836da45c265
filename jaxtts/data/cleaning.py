"""Turns one recording into a levelled, trimmed wave with its tokens, or says why it cannot."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.files import CHANNELS_CANCEL, read_audio, resample
from jaxtts.audio.level import levelled, speech_span
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.corpus.timed_words import UNKNOWN_SPEECH, words_of
from jaxtts.data.prepared import FULL_SCALE, utterance_from_json, utterance_to_json
from jaxtts.errors import InputError
from jaxtts.storage import digest
from jaxtts.text.tokenizer import Notes, Tokenizer
from jaxtts.text.tokens import Alignment, Utterance

_log = logging.getLogger(__name__)

MARGIN_SECONDS = 0.15  # Kept on each side of the speech, for the silence tokens.
SHORTEST_SECONDS = 0.1
LONGEST_SECONDS = 30.0  # With text. Audio alone may be any length.
MOST_PHONES_A_SECOND = 30  # Fast speech has about 20.
_END_SLACK_SECONDS = 0.1  # How far a TextGrid's end may be from its audio's.


@dataclasses.dataclass(frozen=True)
class Cleaned:
    """All that cleaning finds but the wave. It names no file, so it holds when they move."""

    sound: str  # A hash of the wave.
    samples: int
    trimmed_seconds: float
    source_seconds: float
    source_rate: int
    utterance: Utterance
    ends: tuple[float, ...]  # Of the tokens. These two come from a TextGrid.
    readings: list[tuple[str, tuple[str, ...]]]  # Words, each with its phones.
    left_out: list[str]  # As in `Notes`.
    guessed: list[str]
    is_clipped: bool
    channels_cancel: bool

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "utterance": utterance_to_json(self.utterance),
            "ends": " ".join(str(float(end)) for end in self.ends),
            "readings": [[word, " ".join(phones)] for word, phones in self.readings],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Cleaned":
        parsed = {
            "utterance": utterance_from_json(stored["utterance"]),
            "ends": tuple(map(float, stored["ends"].split())),
            "readings": [(word, tuple(phones.split(" "))) for word, phones in stored["readings"]],
        }
        return cls(**{**stored, **parsed})

    def warn(self, clip: Clip) -> None:
        if self.channels_cancel:
            _log.warning("%s: %s", clip.audio, CHANNELS_CANCEL)
        if self.is_clipped:
            _log.warning(
                "%s is clipped. It is used, but the voice may learn the distortion.", clip.audio
            )


def clean(clip: Clip, sample_rate: int, tokenizer: Tokenizer) -> tuple[Cleaned, np.ndarray]:
    audio = clip.audio
    recording = read_audio(audio, warn=False) if isinstance(audio, Path) else audio.recording()
    if not len(recording.wave) or np.ptp(recording.wave) == 0:
        raise InputError(f"{clip.audio}: there is no sound in it. Record it again.")
    if recording.seconds < SHORTEST_SECONDS:
        raise InputError(f"{clip.audio} lasts only {recording.seconds:.3f} s. Record it again.")
    wave = resample(recording.wave, recording.sample_rate, sample_rate)
    grid = read_textgrid(clip.textgrid) if clip.textgrid else None
    if grid and abs(grid.seconds - recording.seconds) > _END_SLACK_SECONDS:
        raise InputError(
            f"{clip.textgrid} lasts {grid.seconds:.2f} s, but its audio {recording.seconds:.2f} s. "
            "Align this recording again."
        )
    start, end = (grid.phones[0][0], grid.phones[-1][1]) if grid else speech_span(wave, sample_rate)
    first = max(round((start - MARGIN_SECONDS) * sample_rate), 0)
    wave = wave[first : round((end + MARGIN_SECONDS) * sample_rate)]
    trimmed, seconds = first / sample_rate, len(wave) / sample_rate
    if seconds < SHORTEST_SECONDS or np.ptp(wave) == 0:
        raise InputError(f"{clip.audio} is silent where its speech should be. Check the file.")

    utterance, alignment, words, notes = Utterance((), (), ()), None, [], Notes()
    if grid:
        words = words_of(grid, clip.text, tokenizer.language)
        spans = [(min(a - trimmed, seconds), min(b - trimmed, seconds)) for a, b, _ in grid.phones]
        alignment = Alignment.of(Utterance.of(words), spans, seconds)
        utterance = alignment.utterance
    elif clip.text:
        utterance = tokenizer(clip.text, notes)
    if utterance.tokens:
        _check_fit(clip, len(utterance.phones), seconds)
    pcm = np.round(levelled(wave, sample_rate) * FULL_SCALE).astype(np.int16)
    peaks = np.count_nonzero(np.abs(recording.wave) >= 0.999)
    cleaned = Cleaned(
        sound=digest(pcm.tobytes()),
        samples=len(pcm),
        trimmed_seconds=trimmed,
        source_seconds=recording.seconds,
        source_rate=recording.sample_rate,
        utterance=utterance,
        ends=alignment.ends if alignment else (),
        readings=[
            (w.text, w.spoken[0]) for w in words if w.text and UNKNOWN_SPEECH not in w.spoken[0]
        ],
        left_out=sorted(notes.left_out),
        guessed=sorted(notes.guessed),
        is_clipped=bool(peaks > 0.001 * len(recording.wave)),
        channels_cancel=recording.channels_cancel,
    )
    return cleaned, pcm


def _check_fit(clip: Clip, phones: int, seconds: float) -> None:
    if not phones:
        raise InputError(f"{clip.audio}: its text {clip.text!r} has nothing to say. Correct it.")
    if seconds > LONGEST_SECONDS:
        raise InputError(
            f"{clip.audio} lasts {seconds:.0f} s, and the limit is {LONGEST_SECONDS:.0f} s. "
            "Cut it and its text into sentences."
        )
    if phones > seconds * MOST_PHONES_A_SECOND:
        raise InputError(
            f"{clip.audio}: its text is too long, with {phones} sounds for {seconds:.2f} s. "
            "Check that the text belongs to it."
        )
