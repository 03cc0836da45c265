"""`jaxtts check`: cleans each clip as `prepare` does, keeps nothing, and says what it found."""

import sys
from collections.abc import Iterator

import numpy as np

from jaxtts.audio.bandwidth import earlier_rate, mean_spectrum
from jaxtts.audio.files import Recording
from jaxtts.check.findings import Findings, Measured, Problem
from jaxtts.check.outliers import oddities, of_audio, of_text
from jaxtts.corpus.clips import Clip, Skip, storable
from jaxtts.corpus.timed_words import UNKNOWN_SPEECH
from jaxtts.data.cleaning import MARGIN_SECONDS, Cleaned, clean_recording, read_recording
from jaxtts.data.front_end import TextFlags, with_front_end
from jaxtts.data.prepare import nothing_usable, on_all_cores
from jaxtts.data.source import Source, gather
from jaxtts.data.unclear import far_worse
from jaxtts.errors import InputError, some
from jaxtts.progress import track

_LONG_SECONDS = 20.0
_QUIET_DB = -50.0  # Of the peak.

_Result = tuple[Measured, list[Problem], np.ndarray]


def check_corpus(source: Source, flags: TextFlags | None = None) -> Findings:
    """A corpus that cannot be read is a finding too, and not an error."""
    findings = Findings()
    try:
        source = with_front_end(source, flags) if flags else source
        clips, _, skipped = gather(source)
    except InputError as error:
        skip = Skip.of("", error, source.folders[0] if source.folders else "")
        problem = Problem("refused", None, skip.file or "", skip.line, skip.reason)
        return Findings(problems=[problem], refusal=skip.reason)
    results = on_all_cores(lambda clip: _examine(clip, source), clips)
    for result in track(results, len(clips), "Checking"):
        if isinstance(result, Skip):
            skipped.append(result)
            continue
        found, problems, levels = result
        findings.clips.append(found)
        findings.problems += problems
        findings.spectra[found.sample_rate] = findings.spectra.get(found.sample_rate, 0) + levels
    worst = far_worse([(found.clip, found.clarity) for found in findings.clips if found.clarity])
    findings.clips = [found for found in findings.clips if found.clip.id not in worst]
    findings.problems = [problem for problem in findings.problems if problem.id not in worst]
    skipped += worst.values()
    skipped.sort(key=lambda skip: (skip.line is None, skip.file or "", skip.line or 0))
    findings.problems += [Problem("skipped", s.id, s.file or "", s.line, s.reason) for s in skipped]
    findings.problems += oddities(findings)
    findings.refusal = None if findings.clips else nothing_usable(skipped)
    return findings


def _examine(clip: Clip, source: Source) -> _Result | Skip:
    try:
        recording = read_recording(clip)
        cleaned, _ = clean_recording(clip, recording, source.sample_rate, source.tokenizer)
    except InputError as error:
        return Skip.of(clip.id, error, clip.audio)
    seconds = cleaned.samples / source.sample_rate
    found = Measured(
        clip=clip,
        text=clip.text or storable(" ".join(cleaned.utterance.words)) or None,
        seconds=recording.seconds,
        speech_seconds=max(seconds - 2 * MARGIN_SECONDS, seconds / 2),
        sample_rate=recording.sample_rate,
        sound=cleaned.sound,
        phones=list(map(sys.intern, cleaned.utterance.phones)),
        clarity=cleaned.clarity,
    )
    hz, levels = mean_spectrum(recording.wave, recording.sample_rate)
    problems = [*_of_sound(clip, recording, cleaned), *_of_words(clip, cleaned)]
    if rate := earlier_rate(hz, levels):
        cause = f"is empty above {rate / 2000:.1f} kHz, as if upsampled from {rate} Hz"
        problems.append(of_audio("upsampled", clip, f"{cause}. The voice will be as dull."))
    if found.phones and seconds > _LONG_SECONDS:
        cure = "It costs memory in training. `jaxtts split` cuts it into sentences."
        problems.append(of_audio("long", clip, f"is very long, at {seconds:.0f} s. {cure}"))
    return found, problems, levels


def _of_sound(clip: Clip, recording: Recording, cleaned: Cleaned) -> Iterator[Problem]:
    if (found := cleaned.clarity) and found.fault:
        yield of_audio(found.fault, clip, f"{found.describe()}. The voice will sound so too.")
    if cleaned.is_clipped:
        yield of_audio("clipped", clip, "is clipped. The voice may learn the distortion.")
    if cleaned.channels_cancel:
        cause = "has channels that cancel out or add noise"
        yield of_audio("channels", clip, f"{cause}. Only the one with most speech is used.")
    peak = np.ptp(np.percentile(recording.wave, [0.05, 99.95])) / 2  # A click is passed over.
    if (peak_db := 20 * np.log10(peak + 1e-12)) < _QUIET_DB:
        cause = f"is nearly silent, with a peak of {peak_db:.0f} dBFS"
        yield of_audio("quiet", clip, f"{cause}. Check that it holds speech.")


def _of_words(clip: Clip, cleaned: Cleaned) -> Iterator[Problem]:
    if cleaned.left_out:
        symbols = some(repr(symbol[:40]) for symbol in cleaned.left_out)
        yield of_text("unknown", clip, f"has no reading for {symbols}. Write what is said.")
    if cleaned.guessed:
        words = some(repr(word[:40]) for word in cleaned.guessed)
        yield of_text("unknown", clip, f"has words that the lexicon lacks: {words}. Add them.")
    if UNKNOWN_SPEECH in cleaned.utterance.tokens:
        cause = f"has a word without phones ({UNKNOWN_SPEECH!r})"
        yield of_text("unknown", clip, f"{cause}. Add it to the aligner's dictionary.")
