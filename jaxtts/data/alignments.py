"""The annotation that gives each token of prepared data its time."""

import collections
import dataclasses
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec
import numpy as np

from jaxtts.audio.spec import AudioSpec
from jaxtts.data.prepared import (
    PreparedClip,
    PreparedData,
    StoredUtterance,
    numbers_in,
    utterance_from_json,
    utterance_to_json,
)
from jaxtts.errors import InputError
from jaxtts.io.records import Name, blamed, read_record, write_record
from jaxtts.io.storage import digest
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import Alignment, is_pause

FROM_TEXTGRIDS = "textgrids"
_SLACK_SECONDS = 0.1


class _Row(StoredUtterance):
    ends: str


class _Stored(msgspec.Struct):
    data: str
    model: str
    clips: dict[Name, _Row]


@dataclasses.dataclass(frozen=True)
class Alignments:
    """Alignments by clip id, in the time of the trimmed clips."""

    clips: Mapping[str, Alignment]
    data: str  # The identity of the prepared data.
    model: str  # The identity of the aligner, or `FROM_TEXTGRIDS`.

    @property
    def identity(self) -> str:
        return digest(self.data, self._rows())

    def _rows(self) -> dict[str, dict[str, object]]:
        return {
            name: {
                **utterance_to_json(own.utterance),
                "ends": " ".join(f"{end:.5f}" for end in own.ends),
            }
            for name, own in self.clips.items()
        }

    def save(self, folder: Path) -> None:
        fields = {"data": self.data, "model": self.model, "clips": self._rows()}
        write_record(_path(folder), "annotation", fields)

    @classmethod
    def load(cls, data: PreparedData) -> "Alignments":
        path = _path(data.folder)
        cure = f"Align the data with `jaxtts align {shlex.quote(str(data.folder))} --out DIR`."
        stored = read_record(path, "annotation", cure, _Stored)
        if stored.data != data.identity:
            raise InputError(f"{path} was made for other data. {cure}")
        clips, seconds = {}, {clip.id: data.seconds(clip) for clip in data.clips}
        for name, row in stored.clips.items():
            with blamed(path, cure, f"clips.{name}"):
                utterance, ends = utterance_from_json(row), numbers_in(row, "ends", float)
                edges = np.array([0, *ends, seconds.get(name, np.inf)])
                if not 0 < len(ends) == len(utterance.tokens) or not all(
                    np.diff(edges) > -_SLACK_SECONDS
                ):
                    raise ValueError("`ends` must time each of the `tokens`, in order, in the clip")
                clips[name] = Alignment(utterance, ends)
        return cls(clips, stored.data, stored.model)

    @classmethod
    def find(cls, data: PreparedData) -> "Alignments | None":
        """The data's alignments, if it has sound ones."""
        try:
            return cls.load(data)
        except InputError:
            return None


def timed_tokens(alignment: Alignment, symbols: Symbols) -> tuple[np.ndarray, np.ndarray]:
    """Token ids and their ends in seconds. A token with no stand-in gives its time to the next."""
    ids = [symbols.id_of(token) for token in alignment.utterance.tokens]
    kept = [place for place, found in enumerate(ids) if found is not None]
    return np.array([ids[place] for place in kept], np.int32), np.array(alignment.ends)[kept]


def frame_durations(ends: np.ndarray, frames: int, spec: AudioSpec) -> np.ndarray:
    """Durations in frames that add up to `frames`, from the tokens' ends in seconds."""
    edges = np.minimum(spec.seconds_to_frames(ends[:-1]), frames)
    return np.diff(edges, prepend=0, append=frames).astype(np.float32)


def frame_labeller(
    alignments: Alignments, spec: AudioSpec, classes: int
) -> Callable[[PreparedClip, int], np.ndarray]:
    """Numbers each frame's sound: 1 for a pause, then the phones, the commonest first.

    A clip with no alignment, and a phone beyond the `classes`, get 0.
    """
    phones = (phone for own in alignments.clips.values() for phone in own.utterance.phones)
    commonest = collections.Counter(phones).most_common(classes - 2)
    numbers = {phone: number for number, (phone, _) in enumerate(commonest, start=2)}

    def labels(clip: PreparedClip, frames: int) -> np.ndarray:
        if (own := alignments.clips.get(clip.id)) is None:
            return np.zeros(frames, np.int32)
        by_token = [numbers.get(token, is_pause(token)) for token in own.utterance.tokens]
        places = np.searchsorted(own.ends[:-1], spec.frame_times(frames), "right")
        return np.array(by_token, np.int32)[places]

    return labels


def _path(folder: Path) -> Path:
    return folder / "annotations" / "alignment.json"
