"""`jaxtts check`: cleans each clip as `prepare` does, stores nothing, and lists the problems."""

import sys
from collections.abc import Iterator

import numpy as np

from jaxtts.audio.quality import mean_spectrum, original_rate, peak_db
from jaxtts.audio.recording import Recording
from jaxtts.check.findings import ClipStats, Findings, Problem
from jaxtts.check.outliers import audio_problem, find_outliers, text_problem
from jaxtts.corpus.clips import Clip, Skip, storable
from jaxtts.corpus.textgrid import UNKNOWN_SPEECH
from jaxtts.data.cleaning import (
    CleanedClip,
    clean_recording,
    find_unclear_clips,
    read_recording,
)
from jaxtts.data.front_end import TextFlags, with_front_end
from jaxtts.data.prepare import no_clips_message, parallel_map
from jaxtts.data.source import Source, select_clips
from jaxtts.errors import InputError, some
from jaxtts.progress import track

_LONG_SECONDS = 20.0
_QUIET_DB = -50.0  # Of the peak.

_Result = tuple[ClipStats, list[Problem], np.ndarray]


def check_corpus(source: Source, flags: TextFlags | None = None) -> Findings:
    """A corpus that cannot be read is a finding too, and not an error."""
    try:
        source = with_front_end(source, flags) if flags else source
        clips, _, skipped = select_clips(source)
    except InputError as error:
        skip = Skip.of("", error, source.folders[0] if source.folders else "")
        problem = Problem("refused", None, skip.file or "", skip.line, skip.reason)
        return Findings(problems=[problem], refusal=skip.reason)
    findings = Findings(language=source.tokenizer.language)
    results = parallel_map(lambda clip: _examine(clip, source), clips)
    for result in track(results, len(clips), "Checking"):
        if isinstance(result, Skip):
            skipped.append(result)
            continue
        stats, problems, levels = result
        findings.clips.append(stats)
        findings.problems += problems
        findings.spectra[stats.sample_rate] = findings.spectra.get(stats.sample_rate, 0) + levels
    worst = find_unclear_clips(
        [(stats.clip, stats.clarity) for stats in findings.clips if stats.clarity]
    )
    findings.clips = [stats for stats in findings.clips if stats.clip.id not in worst]
    findings.problems = [problem for problem in findings.problems if problem.id not in worst]
    skipped += worst.values()
    skipped.sort(key=lambda skip: (skip.line is None, skip.file or "", skip.line or 0))
    findings.problems += [Problem("skipped", s.id, s.file or "", s.line, s.reason) for s in skipped]
    findings.problems += find_outliers(findings)
    findings.refusal = None if findings.clips else no_clips_message(skipped)
    return findings


def _examine(clip: Clip, source: Source) -> _Result | Skip:
    try:
        recording = read_recording(clip)
        cleaned, _ = clean_recording(clip, recording, source.sample_rate, source.tokenizer)
    except InputError as error:
        return Skip.of(clip.id, error, clip.audio)
    seconds = cleaned.samples / source.sample_rate
    hz, levels = mean_spectrum(recording.wave, recording.sample_rate)
    rate = original_rate(hz, levels)
    stats = ClipStats(
        clip=clip,
        text=clip.text or storable(" ".join(cleaned.utterance.words)) or None,
        seconds=recording.seconds,
        seconds_kept=seconds,
        sample_rate=recording.sample_rate,
        original_rate=rate or recording.sample_rate,
        sound=cleaned.sound,
        phones=list(map(sys.intern, cleaned.utterance.phones)),
        clarity=cleaned.clarity,
    )
    problems = [*_audio_problems(clip, recording, cleaned), *_text_problems(clip, cleaned)]
    if rate:
        cause = f"is empty above {rate / 2000:.1f} kHz, as if upsampled from {rate} Hz"
        problems.append(audio_problem("upsampled", clip, f"{cause}. The voice will be as dull."))
    if stats.phones and seconds > _LONG_SECONDS:
        cure = "It costs memory in training. `jaxtts split` cuts it into sentences."
        problems.append(audio_problem("long", clip, f"is very long, at {seconds:.0f} s. {cure}"))
    return stats, problems, levels


def _audio_problems(clip: Clip, recording: Recording, cleaned: CleanedClip) -> Iterator[Problem]:
    if (clarity := cleaned.clarity) and clarity.fault:
        cause = clarity.describe()
        yield audio_problem(clarity.fault, clip, f"{cause}. The voice will have some of that.")
    if cleaned.is_clipped:
        yield audio_problem("clipped", clip, "is clipped. The voice may learn the distortion.")
    if cleaned.channels_cancel:
        cause = "has channels that cancel out or add noise"
        yield audio_problem("channels", clip, f"{cause}. Only the one with most speech is used.")
    if (peak := peak_db(recording.wave)) < _QUIET_DB:
        cause = f"is nearly silent, with a peak of {peak:.0f} dBFS"
        yield audio_problem("quiet", clip, f"{cause}. Check that it holds speech.")


def _text_problems(clip: Clip, cleaned: CleanedClip) -> Iterator[Problem]:
    if cleaned.left_out:
        symbols = some(repr(symbol[:40]) for symbol in cleaned.left_out)
        yield text_problem("unknown", clip, f"has no reading for {symbols}. Write what is said.")
    if cleaned.guessed:
        words = some(repr(word[:40]) for word in cleaned.guessed)
        yield text_problem("unknown", clip, f"has words that the lexicon lacks: {words}. Add them.")
    if UNKNOWN_SPEECH in cleaned.utterance.tokens:
        cause = f"has a word without phones ({UNKNOWN_SPEECH!r})"
        yield text_problem("unknown", clip, f"{cause}. Add it to the aligner's dictionary.")
