"""From a corpus to prepared data."""

import concurrent.futures
import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxtts.corpus.layouts import Clip, Skip, read_corpora
from jaxtts.corpus.timed_words import UNKNOWN_SPEECH
from jaxtts.data.alignments import FROM_TEXTGRIDS, Alignments
from jaxtts.data.cleaning import Cleaned, clean
from jaxtts.data.prepared import SPLITS, PreparedClip, PreparedData, shard_path
from jaxtts.data.splits import read_splits, split_by_name
from jaxtts.errors import InputError, some
from jaxtts.progress import track
from jaxtts.storage import claim_folder, digest, remove, write_record
from jaxtts.text import espeak
from jaxtts.text.lexicon import commonest, read_lexicon
from jaxtts.text.numbers import has_rules
from jaxtts.text.tokenizer import Notes, Tokenizer
from jaxtts.text.tokens import Alignment, Word

_log = logging.getLogger(__name__)

_SHARD_SAMPLES = 1 << 24
_CLIPS_IN_FLIGHT = 64


@dataclasses.dataclass(frozen=True)
class Source:
    """A corpus, and how to read it."""

    folders: Sequence[Path]
    tokenizer: Tokenizer = Tokenizer()
    textgrids: Path | None = None
    splits: Path | None = None
    sample_rate: int = 22050

    @functools.cached_property
    def items(self) -> list[Clip | Skip]:
        return read_corpora(self.folders, self.textgrids)


def choose_tokenizer(language: str, lexicon: Path | None, characters: bool) -> Tokenizer:
    if lexicon and characters:
        raise InputError("--lexicon and --characters each define the symbols. Give only one.")
    plain = language.lower().replace("_", "-")
    if lexicon:
        return Tokenizer("lexicon", plain, read_lexicon(lexicon))
    if characters:
        return Tokenizer("characters", plain)
    return Tokenizer("espeak", espeak.language_code(language))


def prepare(source: Source, out: Path) -> PreparedData:
    """Resamples, levels, trims and tokenises a corpus. Data that is up to date is left alone."""
    if not 8000 <= source.sample_rate <= 96000:
        raise InputError(f"--sample_rate is {source.sample_rate}, but must be 8000 to 96000.")
    clips, splits, skipped = _gather(source)
    claim_folder(out, "data", source.folders)
    fingerprint = _fingerprint(source, clips, splits, skipped)
    with contextlib.suppress(InputError):
        data = PreparedData(out)
        if data.source == fingerprint and (not clips[0].textgrid or Alignments.find(data)):
            _log.info("The prepared data is up to date.")
            _report_skips([Skip(**skip) for skip in data.skipped], len(data.clips))
            return data
    # The manifest goes first and comes back last, so data that was cut short never looks whole.
    remove(out / "data.json")
    remove(out / "shards")

    writer, notes = _Writer(out, source.sample_rate), Notes()
    for clip, result in track(_cleaned(clips, source, notes), len(clips), "Preparing"):
        if isinstance(result, InputError):
            skipped.append(Skip(clip.id, str(result)))
        else:
            writer.add(clip, splits[clip.id], result)
    _report_skips(skipped, len(writer.clips))
    notes.report()
    writer.finish(source.tokenizer, fingerprint, skipped)
    return PreparedData(out)


def describe(data: PreparedData) -> str:
    minutes = sum(map(data.seconds, data.clips)) / 60
    splits = ", ".join(f"{len(data.split(name))} {name}" for name in SPLITS)
    return f"{len(data.clips)} clips, {minutes:.1f} minutes ({splits}); {len(data.skipped)} skipped"


def _gather(source: Source) -> tuple[list[Clip], dict[str, str], list[Skip]]:
    items = source.items
    ids = {item.id for item in items}
    splits = (
        read_splits(source.splits, ids) if source.splits else {i: split_by_name(i) for i in ids}
    )
    skipped = [item for item in items if isinstance(item, Skip)]
    clips = [item for item in items if isinstance(item, Clip)]
    skipped += [
        Skip(clip.id, f"{clip.audio} is in none of the lists in {source.splits}. Add it to one.")
        for clip in clips
        if clip.id not in splits
    ]
    clips = [clip for clip in clips if clip.id in splits]
    if not clips:
        _report_skips(skipped, 0)
    kinds = {(bool(clip.textgrid), bool(clip.text or clip.textgrid)): clip for clip in clips}
    if len(kinds) > 1:
        raise InputError(
            f"{' and '.join(str(clip.audio) for clip in kinds.values())} are labelled in different "
            "ways. Give all the corpora transcripts, or all TextGrids, or prepare them apart."
        )
    language = source.tokenizer.language
    if not has_rules(language) and any(c.isdigit() for clip in clips for c in clip.text or ""):
        _log.warning("There are no number rules for %s. Write numbers out in words.", language)
    return clips, splits, skipped


def _report_skips(skipped: list[Skip], kept: int) -> None:
    if kept or len(skipped) > 1:
        for skip in skipped:
            _log.warning("Skipped %s: %s", skip.id, skip.reason)
    if not kept:
        raise InputError(f"No clip can be used ({len(skipped)} skipped). {skipped[0].reason}")


def _fingerprint(
    source: Source, clips: list[Clip], splits: dict[str, str], skipped: list[Skip]
) -> str:
    def content(path: Path | None) -> str | None:
        with contextlib.suppress(OSError):  # Cleaning will name the file.
            return digest(path.read_bytes()) if path else None
        return None

    rows = [
        (c.id, c.speaker, splits[c.id], c.text, content(c.audio), content(c.textgrid))
        for c in clips
    ]
    return digest(source.sample_rate, source.tokenizer.to_json(), rows, [s.id for s in skipped])


def _cleaned(
    clips: list[Clip], source: Source, notes: Notes
) -> Iterator[tuple[Clip, Cleaned | InputError]]:
    """Cleans clips in order on all cores. Decoding and resampling release the interpreter."""

    def attempt(clip: Clip) -> Cleaned | InputError:
        try:
            return clean(clip, source.sample_rate, source.tokenizer, notes)
        except InputError as error:
            return error

    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        for first in range(0, len(clips), _CLIPS_IN_FLIGHT):
            group = clips[first : first + _CLIPS_IN_FLIGHT]
            yield from zip(group, pool.map(attempt, group), strict=True)


class _Writer:
    """Fills shards as clips arrive, and writes the manifest at the end."""

    def __init__(self, folder: Path, sample_rate: int) -> None:
        self.clips: list[PreparedClip] = []
        self._folder, self._sample_rate = folder, sample_rate
        self._waves: list[np.ndarray] = []
        self._filled = 0
        self._shard_digests: list[str] = []
        self._alignments: dict[str, Alignment] = {}
        self._words: list[Word] = []
        self._lowest_rate = sample_rate

    def add(self, clip: Clip, split: str, cleaned: Cleaned) -> None:
        if self._filled >= _SHARD_SAMPLES:
            self._close_shard()
        self.clips.append(
            PreparedClip(
                id=clip.id,
                speaker=clip.speaker,
                split=split,
                text=clip.text or " ".join(cleaned.utterance.words),
                utterance=cleaned.utterance,
                shard=len(self._shard_digests),
                start=self._filled,
                samples=len(cleaned.pcm),
                trimmed_seconds=cleaned.trimmed_seconds,
                source_seconds=cleaned.source_seconds,
            )
        )
        self._waves.append(cleaned.pcm)
        self._filled += len(cleaned.pcm)
        self._words += cleaned.words
        self._lowest_rate = min(self._lowest_rate, cleaned.source_rate)
        if cleaned.alignment:
            self._alignments[clip.id] = cleaned.alignment

    def _close_shard(self) -> None:
        path, pcm = shard_path(self._folder, len(self._shard_digests)), np.concatenate(self._waves)
        path.parent.mkdir(exist_ok=True)
        np.save(path, pcm)
        self._shard_digests.append(digest(pcm.tobytes()))
        self._waves, self._filled = [], 0

    def finish(self, tokenizer: Tokenizer, fingerprint: str, skipped: list[Skip]) -> None:
        self._close_shard()
        if self._lowest_rate < self._sample_rate:
            rates = self._lowest_rate, self._sample_rate
            _log.info("Recordings at %d Hz were resampled up to %d Hz.", *rates)
        if not any(clip.split == "train" for clip in self.clips):
            _log.warning("No clip fell in the training split, so all of them go there.")
            self.clips = [dataclasses.replace(clip, split="train") for clip in self.clips]
        if self._alignments:
            tokenizer = self._textgrid_tokenizer(tokenizer)
        symbols = sorted({token for clip in self.clips for token in clip.utterance.tokens})
        if not symbols:
            _log.warning(
                "No metadata.csv, transcripts or TextGrids were found: this is audio alone."
            )
        content = {
            "sample_rate": self._sample_rate,
            "text": tokenizer.to_json() if symbols else None,
            "symbols": symbols,
            "speakers": sorted({clip.speaker for clip in self.clips}),
            "clips": [clip.to_json() for clip in self.clips],
        }
        identity = digest(content, self._shard_digests)
        if self._alignments:
            Alignments(self._alignments, identity, FROM_TEXTGRIDS).save(self._folder)
        notes = {"identity": identity, "source": fingerprint, "skipped": list(map(vars, skipped))}
        write_record(self._folder / "data.json", "data", notes | content)

    def _textgrid_tokenizer(self, given: Tokenizer) -> Tokenizer:
        """The phone tier defines the symbols, so speaking needs a lexicon that uses them."""
        if vague := [clip.id for clip in self.clips if UNKNOWN_SPEECH in clip.utterance.tokens]:
            _log.warning("Words without phones (%r) are in: %s", UNKNOWN_SPEECH, some(vague))
        if given.kind == "characters":
            return given
        if given.kind == "lexicon":
            used = {phone for clip in self.clips for phone in clip.utterance.phones}
            listed = {phone for phones in given.lexicon.values() for phone in phones}
            if strange := sorted(used - listed - {UNKNOWN_SPEECH}):
                _log.warning("The TextGrids use phones that the lexicon lacks: %s", some(strange))
            return given
        known = (w for w in self._words if w.text and UNKNOWN_SPEECH not in w.spoken[0])
        lexicon = commonest((word.text, word.spoken[0]) for word in known)
        if not lexicon:
            _log.warning("The TextGrids have no word tier. To speak, prepare with --lexicon.")
        return Tokenizer("lexicon", given.language, lexicon)
