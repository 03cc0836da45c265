"""From a corpus to prepared data."""

import collections
import concurrent.futures
import contextlib
import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.records import Record
from jaxtts.corpus.tfds import is_tfds
from jaxtts.data.alignments import Alignments
from jaxtts.data.cleaning import MOST_BYTES, clean
from jaxtts.data.clip_cache import ClipCache, Item
from jaxtts.data.manifest import Manifest
from jaxtts.data.prepared import SPLITS, Head, PreparedData
from jaxtts.data.source import Source, gather
from jaxtts.data.unclear import far_worse
from jaxtts.errors import InputError, counted, some
from jaxtts.io.lock import locked
from jaxtts.io.outputs import claim_folder
from jaxtts.io.records import read_record
from jaxtts.io.storage import digest, remove
from jaxtts.progress import track
from jaxtts.text import espeak
from jaxtts.version import VERSION

T = TypeVar("T")
U = TypeVar("U")

_log = logging.getLogger(__name__)

_CLIPS_IN_FLIGHT = 64
_MOST_WARNINGS = 200
_CLEANING = 2  # Goes up when a recording would be cleaned in another way.


def prepare(source: Source, out: Path) -> PreparedData:
    """Resamples, levels, trims and tokenises a corpus. Clips that `out` holds are not redone."""
    if not 8000 <= source.sample_rate <= 96000:
        raise InputError(f"--sample_rate is {source.sample_rate}, but must be 8000 to 96000.")
    clips, splits, skipped = gather(source)
    if not clips:
        _report_skips(skipped, 0)
    claim_folder(out, "data", [folder for folder in source.folders if not is_tfds(folder)])
    with locked(out):
        return _bring_up_to_date(source, out, clips, splits, skipped)


def _bring_up_to_date(
    source: Source, out: Path, clips: list[Clip], splits: dict[str, str], skipped: list[Skip]
) -> PreparedData:
    fingerprint, keys = _hashes(source, clips, splits, skipped)
    is_same = fingerprint == _stored_fingerprint(out)
    # An upgrade alone leaves the data as it is, so that its runs can resume.
    stock = ClipCache(out, set(keys), None if is_same else _maker(source))
    if is_same and not stock.has_lists and (data := _whole(out, bool(clips[0].textgrid))):
        _log.info("The prepared data is up to date.")
        _report_skips([Skip(skip["id"], skip["reason"]) for skip in data.skipped], len(data.clips))
        return data
    if not is_same:  # The manifest comes back last, so data that was cut short never looks whole.
        remove(out / "data.json")
        stock.remove_useless()

    manifest, reused = Manifest(source.sample_rate), 0
    waiting: collections.deque[Clip] = collections.deque()  # For their shard to be written.

    def usable() -> Iterator[Item]:
        nonlocal reused
        for clip, result in _sifted(source, clips, keys, stock):
            if isinstance(result, Skip):
                skipped.append(result)
                continue
            reused += result.shard is not None
            result.cleaned.warn(clip)
            waiting.append(clip)
            yield result

    for placed in stock.fill(usable()):
        clip = waiting.popleft()
        manifest.add(clip, splits[clip.id], *placed)
    if is_same and reused == len(manifest):
        _log.info("The prepared data is up to date.")
    elif reused:
        _log.info("Reused %s, and prepared %d.", counted(reused, "clip"), len(manifest) - reused)
    _report_skips(skipped, len(manifest))
    shareable = [Skip(source.relative(skip.id), source.relative(skip.reason)) for skip in skipped]
    data = manifest.write(out, source.tokenizer, fingerprint, shareable)
    stock.remove_leftovers()
    return data


def describe(data: PreparedData) -> str:
    minutes = sum(map(data.seconds, data.clips)) / 60
    splits = ", ".join(f"{len(data.split(name))} {name}" for name in SPLITS)
    clips = counted(len(data.clips), "clip")
    return f"{clips}, {minutes:.1f} minutes ({splits}); {len(data.skipped)} skipped"


def _report_skips(skipped: list[Skip], kept: int) -> None:
    if kept or len(skipped) > 1:
        for skip in skipped[:_MOST_WARNINGS]:
            _log.warning("Skipped %s: %s", skip.id, skip.reason)
    if len(skipped) > _MOST_WARNINGS:
        _log.warning("Skipped %d more. `jaxtts check` lists them.", len(skipped) - _MOST_WARNINGS)
    if not kept:
        raise InputError(nothing_usable(skipped))


def nothing_usable(skipped: Sequence[Skip]) -> str:
    """A row's fault says more than that of the recording which is left without one."""
    telling = next((skip for skip in skipped if skip.line), skipped[0])
    return f"No clip can be used ({len(skipped)} skipped). {telling.reason}"


def _hashes(
    source: Source, clips: list[Clip], splits: dict[str, str], skipped: list[Skip]
) -> tuple[str, list[str]]:
    """Of all that decides the data, and for each clip, of all that decides its cleaning."""

    def content(file: Path | Record | None) -> str | None:
        with contextlib.suppress(OSError):  # Cleaning will name the file.
            if isinstance(file, Path):
                return _file_digest(file)
            return digest(file.read_bytes()) if file else None
        return None

    def row(c: Clip) -> tuple[str | None, ...]:
        return c.id, c.speaker, splits[c.id], c.text, content(c.audio), content(c.textgrid)

    rows = list(track(on_all_cores(row, clips), len(clips), "Reading the corpus"))
    settings = source.sample_rate, source.tokenizer.to_json()
    shared = digest(*settings)
    keys = [digest(shared, own[3:]) for own in rows]
    return digest(*settings, rows, [skip.id for skip in skipped]), keys


def _file_digest(path: Path) -> str | None:
    """The `digest` of its bytes, which are never all in memory. A pipe or device has none."""
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[: len(digest())]


def _stored_fingerprint(folder: Path) -> str | None:
    with contextlib.suppress(InputError):
        return read_record(folder / "data.json", "data", "", Head).source
    return None


def _whole(folder: Path, has_textgrids: bool) -> PreparedData | None:
    """For data without the lists of its shards, which can be kept only as it is."""
    with contextlib.suppress(InputError):
        data = PreparedData(folder)
        data.check_shards()
        if not has_textgrids or Alignments.find(data):
            return data
    return None


def _maker(source: Source) -> str:
    is_spoken = source.tokenizer.kind == "espeak"
    return f"jaxtts {VERSION}, cleaning {_CLEANING}" + (
        f", espeak-ng {espeak.version()}" if is_spoken else ""
    )


def _sifted(
    source: Source, clips: list[Clip], keys: list[str], stock: ClipCache
) -> Iterator[tuple[Clip, Item | Skip]]:
    """Noisy and reverberant clips come last, when it is known what is usual in the corpus."""
    measured, unclear = [], []
    results = track(_items(source, clips, keys, stock), len(clips), "Preparing")
    for result, clip, key in zip(results, clips, keys, strict=True):
        # What is only aligned is not trained on.
        if isinstance(result, Item) and not source.may_be_one_recording and result.cleaned.clarity:
            measured.append((clip, result.cleaned.clarity))
            if result.cleaned.clarity.fault:
                unclear.append((clip, key))  # Their waves might not all fit in memory.
                continue
        yield clip, result
    worst = far_worse(measured)
    yield from ((clip, worst[clip.id]) for clip, _ in unclear if clip.id in worst)
    if kept := {clip: key for clip, key in unclear if clip.id not in worst}:
        names = some(clip.id for clip in kept)
        _log.warning("Noisy or reverberant, but not far more so than the rest: %s", names)
        yield from zip(kept, _items(source, list(kept), list(kept.values()), stock), strict=True)


def _items(
    source: Source, clips: list[Clip], keys: list[str], stock: ClipCache
) -> Iterator[Item | Skip]:
    """A skipped clip is tried each time, so that its reason names the files as they are now."""
    maker, settings = _maker(source), (source.sample_rate, source.tokenizer, source.longest_seconds)

    def attempt(job: tuple[Clip, str, Item | None]) -> Item | Skip:
        clip, key, found = job
        try:
            return found or Item(key, maker, *clean(clip, *settings))
        except InputError as error:
            return Skip.of(clip.id, error, clip.audio)

    return on_all_cores(attempt, zip(clips, keys, map(stock.find, keys), strict=True))


def on_all_cores(work: Callable[[T], U], jobs: Iterable[T]) -> Iterator[U]:
    """The results in order. Hashing, decoding and resampling release the interpreter."""
    flying: collections.deque[concurrent.futures.Future[U]] = collections.deque()
    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        for job in jobs:
            flying.append(pool.submit(work, job))
            if len(flying) == _CLIPS_IN_FLIGHT:
                yield flying.popleft().result()
        yield from (future.result() for future in flying)
