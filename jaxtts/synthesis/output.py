"""Reading text aloud into files, a pipe or the speakers."""

import contextlib
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jaxtts.audio.playing import playing
from jaxtts.audio.writing import Write, audio_writer, check_audio_name, raw_writer
from jaxtts.errors import InputError, counted
from jaxtts.io.outputs import claiming_file
from jaxtts.io.paths import as_path
from jaxtts.io.results import Origin, Results, origin_of
from jaxtts.progress import track
from jaxtts.synthesis.frontend import Phrase
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.synthesis.speech import Speech
from jaxtts.synthesis.timing_files import READABLE, timings_suffix, write_timings
from jaxtts.synthesis.timings import Timings
from jaxtts.synthesis.voice import Voice

_log = logging.getLogger(__name__)

_WAV_SAMPLES = 2**31 - 64  # Its header counts bytes in 32 bits.


class Destination(NamedTuple):
    """Where a recording goes. With no `path`, to the speakers or to standard output."""

    path: Path | None
    is_piped: bool = False
    timings: Path | None = None
    cues: str = READABLE
    inputs: Sequence[Path] = ()  # These are never written over.

    @contextlib.contextmanager
    def claimed(self, voice: Voice, options: SynthesisOptions) -> Iterator[None]:
        with contextlib.ExitStack() as claims:
            if self.timings:
                voice.synthesizer_for(options, with_timings=True)
                timings_suffix(self.timings)
                claims.enter_context(
                    claiming_file(self.timings, self.inputs, "--timings", self.path)
                )
            if self.path:
                claims.enter_context(claiming_file(self.path, self.inputs, "--out", self.timings))
            yield


def read_aloud(
    voice: Voice, phrases: Iterable[Phrase], options: SynthesisOptions, destination: Destination
) -> None:
    """Sends one recording on, a phrase at a time."""
    out, rate, total = destination.path, options.sample_rate or voice.sample_rate, 0
    if out:
        check_audio_name(out, rate)
    with destination.claimed(voice, options):
        if out:
            phrases = list(phrases)  # Their warnings then come before the long wait.
            total = len(phrases)
            phrases = track(phrases, total, "Speaking")
        timings, samples = Timings(), 0
        with _writer(destination, rate) as write:
            for done, chunk in enumerate(voice.chunks(phrases, options), start=1):
                samples += len(chunk.wave)
                if out and samples > _WAV_SAMPLES / 200:  # Enough to estimate the whole.
                    _check_room(out, samples * total // min(done, total), rate)
                write(chunk.wave)
                if destination.timings:
                    timings.extend(chunk.timings)
        if destination.timings:
            write_timings(destination.timings, timings, samples / rate, destination.cues)


def _writer(destination: Destination, rate: int) -> contextlib.AbstractContextManager[Write]:
    if destination.path:
        return audio_writer(destination.path, rate)
    if not destination.is_piped:
        return playing(rate)
    if sys.stdout.isatty():
        raise InputError("--out - writes raw samples. Pipe them into a player, or name a file.")
    _log.info("Writing raw audio: %d Hz, mono, signed 16-bit, little-endian.", rate)
    return raw_writer(sys.stdout.buffer)


def _check_room(out: Path, samples: int, sample_rate: int) -> None:
    if out.suffix.lower() == ".wav" and samples > _WAV_SAMPLES:
        hours, most = (count / sample_rate / 3600 for count in (samples, _WAV_SAMPLES))
        raise InputError(
            f"{out} would last about {hours:.1f} hours, and a WAV file holds {most:.1f}. "
            "End the name with .flac."
        )


def speak_lines(
    voice: Voice, lines: Sequence[tuple[int, str]], name: str, options: SynthesisOptions
) -> Iterator[Speech]:
    """Speech for each numbered line of the file called `name`."""
    frontend, mean_hz = voice.synthesizer_for(options)[0].frontend, partial(voice.mean_hz, options)
    by_line = frontend.phrases_by_line(lines, name, options, mean_hz)
    return (voice.speech(phrases, options) for phrases in by_line)


def read_lines_aloud(
    voice: Voice,
    lines: Sequence[tuple[int, str]],
    name: str,
    options: SynthesisOptions,
    out: Path,
    timings: str | None,
    cues: str = READABLE,
) -> None:
    """With `timings`, which is an extension, each recording gets such a file beside it."""
    suffix = None
    if timings:
        voice.synthesizer_for(options, with_timings=True)
        if not timings.removeprefix(".").isalpha():
            raise InputError("With --lines, each line has its own times. Write --timings json.")
        suffix = timings_suffix(out / f"0001.{timings.removeprefix('.')}")
    speeches = speak_lines(voice, lines, name, options)
    origins = line_origins(lines, name, [".wav", *filter(None, [suffix])])
    with Results(out, "speech", origins) as results:
        if older := {path.name for path in out.glob("[0-9]" * 4 + ".wav")} - origins.keys():
            _log.warning("%s also holds %s from an earlier text.", out, counted(len(older), "file"))
        for number, speech in enumerate(track(speeches, len(lines), "Speaking"), start=1):
            with results.writing(f"{number:04d}.wav") as path:
                speech.save(path)
            if suffix:
                with results.writing(f"{number:04d}{suffix}") as path:
                    speech.save_timings(path, cues=cues)


def line_origins(
    lines: Sequence[tuple[int, str]], name: str, suffixes: Sequence[str]
) -> dict[str, Origin]:
    """By the name of each file that the lines give: 0001.wav and so on."""
    return {
        f"{number:04d}{suffix}": origin_of(as_path(name), text)
        for number, (_, text) in enumerate(lines, start=1)
        for suffix in suffixes
    }
