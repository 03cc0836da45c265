"""Tells a corpus that was corrected or extended from one that is another corpus altogether."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from jaxtts.corpus.clips import Clip
from jaxtts.data.cleaning import read_recording
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.data.source import Source
from jaxtts.errors import InputError

_CLIPS_TO_HEAR = 12
_SAME_LENGTH_SECONDS = 0.03  # A lossy codec may add this much.


def check_same_corpus(source: Source, folder: Path) -> None:
    """Refuses to prepare over the data of a corpus with which this one has nothing in common."""
    if (data := prepared_in(folder)) and not any(_namesakes(source, data)):
        raise InputError(f"{folder} holds the data of another corpus. Choose a new --out.")


def shares_recordings(source: Source, data: PreparedData) -> bool:
    """Two people may read the same prompts under the same names, but not at the same pace."""
    pairs, agreeing = list(_namesakes(source, data)), []
    for clip, earlier in pairs[:: max(len(pairs) // _CLIPS_TO_HEAR, 1)]:
        with contextlib.suppress(InputError):
            recording = read_recording(clip)
            seconds = len(recording.wave) / recording.sample_rate
            agreeing.append(
                any(abs(seconds - own.source_seconds) < _SAME_LENGTH_SECONDS for own in earlier)
            )
    return sum(agreeing) > len(agreeing) / 4


def prepared_in(folder: Path) -> PreparedData | None:
    with contextlib.suppress(InputError):
        return PreparedData(folder)
    return None


def _namesakes(source: Source, data: PreparedData) -> Iterator[tuple[Clip, list[PreparedClip]]]:
    """Each clip that has the name or the text of some prepared ones, in whatever folder."""
    by_key: dict[str, list[PreparedClip]] = {}
    for earlier in data.clips:
        for key in filter(None, (earlier.id.rpartition("/")[2], earlier.text)):
            by_key.setdefault(key, []).append(earlier)
    for clip in (item for item in source.items if isinstance(item, Clip)):
        if found := by_key.get(clip.text or "") or by_key.get(clip.id.rpartition("/")[2]):
            yield clip, found
