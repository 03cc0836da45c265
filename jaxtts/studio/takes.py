"""The takes in a corpus. Wherever a change is cut short, none is lost or has another's text.

The list alone says which takes are in the corpus, and is replaced in one step. Any other take is in
the bin. So each change is a note that a take may be in the bin, then a new list, and then
`_settle`, which moves the files to where the list says.
"""

import contextlib
import io
import os
import re
import uuid
from pathlib import Path

import soundfile

from jaxtts.audio.recording import Recording
from jaxtts.errors import InputError
from jaxtts.io.storage import move, remove, replacing
from jaxtts.studio.listing import Listing
from jaxtts.studio.notes import FOLDER, Binned, Notes, TakeNote
from jaxtts.studio.prompts import prompt_key


class Takes:
    def __init__(self, corpus: Path, notes: Notes, encoding: str) -> None:
        self._corpus, self._notes, self._bin = corpus, notes, corpus / FOLDER / "bin"
        self._listing = Listing(corpus, encoding, corpus / FOLDER)
        self.rows = self._listing.rows
        self._settle()

    def note(self, name: str) -> TakeNote:
        return self._notes.takes.get(name, TakeNote())

    def by_prompt(self) -> dict[str, str]:
        """The takes' ids, by the `prompt_key` of what they were read from."""
        rows = self.rows().items()
        return {prompt_key(self.note(name).prompt or row.text): name for name, row in rows}

    def uploaded_as(self, upload: str) -> str | None:
        return next((name for name, n in self._notes.takes.items() if n.upload == upload), None)

    def audio(self, name: str) -> Path:
        binned, row = self._notes.bin.get(name), self.rows().get(name)
        if path := self._bin / binned.file if binned else row and row.audio:
            return path
        raise _gone(name)

    def add(self, recording: Recording, text: str, note: TakeNote) -> str:
        """It replaces any take of the same prompt."""
        name, file = self._new_name(), uuid.uuid4().hex
        _write_wav(self._bin / file, recording)
        line, place = self._listing.line(name, text), len(self.rows())
        self._notes.takes[name] = note
        self._notes.bin[name] = Binned(text, line, place, f"wavs/{name}.wav", file)
        self.restore(name)
        return name

    def restore(self, name: str) -> None:
        if name in self.rows():
            return
        if not (binned := self._notes.bin.get(name)):
            raise _gone(name)
        if binned.home and (self._corpus / binned.home).exists():
            raise InputError(f"There is a new {binned.home}. Move it away to restore this take.")
        lines = list(self._lines().items())
        lines.insert(binned.place, (name, binned.line))
        rival = self.by_prompt().get(prompt_key((note := self.note(name)).prompt or ""))
        self._relist(dict(lines), rival if note.upload else None)  # Only a studio's take has one.

    def delete(self, name: str) -> None:
        if name not in self.rows():
            raise _gone(name)
        self._relist(self._lines(), name)

    def correct(self, name: str, text: str, advice: list[str]) -> None:
        if not (row := self.rows().get(name)):
            raise _gone(name)
        self._listing.write(self._lines() | {name: self._listing.line(name, text)})
        note = self._notes.takes.setdefault(name, TakeNote())
        note.advice, note.is_approved = advice, not advice
        note.prompt = note.prompt or row.text
        self._notes.save(self._corpus)

    def approve(self, name: str) -> None:
        if name not in self.rows():
            raise _gone(name)
        self._notes.takes.setdefault(name, TakeNote()).is_approved = True
        self._notes.save(self._corpus)

    def empty_bin(self) -> None:
        self._settle()
        remove(self._bin)
        for name in self._notes.bin:  # Its id stays taken, since a voice may have learned from it.
            self._notes.takes[name] = TakeNote(self.note(name).upload)
        self._notes.bin.clear()
        self._notes.save(self._corpus)

    def _lines(self) -> dict[str, str]:
        return {name: row.line for name, row in self.rows().items()}

    def _relist(self, lines: dict[str, str], dropped: str | None) -> None:
        if dropped:
            row, place = self.rows()[dropped], list(self.rows()).index(dropped)
            home = os.path.relpath(row.audio, self._corpus) if row.audio else ".."
            inside = None if home.startswith("..") else Path(home).as_posix()  # Or else it stays.
            self._notes.bin[dropped] = Binned(row.text, row.line, place, inside, uuid.uuid4().hex)
            del lines[dropped]
        try:
            self._notes.save(self._corpus)
            self._listing.write(lines)
        finally:
            self._settle()

    def _settle(self) -> None:
        listed = set(self.rows())
        for name, binned in self._notes.bin.items():
            if binned.home:
                places = self._bin / binned.file, self._corpus / binned.home
                source, target = places if name in listed else places[::-1]
                if source.exists() and not target.exists():
                    move(source, target)
                    self._listing.forget()
        if restored := listed & self._notes.bin.keys():
            self._notes.bin = {k: v for k, v in self._notes.bin.items() if k not in restored}
            with contextlib.suppress(OSError):  # The next start would come to the same.
                self._notes.save(self._corpus)

    def _new_name(self) -> str:
        files = (path.stem for path in (self._corpus / "wavs").glob("take_*"))
        names = " ".join([*self.rows(), *self._notes.takes, *files])
        last = max(map(int, re.findall(r"\btake_(\d{4,9})\b", names)), default=0)
        return f"take_{last + 1:04d}"


def _gone(name: str) -> InputError:
    return InputError(f"The take {name[:40]} is not in the corpus. Reload the page.")


def _write_wav(path: Path, recording: Recording) -> None:
    """With 24 bits, which hold all that a microphone gives. It is on the disk when this returns."""
    wave = recording.wave.clip(-1, 1)
    soundfile.write(wav := io.BytesIO(), wave, recording.sample_rate, "PCM_24", format="WAV")
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(wav.getvalue())
        file.flush()
        os.fsync(file.fileno())
