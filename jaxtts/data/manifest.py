"""Collects the clips for `data.json`, and writes it."""

import collections
import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.textgrid import UNKNOWN_SPEECH
from jaxtts.data.annotations import FROM_TEXTGRIDS, Alignments
from jaxtts.data.cleaning import CleanedClip
from jaxtts.data.prepared import Head, PreparedClip, PreparedData
from jaxtts.errors import some
from jaxtts.io.records import with_header
from jaxtts.io.storage import digest, replacing
from jaxtts.text.lexicon import build_lexicon
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import Alignment, is_phone

_log = logging.getLogger(__name__)


class Manifest:
    """Holds each clip as a line of JSON, which needs far less memory than `write_record`."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = self._lowest_rate = sample_rate
        self._lines: list[bytes] = []
        self._content = ""  # A hash of the clips so far, wherever they lie.
        self._splits: list[str] = []
        self._symbols: set[str] = set()
        self._speakers: set[str] = set()
        self._notes = TextWarnings()
        self._alignments: dict[str, Alignment] = {}  # These two come from TextGrids.
        self._readings: collections.Counter[tuple[str, tuple[str, ...]]] = collections.Counter()

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, clip: Clip, split: str, cleaned: CleanedClip, shard: int, start: int) -> None:
        utterance = cleaned.utterance
        prepared = PreparedClip(
            id=clip.id,
            speaker=clip.speaker,
            split="",
            text=clip.text or " ".join(utterance.words),
            utterance=utterance,
            shard=0,
            start=0,
            samples=cleaned.samples,
            trimmed_seconds=cleaned.trimmed_seconds,
            source_seconds=cleaned.source_seconds,
        )
        self._content = digest(self._content, prepared.to_json(), cleaned.sound)
        placed = dataclasses.replace(prepared, split=split, shard=shard, start=start)
        self._lines.append(_json_bytes(placed.to_json()))
        self._splits.append(split)
        self._symbols.update(utterance.tokens)
        self._speakers.add(clip.speaker)
        self._lowest_rate = min(self._lowest_rate, cleaned.source_rate)
        self._notes.left_out.update(cleaned.left_out)
        self._notes.guessed.update(cleaned.guessed)
        if cleaned.ends:
            self._alignments[clip.id] = Alignment(utterance, cleaned.ends)
            self._readings.update(cleaned.readings)

    def write(
        self, folder: Path, tokenizer: Tokenizer, source: str, skipped: Sequence[Skip]
    ) -> PreparedData:
        """`source` is the hash of the files and settings that gave the clips."""
        self._notes.report()
        if self._lowest_rate < self._sample_rate:
            rates = self._lowest_rate, self._sample_rate
            _log.info("Recordings at %d Hz were resampled up to %d Hz.", *rates)
        if "train" not in self._splits:
            _log.warning("No clip fell in the training split, so all of them go there.")
            self._splits = ["train"] * len(self)
            self._lines = [_json_bytes(json.loads(x) | {"split": "train"}) for x in self._lines]
        if self._alignments:
            tokenizer = self._textgrid_tokenizer(tokenizer)
        if not self._symbols:
            _log.warning(
                "No metadata.csv, transcripts or TextGrids were found: this is audio alone."
            )
        content = {
            "sample_rate": self._sample_rate,
            "text": tokenizer.to_json() if self._symbols else None,
            "symbols": sorted(self._symbols),
            "speakers": sorted(self._speakers),
        }
        identity = digest(content, self._content, self._splits)
        if self._alignments:
            Alignments(self._alignments, identity, FROM_TEXTGRIDS).save(folder)
        skips = [{"id": skip.id, "reason": skip.reason} for skip in skipped]
        fields = {"identity": identity, "source": source, "skipped": skips} | content
        head = with_header("data", fields, fixed=["identity", "sample_rate", "text.kind"])
        with replacing(folder / "data.json") as partial, partial.open("wb") as file:
            file.write(_json_bytes(head, indent=1).removesuffix(b"\n}") + b',\n "clips": [')
            for index, line in enumerate(self._lines):
                file.write((b",\n  " if index else b"\n  ") + line)
            file.write(b"\n ]\n}")
        # To read the file back would hold all its rows at once, beside the clips.
        rows = list(map(msgspec.Raw, self._lines))
        return PreparedData(folder, msgspec.convert(head | {"clips": rows}, Head))

    def _textgrid_tokenizer(self, given: Tokenizer) -> Tokenizer:
        """The phone tier defines the symbols, so speaking needs a lexicon that uses them."""
        if ids := [k for k, a in self._alignments.items() if UNKNOWN_SPEECH in a.utterance.tokens]:
            _log.warning("Words without phones (%r) are in: %s", UNKNOWN_SPEECH, some(ids))
        if given.kind == "characters":
            return given
        if given.kind == "lexicon":
            listed = {phone for phones in given.lexicon.values() for phone in phones}
            if missing := sorted(filter(is_phone, self._symbols - listed - {UNKNOWN_SPEECH})):
                _log.warning("The TextGrids use phones that the lexicon lacks: %s", some(missing))
            return given
        corrected = {word: sum(spoken, ()) for word, spoken in given.corrections.items()}
        lexicon = {**build_lexicon(self._readings.elements()), **corrected}
        if not lexicon:
            _log.warning("The TextGrids have no word tier. To speak, prepare with --dictionary.")
        return Tokenizer("lexicon", given.language, lexicon, given.corrections)


def _json_bytes(fields: Mapping[str, Any], indent: int | None = None) -> bytes:
    return json.dumps(fields, ensure_ascii=False, indent=indent).encode()
