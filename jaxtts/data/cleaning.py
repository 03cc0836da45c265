"""Turns one recording into a levelled, trimmed wave with its tokens, or says why it cannot."""

import collections
import dataclasses
import logging
import math
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.channels import CHANNELS_CANCEL
from jaxtts.audio.dereverberation import dereverberate
from jaxtts.audio.features import block_features
from jaxtts.audio.files import AudioReader
from jaxtts.audio.level import blocks_to_span, normalize_level, speech_blocks
from jaxtts.audio.quality import Clarity, clarity, classify_non_speech, is_clipped
from jaxtts.audio.recording import Recording
from jaxtts.audio.resampling import resample
from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.textgrid import UNKNOWN_SPEECH, read_textgrid, words_of
from jaxtts.data.prepared import (
    FULL_SCALE,
    LONGEST_SECONDS,
    MARGIN_SECONDS,
    TEXT_TOO_LONG,
    utterance_from_json,
    utterance_to_json,
)
from jaxtts.errors import InputError
from jaxtts.io.storage import digest
from jaxtts.io.textfile import TextFileError
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import Alignment, Utterance

_log = logging.getLogger(__name__)

_SHORTEST_SECONDS = 0.1
MAX_BYTES = 4 << 30
_MAX_CHARACTERS = 5000  # For each `LONGEST_SECONDS` that a clip lasts.
_MAX_PHONES_PER_SECOND = 30  # Fast speech has about 20.
LONGEST_TO_ALIGN_SECONDS = 1800.0  # The search's time grows with the square of this.
_LONGEST_FILE_SECONDS = 600.0  # With text. Trimming may yet bring a shorter one within the limit.
_LONGEST_ALONE_SECONDS = 4 * 3600.0
_END_SLACK_SECONDS = 0.1  # How far a TextGrid's end may be from its audio's.
_MIN_CLIPS_TO_COMPARE = 5


@dataclasses.dataclass(frozen=True)
class CleanedClip:
    """The results of cleaning, apart from the wave. They name no file, so files may move."""

    sound: str  # A hash of the wave.
    samples: int
    trimmed_seconds: float
    source_seconds: float
    source_rate: int
    utterance: Utterance
    ends: tuple[float, ...]  # Of the tokens. These two come from a TextGrid.
    readings: list[tuple[str, tuple[str, ...]]]  # Words, each with its phones.
    left_out: list[str]  # As in `TextWarnings`.
    guessed: list[str]
    is_clipped: bool
    channels_cancel: bool
    clarity: Clarity | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "utterance": utterance_to_json(self.utterance),
            "ends": " ".join(str(float(end)) for end in self.ends),
            "readings": [[word, " ".join(phones)] for word, phones in self.readings],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "CleanedClip":
        parsed = {
            "utterance": utterance_from_json(stored["utterance"]),
            "ends": tuple(map(float, stored["ends"].split())),
            "readings": [(word, tuple(phones.split(" "))) for word, phones in stored["readings"]],
            "clarity": Clarity(*stored["clarity"]) if stored.get("clarity") else None,
        }
        return cls(**{**stored, **parsed})

    def warn(self, clip: Clip) -> None:
        if self.channels_cancel:
            _log.warning("%s: %s", clip.audio, CHANNELS_CANCEL)
        if self.is_clipped:
            _log.warning(
                "%s is clipped. It is used, but the voice may learn the distortion.", clip.audio
            )


def read_recording(clip: Clip, longest: float = LONGEST_SECONDS) -> Recording:
    """A file over a size or length limit is refused without being decoded."""
    if not isinstance(clip.audio, Path):
        return clip.audio.recording()
    if clip.audio.is_file() and clip.audio.stat().st_size > MAX_BYTES:
        raise InputError(f"{clip.audio} is over the limit of 4 GB. Cut it into parts.")
    has_text = clip.text or clip.textgrid
    limit = max(_LONGEST_FILE_SECONDS, longest) if has_text else _LONGEST_ALONE_SECONDS
    return AudioReader(clip.audio, longest=limit, warn=False).recording()


def with_margins(start: float, end: float, sample_rate: int) -> slice:
    """The samples that are kept of speech which lies between these seconds."""
    first = max(round((start - MARGIN_SECONDS) * sample_rate), 0)
    return slice(first, round((end + MARGIN_SECONDS) * sample_rate))


def clean_recording(
    clip: Clip,
    recording: Recording,
    sample_rate: int,
    tokenizer: Tokenizer,
    longest: float = LONGEST_SECONDS,
    is_for_training: bool = False,
) -> tuple[CleanedClip, np.ndarray]:
    if not len(recording.wave) or np.ptp(recording.wave) == 0:
        raise InputError(f"{clip.audio}: there is no sound in it. Record it again.")
    if recording.seconds < _SHORTEST_SECONDS:
        raise InputError(f"{clip.audio} lasts only {recording.seconds:.3f} s. Record it again.")
    wave = recording.wave
    if abs(offset := wave.mean()) > 0.1 * wave.std():  # Resampling would make it click at the ends.
        wave = wave - offset
    wave = resample(wave, recording.sample_rate, sample_rate)
    analysis = block_features(wave, sample_rate)
    blocks = speech_blocks(analysis)
    grid = read_textgrid(clip.textgrid, clip.encoding) if clip.textgrid else None
    if grid and abs(grid.seconds - recording.seconds) > _END_SLACK_SECONDS:
        lengths = f"it lasts {grid.seconds:.2f} s, but its audio {recording.seconds:.2f} s"
        raise TextFileError(clip.textgrid, None, f"{lengths}. Align this recording again.")
    start, end = (grid.phones[0][0], grid.phones[-1][1]) if grid else blocks_to_span(blocks)
    kept = with_margins(start, end, sample_rate)
    wave = wave[kept]
    trimmed, seconds = kept.start / sample_rate, len(wave) / sample_rate
    if seconds < _SHORTEST_SECONDS or np.ptp(wave) == 0:
        raise InputError(f"{clip.audio} is silent where its speech should be. Check the file.")
    if (grid or clip.text) and seconds > longest:
        cure = "Cut it into sentences with `jaxtts split AUDIO TEXT --out CORPUS`."
        cause = f"lasts {seconds:.0f} s, and the limit is {longest:.0f} s"
        raise InputError(f"{clip.audio} {cause}. {cure}")
    if (grid or clip.text) and (other := classify_non_speech(analysis, blocks)):
        raise InputError(f"{clip.audio} holds {other}, and no speech. Record it again.")
    limit = _MAX_CHARACTERS * math.ceil(seconds / LONGEST_SECONDS)
    if (count := len(clip.text or "")) > limit:
        cause = f"has {count:,} characters, and the limit is {limit:,}"
        raise _text_error(clip, f"{cause}. Check that the text belongs to it.")

    utterance, alignment, readings, notes = Utterance((), (), ()), None, [], TextWarnings()
    if grid:
        words = words_of(grid, clip.text, tokenizer.language)
        readings = [(w.text, w.spoken[0]) for w in words if w.text]
        spans = [(min(a - trimmed, seconds), min(b - trimmed, seconds)) for a, b, _ in grid.phones]
        alignment = Alignment.of(Utterance.of(words), spans, seconds)
        utterance = alignment.utterance
    elif clip.text:
        utterance = tokenizer(clip.text, notes)
    if utterance.tokens:
        _check_phone_rate(clip, len(utterance.phones), seconds)
    measured = clarity(analysis, blocks)
    # A clip with no text is for a vocoder, which should learn any sound as it is.
    if is_for_training and utterance.tokens and measured and measured.has_room_sound:
        wave = dereverberate(wave, sample_rate, measured.fall_db)
    pcm = np.round(normalize_level(wave, sample_rate) * FULL_SCALE).astype(np.int16)
    cleaned = CleanedClip(
        sound=digest(pcm.tobytes()),
        samples=len(pcm),
        trimmed_seconds=trimmed,
        source_seconds=recording.seconds,
        source_rate=recording.sample_rate,
        utterance=utterance,
        ends=alignment.ends if alignment else (),
        readings=[(word, phones) for word, phones in readings if UNKNOWN_SPEECH not in phones],
        left_out=sorted(notes.left_out),
        guessed=sorted(notes.guessed),
        is_clipped=is_clipped(recording.wave),
        channels_cancel=recording.channels_cancel,
        clarity=measured,
    )
    return cleaned, pcm


def _check_phone_rate(clip: Clip, phones: int, seconds: float) -> None:
    if not phones:
        raise _text_error(clip, f"has nothing to say: {(clip.text or '')[:80]!r}. Correct it.")
    if phones > seconds * _MAX_PHONES_PER_SECOND:
        cause = f"{TEXT_TOO_LONG} {phones} sounds for {seconds:.2f} s"
        raise _text_error(clip, f"{cause}. Check that the text belongs to it.")


def _text_error(clip: Clip, predicate: str) -> InputError:
    if clip.text_file and not clip.textgrid:
        return TextFileError(clip.text_file, clip.line, f"the text of {clip.audio} {predicate}")
    return InputError(f"{clip.audio}: its text {predicate}")


def find_unclear_clips(clips: Sequence[tuple[Clip, Clarity]]) -> dict[str, Skip]:
    """By id, the clips that are so much noisier or more reverberant than the rest that they harm.

    Each is compared with its speaker's median, or with that of all if the speaker has few clips.
    """
    by_speaker = collections.defaultdict(list)
    for clip, measured in clips:
        by_speaker[clip.speaker].append(measured)
    medians = {k: _median(v) for k, v in by_speaker.items() if len(v) >= _MIN_CLIPS_TO_COMPARE}
    overall = _median([measured for _, measured in clips]) if clips else None
    skips = {}
    for clip, measured in clips:
        if (median := medians.get(clip.speaker, overall)) and measured.is_far_worse_than(median):
            cause = f"{measured.describe(median)}. Record it again."
            skips[clip.id] = Skip.about(clip.id, clip.audio, cause)
    return skips


def _median(clips: Sequence[Clarity]) -> Clarity:
    snr = statistics.median_high(clip.snr_db for clip in clips)
    return Clarity(snr, statistics.median_high(clip.fall_db for clip in clips))
