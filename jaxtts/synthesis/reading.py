"""Reading text aloud into files or a pipe. A fault in the text is found before any is spoken."""

import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxtts.audio.writing import audio_writer, check_audio_name, raw_writer
from jaxtts.errors import InputError, counted
from jaxtts.outputs import claim_file, claim_files
from jaxtts.progress import track
from jaxtts.synthesis.editing import Interval, Word, joined
from jaxtts.synthesis.manner import Manner
from jaxtts.synthesis.timings import kind_of, write_timings
from jaxtts.synthesis.voice import Speech, Voice
from jaxtts.text.marked import Typed

_log = logging.getLogger(__name__)

_WAV_SAMPLES = 2**31 - 64  # Its header counts bytes in 32 bits.


def read_aloud(
    voice: Voice,
    typed: Typed,
    manner: Manner,
    out: Path | None,
    timings: Path | None = None,
    inputs: Sequence[Path] = (),
) -> None:
    """Writes one recording a piece at a time, to standard output if there is no `out`."""
    script, rate = voice._script(typed, manner), voice._rate(manner)
    if timings:
        voice._check_times("--timings")
        kind_of(timings)
        claim_file(timings, inputs, "--timings")
    if out:
        check_audio_name(out, rate)
        claim_file(out, inputs)
        whole = list(script)  # Its warnings then come before the long wait.
        script = track(whole, len(whole), "Speaking")
    elif sys.stdout.isatty():
        raise InputError("--out - writes raw samples. Pipe them into a player, or name a file.")
    else:
        _log.info("Writing raw audio: %d Hz, mono, signed 16-bit, little-endian.", rate)
    words: list[Word] = []
    phones: list[Interval] = []
    samples = 0
    with audio_writer(out, rate) if out else raw_writer(sys.stdout.buffer) as write:
        for done, chunk in enumerate(voice._chunks(script, manner), start=1):
            samples += len(chunk.wave)
            if out and samples > _WAV_SAMPLES / 200:  # Enough to know the pace.
                _check_room(out, samples * len(whole) // min(done, len(whole)), rate)
            write(chunk.wave)
            if timings:
                words += chunk.words
                phones += chunk.phones
    if timings:
        write_timings(timings, joined(words), phones, samples / rate)


def _check_room(out: Path, samples: int, sample_rate: int) -> None:
    if out.suffix.lower() == ".wav" and samples > _WAV_SAMPLES:
        hours, most = (count / sample_rate / 3600 for count in (samples, _WAV_SAMPLES))
        raise InputError(
            f"{out} would last about {hours:.1f} hours, and a WAV file holds {most:.1f}. "
            "End the name with .flac."
        )


def speak_lines(
    voice: Voice, lines: Sequence[tuple[int, str]], name: str, manner: Manner
) -> Iterator[Speech]:
    """Speech for each numbered line of the file called `name`."""
    reader = voice._speaking(manner.speaker)[0]._reader
    scripts = reader.scripts(lines, name, manner, voice._usual_hz(manner))
    return (voice._speech(script, manner) for script in scripts)


def read_lines_aloud(
    voice: Voice,
    lines: Sequence[tuple[int, str]],
    name: str,
    manner: Manner,
    out: Path,
    timings: str | None,
) -> None:
    """With `timings`, which is an extension, each recording gets such a file beside it."""
    suffix = None
    if timings:
        voice._check_times("--timings")
        if not timings.removeprefix(".").isalpha():
            raise InputError("With --lines, each line has its own times. Write --timings json.")
        suffix = kind_of(out / f"0001.{timings.removeprefix('.')}")
    speeches = speak_lines(voice, lines, name, manner)
    stems = [f"{number:04d}" for number in range(1, len(lines) + 1)]
    names = [stem + end for stem in stems for end in (".wav", suffix) if end]
    claim_files(out, "speech", names)
    if older := {path.name for path in out.glob("[0-9]" * 4 + ".wav")} - set(names):
        _log.warning("%s also holds %s from an earlier text.", out, counted(len(older), "file"))
    for stem, speech in zip(stems, track(speeches, len(lines), "Speaking"), strict=True):
        speech.save(out / f"{stem}.wav")
        if suffix:
            speech.save_timings(out / f"{stem}{suffix}")
