"""Prepared data on disk: a manifest, and shards of levelled, trimmed waveforms."""

import collections
import contextlib
import dataclasses
import functools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np

from jaxtts.audio.polyphase import resample_whole, resampled_length
from jaxtts.data.columns import WAVE_BLOCK, Column, map_side_by_side
from jaxtts.data.shards import CURE, Shard, shard_path
from jaxtts.errors import InputError
from jaxtts.io.privacy import without_folders
from jaxtts.io.records import Count, Name, read_record, reporting_damage
from jaxtts.text.tokenizer import StoredTokenizer, Tokenizer
from jaxtts.text.tokens import NO_WORD, Utterance

SPLITS = ("train", "validation", "test")
FULL_SCALE = 32768
MARGIN_SECONDS = 0.15  # Kept on each side of the speech, for the silence tokens.
LONGEST_SECONDS = 30.0  # Of a clip with text, after trimming.
TEXT_TOO_LONG = "is too long, with"  # Stored reasons are searched for it.

_DAY = 86400


class StoredUtterance(TypedDict):
    tokens: str
    owners: str
    words: tuple[str, ...]


def utterance_to_json(utterance: Utterance) -> StoredUtterance:
    owners = " ".join(map(str, utterance.owners))
    return {"tokens": " ".join(utterance.tokens), "owners": owners, "words": utterance.words}


def numbers_in(stored: Mapping[str, Any], key: str, kind: type) -> tuple[Any, ...]:
    try:
        return tuple(map(kind, stored[key].split()))
    except ValueError:
        raise ValueError(f"`{key}` must hold numbers") from None


def utterance_from_json(stored: StoredUtterance) -> Utterance:
    """All utterances share their strings, which would otherwise be most of their size."""
    tokens = stored["tokens"].split(" ") if stored["tokens"] else []
    owners, words = numbers_in(stored, "owners", int), stored["words"]
    if len(owners) != len(tokens) or not set(owners) <= set(range(NO_WORD, len(words))):
        raise ValueError("`owners` does not give each of the `tokens` one of the `words`")
    return Utterance(tuple(map(sys.intern, tokens)), owners, tuple(map(sys.intern, words)))


@dataclasses.dataclass(frozen=True, slots=True)
class PreparedClip:
    id: Name
    speaker: str
    split: str
    text: str
    utterance: Utterance  # Without tokens, if the corpus is audio alone.
    shard: Count
    start: Count  # Samples into the shard.
    samples: Annotated[int, msgspec.Meta(ge=1, le=2**53)]
    trimmed_seconds: Annotated[float, msgspec.Meta(ge=0, le=_DAY)]  # Cut from the start.
    source_seconds: Annotated[float, msgspec.Meta(gt=0, le=_DAY)]  # The whole recording.

    def to_json(self) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return fields | {"utterance": utterance_to_json(self.utterance)}

    @classmethod
    def from_json(cls, text: msgspec.Raw) -> "PreparedClip":
        row = msgspec.structs.asdict(msgspec.json.decode(text, type=_Row))
        row |= {name: sys.intern(row[name]) for name in ("speaker", "split")}
        row["utterance"] = utterance_from_json(row["utterance"])
        return cls(**row)


# A clip as it is stored. Decoding checks the ranges in the annotations.
_STORED_TYPES = {"split": Literal["train", "validation", "test"], "utterance": StoredUtterance}
_Row = msgspec.defstruct("_Row", (PreparedClip.__annotations__ | _STORED_TYPES).items())


class Skipped(TypedDict):
    id: str
    reason: str


class Head(msgspec.Struct):
    """What `data.json` holds. The clips stay text until their turn, which saves memory."""

    identity: str  # A hash of the content.
    source: str  # A hash of the files and settings that gave it.
    skipped: list[Skipped]
    sample_rate: Annotated[int, msgspec.Meta(ge=8000, le=96000)]
    text: StoredTokenizer | None
    speakers: list[str]
    clips: Annotated[list[msgspec.Raw], msgspec.Meta(min_length=1)]


def find_head(folder: Path) -> Head | None:
    with contextlib.suppress(InputError):
        return read_record(folder / "data.json", "data", CURE, Head)
    return None


class PreparedData:
    """Reads prepared data. Waves stay on disk until they are asked for."""

    def __init__(self, folder: Path, _head: Head | None = None) -> None:
        head = _head or read_record(folder / "data.json", "data", CURE, Head)
        self.folder, self.identity = folder, head.identity
        self.sample_rate, self.speakers = head.sample_rate, head.speakers
        # An earlier release stored whole paths, and a voice's report shows these.
        self.skipped = [{k: without_folders(str(v)) for k, v in s.items()} for s in head.skipped]
        self._text, self.clips = head.text, list[PreparedClip]()
        ids, speakers = set[str](), set(head.speakers)
        edges = collections.defaultdict[int, list[int]](list)  # Of the clips in each shard.
        for index, text in enumerate(head.clips):
            with reporting_damage(folder / "data.json", CURE, f"clips[{index}]"):
                self.clips.append(clip := PreparedClip.from_json(text))
                if clip.id in ids or clip.speaker not in speakers:
                    raise ValueError("its `id` is repeated, or its `speaker` is not in `speakers`")
                if clip.trimmed_seconds + self.seconds(clip) > clip.source_seconds + 0.01:
                    raise ValueError("`trimmed_seconds` and `samples` exceed `source_seconds`")
                if bool(clip.utterance.tokens) != bool(head.text):
                    raise ValueError("it must have `tokens` if the data has `text`, and only then")
            ids.add(clip.id)
            edges[clip.shard] += [clip.start, clip.start + clip.samples]
        self._shards = {
            n: Shard(shard_path(folder, n), max(offsets), np.unique([0, *offsets]))
            for n, offsets in edges.items()
        }

    def check_shards(self) -> None:
        """Checks every shard now. Otherwise each is checked when it is first read."""
        for shard in self._shards.values():
            shard.local_file()

    def check_has_text(self) -> None:
        if self._text is None:
            raise InputError(
                f"{self.folder} was prepared from audio alone, and this needs text. Add a "
                "metadata.csv of `id|text` lines or TextGrids to the corpus, and prepare it again."
            )

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        self.check_has_text()
        assert self._text
        # A TextGrid's label of many words, which `_` joins, would put a transcript in the voice.
        words = {k: phones for k, phones in self._text["lexicon"].items() if k.count("_") < 3}
        with reporting_damage(self.folder / "data.json", CURE, "text"):
            return Tokenizer.from_json(self._text | {"lexicon": words})

    def split(self, name: str) -> list[PreparedClip]:
        return [clip for clip in self.clips if clip.split == name]

    def wave(self, clip: PreparedClip, sample_rate: int) -> np.ndarray:
        wave = self._pcm(clip) / np.float32(FULL_SCALE)
        return resample_whole(wave, self.sample_rate, sample_rate)

    def wave_column(self, clips: Sequence[PreparedClip]) -> Column:
        """The clips' 16-bit samples, which stay in their shards."""
        if sys.platform == "win32":  # It cannot map files side by side.
            return Column.spooled(map(self._pcm, clips), np.int16, (WAVE_BLOCK,))
        files = {n: self._shards[n].local_file() for n in dict.fromkeys(c.shard for c in clips)}
        mapping, starts = map_side_by_side([path for path, _ in files.values()])
        firsts = {n: (start + files[n][1]) // 2 for n, start in zip(files, starts, strict=True)}
        rows = np.array([(firsts[c.shard] + c.start, c.samples) for c in clips], np.int64)
        blocks = np.frombuffer(mapping, np.int16).reshape(-1, WAVE_BLOCK)
        starts, lengths = rows.reshape(-1, 2).T
        return Column(blocks, starts, lengths, mapping)

    def _pcm(self, clip: PreparedClip) -> np.ndarray:
        return self._shards[clip.shard].read(clip.start, clip.samples)

    def samples(self, clip: PreparedClip, sample_rate: int) -> int:
        """The length of `wave`, without reading it."""
        return resampled_length(clip.samples, self.sample_rate, sample_rate)

    def seconds(self, clip: PreparedClip) -> float:
        return clip.samples / self.sample_rate
