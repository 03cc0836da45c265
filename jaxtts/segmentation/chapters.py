"""Writes the clips of long recordings into one corpus, in the layout of LJ Speech."""

import collections
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from jaxtts.audio.files import AudioReader, audio_blocks
from jaxtts.audio.writing import write_audio
from jaxtts.errors import InputError
from jaxtts.io.lock import locked
from jaxtts.io.outputs import claim_folder
from jaxtts.io.records import read_record, write_record
from jaxtts.io.results import Results
from jaxtts.io.spreadsheet import Pipes, csv_row, without_pipes
from jaxtts.io.storage import file_digest, remove
from jaxtts.io.textfile import read_lines
from jaxtts.progress import track

Span = tuple[float, float]

CUTS_FOLDER = "cuts"

_LIST = "metadata.csv"


class Doubt(msgspec.Struct):
    """About a text that Whisper wrote."""

    text: str
    words: list[str]
    weight: float  # About how many of those are wrong.


class Cuts(msgspec.Struct):
    sound: str  # A hash of the recording.
    clips: dict[str, Span]
    settings: str | None = None  # Those that it was transcribed with.
    doubts: list[Doubt] = []


class Chapter:
    """One recording's share of a corpus. It replaces an earlier split, but no one's edits."""

    def __init__(self, audio: Path, corpus: Path, other_inputs: Iterable[Path]) -> None:
        self._audio, self._corpus = audio, corpus
        self.name = chapter_name(audio)
        self.record = corpus / CUTS_FOLDER / f"{self.name}.json"
        self.sound = file_digest(audio)
        claim_folder(corpus, "corpus", [audio, *other_inputs])
        self.earlier()

    def write(self, clips: Sequence[tuple[float, float, str]], notes: Mapping[str, Any]) -> None:
        """The `notes` go in the record of the cuts. They say what was left out."""
        named = {f"{self.name}_{number:04d}": clip for number, clip in enumerate(clips, start=1)}
        cuts = {name: (start, end) for name, (start, end, _) in named.items()}
        next(iter(reader := AudioReader(self._audio)))  # This finds its rate.
        rate = reader.rate
        with locked(self._corpus), Results(self._corpus, "corpus", {}) as results:
            earlier, files = self.earlier().clips, self.files()
            is_recut = cuts != earlier or not files
            if is_recut:
                self._clear(earlier if files else {}, results)
            spans = ((round(start * rate), round(end * rate)) for start, end in cuts.values())
            waves = _slices(audio_blocks(self._audio, rate), spans)
            for name, wave in zip(cuts, track(waves, len(cuts), "Cutting"), strict=True):
                if is_recut or _wav_name(name) in files:  # Or else it was deleted on purpose.
                    with results.writing(_wav_name(name)) as path:
                        write_audio(path, wave, rate)
            rows = {
                name: [csv_row([name, without_pipes(text)], Pipes)]
                for name, (_, _, text) in named.items()
            }
            results.write_rows(_LIST, rows, _clip_id, force=is_recut)
            fields = {"recording": self._audio.name, "sound": self.sound, "clips": cuts}
            write_record(self.record, "cuts", fields | dict(notes))

    def earlier(self) -> Cuts:
        if not self.record.exists():
            return Cuts(self.sound, {})
        cure = f"Rename {self._audio} to add it, or delete that file to replace the clips."
        stored = read_record(self.record, "cuts", cure, Cuts)
        if stored.sound != self.sound:
            raise InputError(f"{self.record} is of another recording with this name. {cure}")
        return stored

    def _clear(self, earlier: Iterable[str], results: Results) -> None:
        """Removes the earlier clips. An edit to one cannot carry over to a clip with other ends."""
        listing, rows = self._corpus / _LIST, collections.defaultdict(list)
        for _, row in read_lines(listing) if listing.exists() else ():
            rows[_clip_id(row)].append(row)
        for name in earlier:
            is_row_untouched = results.has_untouched_rows(_LIST, name, rows[name])
            if not (is_row_untouched and results.is_untouched(_wav_name(name))):
                raise InputError(
                    f"{name} in {self._corpus} seems edited, and would now be cut otherwise. "
                    f"Choose another --out, or delete {self.record} to replace the clips."
                )
        remove(self.record)
        # The rows go first, so that no text ever has the wrong audio.
        no_rows: dict[str, list[str]] = {name: [] for name in rows if self._owns(name)}
        results.write_rows(_LIST, no_rows, _clip_id, force=True)
        for file in self.files():
            remove(self._corpus / file)

    def files(self) -> set[str]:
        paths = (self._corpus / "wavs").glob("*.wav")
        return {_wav_name(path.stem) for path in paths if self._owns(path.stem)}

    def _owns(self, clip: str) -> bool:
        return bool(re.fullmatch(rf"{re.escape(self.name)}_\d{{4,}}", clip))


def chapter_name(audio: Path) -> str:
    return re.sub(r"[^\w-]+|^-", "_", audio.stem)  # A spreadsheet would run `-name`.


def _wav_name(clip: str) -> str:
    return f"wavs/{clip}.wav"


def _clip_id(row: str) -> str:
    """A spreadsheet may have saved the row with quotes, or with another separator."""
    return re.split(r'[|,;\t"]', row.strip('" '))[0].strip()


def _slices(blocks: Iterator[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The spans are in order. What lies before the current one is forgotten."""
    held, first = np.zeros(0, np.float32), 0
    for start, end in spans:
        while first + len(held) < end and (block := next(blocks, None)) is not None:
            spent = min(max(start - first, 0), len(held))
            held, first = np.concatenate([held[spent:], block]), first + spent
        yield held[start - first : end - first]
