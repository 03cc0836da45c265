"""Writes the clips of long recordings into one corpus, in the layout of LJ Speech."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from jaxtts.audio.files import Reader, audio_blocks
from jaxtts.audio.writing import write_audio
from jaxtts.errors import InputError
from jaxtts.lock import locked
from jaxtts.outputs import claim_folder
from jaxtts.progress import track
from jaxtts.records import read_record, write_record
from jaxtts.storage import remove, write_text
from jaxtts.textfile import read_lines

Span = tuple[float, float]


class _Cuts(msgspec.Struct):
    sound: str  # A hash of the recording.


class Chapter:
    """One recording's share of a corpus. It replaces what an earlier split of it left."""

    def __init__(self, audio: Path, corpus: Path, other_inputs: Iterable[Path]) -> None:
        self._audio, self._corpus = audio, corpus
        self._name = re.sub(r"[^\w-]+", "_", audio.stem)
        self._record = corpus / "cuts" / f"{self._name}.json"
        with audio.open("rb") as stream:
            self._sound = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        claim_folder(corpus, "corpus", [audio, *other_inputs])
        cure = f"Rename {audio} to add it, or delete that file to replace the clips."
        if self._record.exists() and (
            read_record(self._record, "cuts", cure, _Cuts).sound != self._sound
        ):
            raise InputError(f"{self._record} is of another recording with this name. {cure}")

    def write(
        self, clips: Sequence[tuple[float, float, str]], untold: list[Span], unread: list[str]
    ) -> Path:
        """Returns the file that records the cuts, with the speech and text that were left out."""
        names = [f"{self._name}_{number:04d}" for number in range(1, len(clips) + 1)]
        listing, folder = self._corpus / "metadata.csv", self._corpus / "wavs"
        is_own = re.compile(rf"{re.escape(self._name)}_\d{{4,}}(\||\.wav$)").match
        next(iter(reader := Reader(self._audio)))  # This finds its rate.
        rate = reader.rate
        with locked(self._corpus):
            rows = [row for _, row in read_lines(listing)] if listing.exists() else []
            rows = [row + "\n" for row in rows if not is_own(row)]
            write_text(listing, "".join(rows))  # First, so that no text ever has the wrong audio.
            for path in [path for path in folder.glob("*.wav") if is_own(path.name)]:
                remove(path)
            spans = ((round(start * rate), round(end * rate)) for start, end, _ in clips)
            waves = _slices(audio_blocks(self._audio, rate), spans)
            for name, wave in zip(names, track(waves, len(names), "Cutting"), strict=True):
                write_audio(folder / f"{name}.wav", wave, rate)
            times = {name: clip[:2] for name, clip in zip(names, clips, strict=True)}
            fields = {"recording": self._audio.name, "sound": self._sound, "clips": times}
            left_out = {"speech_without_text": untold, "text_without_speech": unread}
            write_record(self._record, "cuts", fields | left_out)
            for name, (_, _, text) in zip(names, clips, strict=True):
                rows.append(f"{name}|{' '.join(text.replace('|', ' ').split())}\n")
            write_text(listing, "".join(rows))
        return self._record


def _slices(blocks: Iterator[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The spans are in order. What lies before the current one is forgotten."""
    held, first = np.zeros(0, np.float32), 0
    for start, end in spans:
        while first + len(held) < end and (block := next(blocks, None)) is not None:
            spent = min(max(start - first, 0), len(held))
            held, first = np.concatenate([held[spent:], block]), first + spent
        yield held[start - first : end - first]
