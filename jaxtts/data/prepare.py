"""From a corpus to prepared data."""

import collections
import concurrent.futures
import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.tfds import is_tfds
from jaxtts.corpus.tfrecords import Record
from jaxtts.data.annotations import Alignments
from jaxtts.data.cleaning import MAX_BYTES, clean_recording, find_unclear_clips, read_recording
from jaxtts.data.clip_cache import CachedClip, ClipCache
from jaxtts.data.manifest import Manifest
from jaxtts.data.prepared import SPLITS, PreparedClip, PreparedData, find_head
from jaxtts.data.source import Source, select_clips
from jaxtts.errors import InputError, counted, some
from jaxtts.io.lock import locked
from jaxtts.io.outputs import claim_folder
from jaxtts.io.storage import digest, file_digest, remove
from jaxtts.progress import track
from jaxtts.text import espeak
from jaxtts.version import VERSION

T = TypeVar("T")
U = TypeVar("U")

_log = logging.getLogger(__name__)

_CLIPS_IN_FLIGHT = 64
_MAX_WARNINGS = 200
_CLEANING_VERSION = 4  # Goes up when a clip would be cleaned or read in another way.
_CLIPS_TO_COMPARE = 12
_SAME_LENGTH_SECONDS = 0.03  # A lossy codec may add this much.


def prepare(source: Source, out: Path) -> PreparedData:
    """Resamples, levels, trims and tokenises a corpus. Clips that `out` holds are not redone."""
    if not 8000 <= source.sample_rate <= 96000:
        raise InputError(f"--sample_rate is {source.sample_rate}, but must be 8000 to 96000.")
    clips, splits, skipped = select_clips(source)
    if not clips:
        _report_skips(skipped, 0)
    claim_folder(out, "data", [folder for folder in source.folders if not is_tfds(folder)])
    with locked(out):
        return _update(source, out, clips, splits, skipped)


def _update(
    source: Source, out: Path, clips: list[Clip], splits: dict[str, str], skipped: list[Skip]
) -> PreparedData:
    fingerprint, keys = _hashes(source, clips, splits, skipped)
    is_same = fingerprint == getattr(find_head(out), "source", None)
    # An upgrade alone leaves the data as it is, so that its runs can resume.
    cache = ClipCache(out, set(keys), None if is_same else _maker(source))
    if is_same and not cache.has_lists and (data := _intact_data(out, clips[0])):
        _log.info("The prepared data is up to date.")
        _report_skips([Skip(skip["id"], skip["reason"]) for skip in data.skipped], len(data.clips))
        return data
    if not is_same:  # The manifest comes back last, so data that was cut short never looks whole.
        remove(out / "data.json")
        cache.prune()

    manifest, reused = Manifest(source.sample_rate), 0
    for item, shard, start in cache.fill(_usable_clips(source, clips, keys, cache, skipped)):
        item.cleaned.warn(item.clip)
        manifest.add(item.clip, splits[item.clip.id], item.cleaned, shard, start)
        reused += item.shard is not None
    if is_same and reused == len(manifest):
        _log.info("The prepared data is up to date.")
    elif reused:
        _log.info("Reused %s, and prepared %d.", counted(reused, "clip"), len(manifest) - reused)
    _report_skips(skipped, len(manifest))
    shareable = [Skip(source.relative(skip.id), source.relative(skip.reason)) for skip in skipped]
    data = manifest.write(out, source.tokenizer, fingerprint, shareable)
    cache.prune()
    return data


def describe_data(data: PreparedData) -> str:
    minutes = sum(map(data.seconds, data.clips)) / 60
    splits = ", ".join(f"{len(data.split(name))} {name}" for name in SPLITS)
    clips = counted(len(data.clips), "clip")
    return f"{clips}, {minutes:.1f} minutes ({splits}); {len(data.skipped)} skipped"


def _report_skips(skipped: list[Skip], kept: int) -> None:
    if kept or len(skipped) > 1:
        for skip in skipped[:_MAX_WARNINGS]:
            _log.warning("Skipped %s: %s", skip.id, skip.reason)
    if len(skipped) > _MAX_WARNINGS:
        _log.warning("Skipped %d more. `jaxtts check` lists them.", len(skipped) - _MAX_WARNINGS)
    if not kept:
        raise InputError(no_clips_message(skipped))


def no_clips_message(skipped: Sequence[Skip]) -> str:
    """Prefers the fault of a list's row, which often explains why a recording has no text."""
    example = next((skip for skip in skipped if skip.line), skipped[0])
    return f"No clip can be used ({len(skipped)} skipped). {example.reason}"


def _hashes(
    source: Source, clips: list[Clip], splits: dict[str, str], skipped: list[Skip]
) -> tuple[str, list[str]]:
    """A hash of all that decides the data, and for each clip, of all that decides its cleaning."""

    def hash_file(file: Path | Record | None) -> str | None:
        with contextlib.suppress(OSError):  # Cleaning will name the file.
            if not isinstance(file, Path):
                return digest(file.read_bytes()) if file else None
            if file.is_file() and file.stat().st_size <= MAX_BYTES:  # Not a pipe or a device.
                return file_digest(file)
        return None

    def row(c: Clip) -> tuple[str | None, ...]:
        return c.id, c.speaker, splits[c.id], c.text, hash_file(c.audio), hash_file(c.textgrid)

    rows = list(track(parallel_map(row, clips), len(clips), "Reading the corpus"))
    settings = source.sample_rate, source.tokenizer.to_json()
    shared = digest(*settings)
    keys = [digest(shared, fields[3:]) for fields in rows]
    return digest(*settings, rows, [skip.id for skip in skipped]), keys


def _intact_data(folder: Path, any_clip: Clip) -> PreparedData | None:
    """Older data has no lists beside its shards, so it is reused whole or not at all."""
    with contextlib.suppress(InputError):
        data = PreparedData(folder)
        data.check_shards()
        if not any_clip.textgrid or Alignments.find(data):
            return data
    return None


def _maker(source: Source) -> str:
    maker = f"jaxtts {VERSION}, cleaning {_CLEANING_VERSION}"
    return f"{maker}, espeak-ng {espeak.version()}" if source.tokenizer.kind == "espeak" else maker


def _usable_clips(
    source: Source, clips: list[Clip], keys: list[str], cache: ClipCache, skipped: list[Skip]
) -> Iterator[CachedClip]:
    """Cleans the clips that the cache lacks, and adds those that cannot be used to `skipped`.

    A skipped clip is tried each time, so that its reason names the files as they are now. Noisy and
    reverberant clips come last, when it is known what is typical of the corpus.
    """
    maker, longest = _maker(source), source.longest_seconds
    is_for_training = not source.may_be_one_recording  # Noise does no harm to what is only aligned.
    settings = source.sample_rate, source.tokenizer, longest, is_for_training

    def clean(job: tuple[Clip, str, CachedClip | None]) -> CachedClip | Skip:
        clip, key, cached = job
        if cached:
            return cached
        try:
            cleaned, pcm = clean_recording(clip, read_recording(clip, longest), *settings)
        except InputError as error:
            return Skip.of(clip.id, error, clip.audio)
        return CachedClip(clip, key, maker, cleaned, pcm)

    def clean_all(jobs: list[tuple[Clip, str]]) -> Iterator[CachedClip]:
        results = parallel_map(clean, ((clip, key, cache.find(clip, key)) for clip, key in jobs))
        for result in track(results, len(jobs), "Preparing"):
            if isinstance(result, Skip):
                skipped.append(result)
            else:
                yield result

    measured, unclear = [], []
    for item in clean_all(list(zip(clips, keys, strict=True))):
        if is_for_training and (clarity := item.cleaned.clarity):
            measured.append((item.clip, clarity))
            if clarity.fault:
                unclear.append((item.clip, item.key))  # Their waves might not all fit in memory.
                continue
        yield item
    worst = find_unclear_clips(measured)
    skipped += [worst[clip.id] for clip, _ in unclear if clip.id in worst]
    if kept := [(clip, key) for clip, key in unclear if clip.id not in worst]:
        names = some(clip.id for clip, _ in kept)
        _log.warning("Noisy or reverberant, but not far more so than the rest: %s", names)
        yield from clean_all(kept)


def parallel_map(work: Callable[[T], U], jobs: Iterable[T]) -> Iterator[U]:
    """The results in order. Hashing, decoding and resampling release the GIL."""
    pending: collections.deque[concurrent.futures.Future[U]] = collections.deque()
    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) == _CLIPS_IN_FLIGHT:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def check_same_corpus(source: Source, folder: Path) -> None:
    """Refuses to prepare over the data of a corpus with which this one has nothing in common."""
    if (data := find_prepared(folder)) and not any(_matching_clips(source, data)):
        raise InputError(f"{folder} holds the data of another corpus. Choose a new --out.")


def shares_recordings(source: Source, data: PreparedData) -> bool:
    """Two people may read the same prompts under the same names, but not at the same pace."""
    pairs, agreeing = list(_matching_clips(source, data)), []
    for clip, earlier in pairs[:: max(len(pairs) // _CLIPS_TO_COMPARE, 1)]:
        with contextlib.suppress(InputError):
            seconds = read_recording(clip).seconds
            difference = min(abs(seconds - other.source_seconds) for other in earlier)
            agreeing.append(difference < _SAME_LENGTH_SECONDS)
    return sum(agreeing) > len(agreeing) / 4


def find_prepared(folder: Path) -> PreparedData | None:
    with contextlib.suppress(InputError):
        return PreparedData(folder)
    return None


def _matching_clips(
    source: Source, data: PreparedData
) -> Iterator[tuple[Clip, list[PreparedClip]]]:
    """Each clip that has the name or the text of some prepared ones, in whatever folder."""
    by_key = collections.defaultdict(list)
    for earlier in data.clips:
        for key in filter(None, (earlier.id.rpartition("/")[2], earlier.text)):
            by_key[key].append(earlier)
    for clip in (item for item in source.items if isinstance(item, Clip)):
        if matches := by_key.get(clip.text or "") or by_key.get(clip.id.rpartition("/")[2]):
            yield clip, matches
