"""Joins a corpus into one recording with no text, adds intrusions, and scores what `split` makes.

python benchmarks/transcribing.py CORPUS OTHER OUT [--minutes 60] [--seed 1] [--fault home]

After every ninth clip comes music or a clip of OTHER's, by turns, at the speaker's loudness.
"""

import json
import math
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import jiwer
import numpy as np
from added_sound import KINDS, RATE, sound
from spoiling import FAULTS, Random, clips_of

from jaxtts.audio.files import read_audio
from jaxtts.audio.level import speech_span
from jaxtts.audio.resampling import resample
from jaxtts.audio.writing import write_audio
from jaxtts.cli import runner
from jaxtts.evaluation.score import plain_words

_CLIPS_BETWEEN = 9
_MUSIC_SECONDS = 8
_SLACK_SECONDS = 0.1

Event = tuple[float, float, str | None]  # An intrusion has no text.


def join(corpus: str, other: str, path: Path, minutes: float, seed: int, fault: str) -> list[Event]:
    clips, others, music = clips_of(corpus), clips_of(other), KINDS[:4]
    if seed:
        clips, others = (random.Random(seed).sample(some, len(some)) for some in (clips, others))
    rate, waves, events, now = read_audio(Path(str(clips[0].audio))).sample_rate, [], [], 0.0
    for number, clip in enumerate(clips, start=1):
        parts = [(own := read_audio(Path(str(clip.audio)), rate).wave, clip.text)]
        turn, place = divmod(number, _CLIPS_BETWEEN)
        if not place:
            added = read_audio(Path(str(others[(turn - 1) % len(others)].audio)), rate).wave
            if turn % 2:
                tune = sound(music[turn // 2 % len(music)], _MUSIC_SECONDS, [], 1000 * seed + turn)
                added = resample(tune.astype(np.float32), RATE, rate)
            parts.append((added * own.std() / added.std(), None))
        for wave, text in parts:
            start, end = speech_span(wave, rate)
            events.append((now + start, now + end, text))
            waves.append(wave)
            now += len(wave) / rate
        if now > 60 * minutes:
            break
    if not path.exists():
        write_audio(path, FAULTS[fault](np.concatenate(waves), rate, Random(seed)), rate)
    return events


def score(events: list[Event], made: Path, language: str) -> None:
    """Words that were left out count as lost, and not as wrong, if they lie between two clips."""
    spans = json.loads((made / "cuts" / "joined.json").read_text("utf-8"))["clips"]
    truth = " ".join(plain_words(text, language) for *_, text in events if text).split()
    written = [plain_words(clip.text or "", language).split() for clip in clips_of(str(made))]
    times = list(spans.values())
    ends = np.cumsum(list(map(len, written)))
    gaps = {
        0,
        ends[-1],
        *(n for n, a, b in zip(ends, times, times[1:], strict=False) if _lost(a, b, events)),
    }
    words = [word for clip in written for word in clip]
    found, wrong = jiwer.process_words(" ".join(truth), " ".join(words)), []
    for chunk in found.alignments[0]:
        said = truth[chunk.ref_start_idx : chunk.ref_end_idx]
        heard = words[chunk.hyp_start_idx : chunk.hyp_end_idx]
        is_at_gap = any(abs(chunk.hyp_start_idx - gap) <= 3 for gap in gaps)
        if chunk.type != "equal" and not (chunk.type == "delete" and is_at_gap):
            wrong.append((said, heard))
    count = sum(max(map(len, pair)) for pair in wrong)
    print("; ".join(f"{' '.join(said)} > {' '.join(heard)}" for said, heard in wrong))
    print(f"Right: {found.hits / len(truth):.1%} of {len(truth)} words.")
    print(f"Wrong: {count / len(words):.1%} of the {len(words)} in the corpus.")
    intrusions = [(start, end) for start, end, text in events if not text]
    kept = [span for span in intrusions if any(_overlaps(span, clip) for clip in times)]
    print(f"Intrusions kept: {len(kept)} of {len(intrusions)}.", *kept)


def _overlaps(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return min(first[1], second[1]) - max(first[0], second[0]) > _SLACK_SECONDS


def _lost(clip: tuple[float, float], later: tuple[float, float], events: list[Event]) -> bool:
    """Whether some of the speaker's own speech lies between two clips."""
    return any(text and _overlaps((a, b), (clip[1], later[0])) for a, b, text in events)


def measure(
    corpus: str,
    other: str,
    out: str,
    *,
    minutes: float | None = None,
    seed: int = 0,
    fault: str = "none",
    language: str = "en-us",
    recognizer: str | None = None,
) -> None:
    """Prints the share of words kept and wrong, the intrusions kept, the time and the memory.

    Args:
        corpus: A folder of one speaker's recordings, with transcripts.
        other: A folder of another's.
        out: The folder for the recording and its corpus.
        minutes: Join only so much.
        seed: Any but 0 shuffles the clips, and gives other music.
        fault: As for spoiling.py. The whole recording has it, intrusions too.
        language: That of the transcripts. `split` is not told.
        recognizer: As for `split`.
    """
    audio, made = Path(out, "joined.m4a"), Path(out, "corpus")
    events, began = join(corpus, other, audio, minutes or math.inf, seed, fault), time.monotonic()
    flags = ["--out", str(made), *(["--recognizer", recognizer] if recognizer else [])]
    subprocess.run([sys.executable, "-m", "jaxtts", "split", str(audio), *flags], check=True)
    share = (time.monotonic() - began) / events[-1][1]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"{events[-1][1] / 60:.1f} minutes took {share:.2f} of their length, and {peak:.2f} GB.")
    score(events, made, language)


if __name__ == "__main__":
    runner.run([measure], "transcribing.py", ["measure", *sys.argv[1:]])
