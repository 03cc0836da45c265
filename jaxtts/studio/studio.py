"""What the page can ask for, with no HTTP in it."""

import concurrent.futures
import contextlib
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxtts.audio.files import AudioReader, read_audio
from jaxtts.audio.recording import Recording
from jaxtts.check.take import Fault, Take
from jaxtts.check.verdict import wanted_minutes
from jaxtts.errors import InputError
from jaxtts.io.paths import absolute
from jaxtts.io.records import read_record
from jaxtts.io.spreadsheet import without_pipes
from jaxtts.io.storage import digest
from jaxtts.segmentation.chapters import CUTS_FOLDER, Cuts, Doubt
from jaxtts.studio.coach import TAKES_TO_LEARN_FROM, Coach
from jaxtts.studio.listing import Row
from jaxtts.studio.notes import Notes, TakeNote
from jaxtts.studio.prompts import Sounds, prompt_key
from jaxtts.studio.takes import Takes
from jaxtts.studio.training import Training
from jaxtts.text.tokenizer import Tokenizer

_LONGEST_UPLOAD = 60.0  # Seconds.
_FAULT_WEIGHT = 100.0  # A take with a fault comes before any of Whisper's doubts.


class Studio:
    """Its methods are called by one thread, one at a time."""

    def __init__(
        self,
        corpus: Path,
        notes: Notes,
        takes: Takes,
        prompts: Sequence[str],
        tokenizer: Tokenizer,
        training: Training,
    ) -> None:
        self._corpus, self._notes, self._prompts = corpus, notes, prompts
        self.takes, self.training, self._language = takes, training, tokenizer.language
        self.identity = digest(str(absolute(corpus)))
        self._tokenize = functools.cache(tokenizer.__call__)
        self._sounds, self._coach = Sounds(map(self._tokenize, prompts)), Coach(tokenizer)
        self._learning = concurrent.futures.ThreadPoolExecutor(1)
        self._doubts = _whispers_doubts(corpus)
        good = [row for name, row in takes.rows().items() if not self._doubt(name, row)[0]]
        self._learning.submit(self._learn_from, good[-TAKES_TO_LEARN_FROM:])

    def state(self) -> dict[str, Any]:
        rows, by_prompt = self.takes.rows(), self.takes.by_prompt()
        takes = [self._described(name, row) for name, row in rows.items()]
        missing = self._sounds.missing(self._tokenize(row.text) for row in rows.values())
        return {
            "corpus": self.identity,
            "name": absolute(self._corpus).name,
            "language": self._language,
            "is_new": not self._notes.takes,
            "prompts": [{"text": p, "take": by_prompt.get(prompt_key(p))} for p in self._prompts],
            "takes": sorted(takes, key=lambda take: take["doubt"])[::-1],  # Then the newest.
            "bin": [{"id": k, "text": v.text} for k, v in reversed(self._notes.bin.items())],
            "minutes": sum(take["seconds"] for take in takes) / 60,
            "goal": wanted_minutes(self._language),
            "missing": [{"sound": sound, "word": word} for sound, word in missing.items()],
        }

    def try_room(self, wav: bytes) -> list[str]:
        take = Take(_decoded(wav))
        refusal = take.refusal()
        return _advice([refusal] if refusal else take.room_faults())

    def add(self, wav: bytes, text: str, upload: str) -> tuple[str | None, list[str]]:
        """The take's id and the advice. One that is of no use is not saved, and replaces none.

        After any error, the page keeps the take and sends it again.
        """
        if name := self.takes.uploaded_as(upload):
            if name in self._notes.bin:
                self.takes.restore(name)
            return name, self.takes.note(name).advice
        try:
            text, take = self._checked(text), Take(recording := _decoded(wav))
        except InputError as error:
            return None, [str(error)]
        if refusal := take.refusal():
            return None, _advice([refusal])
        advice = _advice(self._coach.judge(take, text))
        name = self.takes.add(recording, text, TakeNote(upload, text, take.seconds, advice))
        if not advice:
            self._learning.submit(self._coach.learn, [(take, text)])
        return name, advice

    def correct(self, name: str, text: str) -> None:
        text, take = self._checked(text), Take(read_audio(self.takes.audio(name)))
        self.takes.correct(name, text, _advice(self._coach.judge(take, text)))

    def hear(self, name: str) -> bytes:
        return read_audio(self.takes.audio(name)).wav_bytes()

    def _checked(self, text: str) -> str:
        text = without_pipes(re.sub(r"[\x00-\x1f]", " ", text))
        if not self._tokenize(text).phones:
            raise InputError("That text has nothing to say. Write the words that were spoken.")
        return text

    def _described(self, name: str, row: Row) -> dict[str, Any]:
        doubt, advice = self._doubt(name, row)
        if not (seconds := row.audio and (self.takes.note(name).seconds or _seconds(row.audio))):
            doubt, advice = _FAULT_WEIGHT, ["Its recording is missing or damaged. Delete it."]
        return {
            "id": name,
            "text": row.text,
            "seconds": seconds or 0,
            "doubt": doubt,
            "advice": advice,
        }

    def _doubt(self, name: str, row: Row) -> tuple[float, list[str]]:
        note, doubt = self.takes.note(name), self._doubts.get(prompt_key(row.text))
        if note.is_approved or not (note.advice or doubt):
            return 0, []
        if note.advice or not doubt:
            return _FAULT_WEIGHT, note.advice
        return doubt.weight, [f"Check these words: {', '.join(doubt.words)}."]

    def _learn_from(self, rows: Sequence[Row]) -> None:
        examples = []
        for row in rows:
            with contextlib.suppress(InputError):
                examples += [(Take(read_audio(row.audio)), row.text)] if row.audio else []
        self._coach.learn(examples)


def _decoded(wav: bytes) -> Recording:
    recording = AudioReader(Path("The take"), 0, _LONGEST_UPLOAD, False, wav or b" ").recording()
    if recording.seconds < 0.1:
        raise InputError("The take is empty. Record it again.")
    return recording


def _advice(faults: Sequence[Fault]) -> list[str]:
    return [fault.advice for fault in faults]


@functools.cache
def _seconds(audio: Path) -> float:
    with contextlib.suppress(InputError):
        return read_audio(audio).seconds
    return 0.0


def _whispers_doubts(corpus: Path) -> dict[str, Doubt]:
    """By their text, so that one which was corrected is no longer doubted."""
    paths = sorted((corpus / CUTS_FOLDER).glob("*.json"))
    records = (read_record(path, "cuts", "Delete it.", Cuts) for path in paths)
    return {prompt_key(doubt.text): doubt for record in records for doubt in record.doubts}
