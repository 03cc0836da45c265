"""Reading text aloud into files. All the text is checked before any of it is spoken."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxtts.audio.files import audio_writer
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.progress import track
from jaxtts.storage import claim_files
from jaxtts.synthesis.script import Piece, script_of
from jaxtts.synthesis.voice import Speech, Voice
from jaxtts.text.tokenizer import Notes

_log = logging.getLogger(__name__)

_WAV_SAMPLES = 2**31 - 64  # Its header counts bytes in 32 bits.


def read_aloud(voice: Voice, text: str, name: str, out: Path, seed: int, speed: float) -> None:
    """Writes one recording a piece at a time, and holds only that piece's audio in memory."""
    notes = Notes()
    script = voice._script(text, notes, name)
    notes.report()
    waves = track(voice._waves(script, seed, speed), len(script), "Speaking")
    tokens, spoken, samples = sum(len(piece.tokens) for piece in script), 0, 0
    with audio_writer(out, voice.sample_rate) as write:
        for (wave, _), piece in zip(waves, script, strict=True):
            spoken, samples = spoken + len(piece.tokens), samples + len(wave)
            if samples > _WAV_SAMPLES / 200:  # Enough to know the pace, and not wait for the end.
                _check_room(out, samples * tokens // spoken, voice.sample_rate)
            write(wave)


def _check_room(out: Path, samples: int, sample_rate: int) -> None:
    if out.suffix.lower() == ".wav" and samples > _WAV_SAMPLES:
        hours, most = (count / sample_rate / 3600 for count in (samples, _WAV_SAMPLES))
        raise InputError(
            f"{out} would last about {hours:.1f} hours, and a WAV file holds {most:.1f}. "
            "End the name with .flac."
        )


def speak_lines(
    voice: Voice, lines: Sequence[tuple[int, str]], name: str, seed: int = 0, speed: float = 1.0
) -> Iterator[Speech]:
    """Speech for each numbered line of the file called `name`."""
    scripts = scripts_of(voice._parts.acoustic, lines, name)
    return (voice._speech(script, seed, speed) for script in scripts)


def scripts_of(model: Bundle, lines: Sequence[tuple[int, str]], name: str) -> list[list[Piece]]:
    if not lines:
        raise InputError(f"{name} is empty. Write one sentence on each line.")
    notes = Notes()
    scripts = [script_of(line, model, notes, f"{name}, line {number},") for number, line in lines]
    notes.report()
    return scripts


def write_lines(speeches: Iterator[Speech], count: int, out: Path) -> None:
    names = [f"{number:04d}.wav" for number in range(1, count + 1)]
    claim_files(out, "speech", names)
    if older := [path for path in out.glob("[0-9]" * 4 + ".wav") if path.name not in names]:
        _log.warning("%s also holds %d recordings from an earlier text.", out, len(older))
    for name, speech in zip(names, track(speeches, count, "Speaking"), strict=True):
        speech.save(out / name)
