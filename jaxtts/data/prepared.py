"""Prepared data on disk: a manifest, and shards of levelled, trimmed waveforms."""

import dataclasses
import functools
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from jaxtts.audio.files import resample, resampled_length
from jaxtts.data.shards import CURE, Shard, shard_path
from jaxtts.errors import InputError
from jaxtts.records import read_record
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import Utterance

SPLITS = ("train", "validation", "test")
FULL_SCALE = 32768

_RESAMPLING_ROOM = 256  # Samples on each side, for the filter to settle.


def utterance_to_json(utterance: Utterance) -> dict[str, Any]:
    owners = " ".join(map(str, utterance.owners))
    return {"tokens": " ".join(utterance.tokens), "owners": owners, "words": utterance.words}


def utterance_from_json(stored: Mapping[str, Any]) -> Utterance:
    """All utterances share their strings, which would otherwise be most of their size."""
    tokens = stored["tokens"].split(" ") if stored["tokens"] else []
    owners, words = map(int, stored["owners"].split()), map(sys.intern, stored["words"])
    return Utterance(tuple(map(sys.intern, tokens)), tuple(owners), tuple(words))


@dataclasses.dataclass(frozen=True, slots=True)
class PreparedClip:
    id: str
    speaker: str
    split: str
    text: str
    utterance: Utterance  # Without tokens, if the corpus is audio alone.
    shard: int
    start: int  # Samples into the shard.
    samples: int
    trimmed_seconds: float  # What was cut from the start of the recording.
    source_seconds: float  # The whole recording.

    def to_json(self) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return fields | {"utterance": utterance_to_json(self.utterance)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "PreparedClip":
        parsed: dict[str, Any] = {name: sys.intern(stored[name]) for name in ("speaker", "split")}
        return cls(**{**stored, **parsed, "utterance": utterance_from_json(stored["utterance"])})


class PreparedData:
    """Reads prepared data. Waves stay on disk until they are asked for."""

    def __init__(self, folder: Path, _manifest: Mapping[str, Any] | None = None) -> None:
        needs = ["identity", "source", "sample_rate", "text", "speakers", "clips", "skipped"]
        manifest = _manifest or read_record(folder / "data.json", "data", CURE, needs)
        self.folder = folder
        self.identity: str = manifest["identity"]  # A hash of the content.
        self.source: str = manifest["source"]  # A hash of the files and settings that gave it.
        self.sample_rate: int = manifest["sample_rate"]
        self.speakers: list[str] = manifest["speakers"]
        self.skipped: list[dict[str, str]] = manifest["skipped"]
        self.clips = [PreparedClip.from_json(clip) for clip in manifest["clips"]]
        self._text = manifest["text"]
        sizes = {clip.shard: clip.start + clip.samples for clip in self.clips}
        self._shards = {n: Shard(shard_path(folder, n), size) for n, size in sizes.items()}

    def check_has_text(self) -> None:
        if self._text is None:
            raise InputError(
                f"{self.folder} was prepared from audio alone, and this needs text. Add a "
                "metadata.csv of `id|text` lines or TextGrids to the corpus, and prepare it again."
            )

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        self.check_has_text()
        return Tokenizer.from_json(self._text)

    def split(self, name: str) -> list[PreparedClip]:
        return [clip for clip in self.clips if clip.split == name]

    def wave(self, clip: PreparedClip, sample_rate: int) -> np.ndarray:
        pcm = self._shards[clip.shard].read(clip.start, clip.samples)
        return resample(np.asarray(pcm, np.float32) / FULL_SCALE, self.sample_rate, sample_rate)

    def stretch(self, clip: PreparedClip, start: int, samples: int, rate: float) -> np.ndarray:
        """Part of the wave at `rate`, with silence beyond its ends. It reads only that part."""
        ratio, room = self.sample_rate / rate, 0 if rate == self.sample_rate else _RESAMPLING_ROOM
        first = round((start - room) * ratio)
        last = first + math.ceil((samples + 2 * room) * ratio)
        low, high = np.clip([first, last], 0, clip.samples)
        part = np.zeros(last - first, np.float32)
        pcm = self._shards[clip.shard].read(clip.start + low, high - low)
        part[low - first : low - first + len(pcm)] = pcm / np.float32(FULL_SCALE)
        return (soxr.resample(part, self.sample_rate, rate) if room else part)[room:][:samples]

    def samples(self, clip: PreparedClip, sample_rate: int) -> int:
        """The length of `wave`, without reading it."""
        return resampled_length(clip.samples, self.sample_rate, sample_rate)

    def seconds(self, clip: PreparedClip) -> float:
        return clip.samples / self.sample_rate
