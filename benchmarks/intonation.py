"""Measures how a voice ends questions, beside the same words with a full stop.

python benchmarks/intonation.py [VOICE] [--speaker NAME]

Praat finds the pitch. It needs the extra `evaluate`, and the packages of `judges.txt`.
"""

import sys
from pathlib import Path

import numpy as np
import parselmouth

from jaxtts import Speech, load_voice
from jaxtts.cli.runner import run
from jaxtts.evaluation.judges import DistillMos
from jaxtts.io.textfile import read_lines

QUESTIONS = Path(__file__).parent / "sentences_questions.txt"
YES_OR_NO = 60  # The file's first lines. The rest are wh-questions.
END_FRAMES = 8  # Of 10 ms: the last that are voiced.
LEAST_RISE = 3.0  # Semitones.


def end_and_median(speech: Speech) -> tuple[float, float]:
    """In semitones."""
    sound = parselmouth.Sound(speech.wave.astype(float), speech.sample_rate)
    hz = sound.to_pitch(time_step=0.01).selected_array["frequency"]
    semitones = 12 * np.log2(hz[hz > 0])
    return np.median(semitones[-END_FRAMES:]), np.median(semitones)


def measure(voice: str | None = None, *, speaker: str | None = None) -> None:
    """Prints the share that rise, the mean rise, and what the rise costs in Distill-MOS."""
    loaded, judge = load_voice(voice), DistillMos()
    lines = [line for _, line in read_lines(QUESTIONS)]
    print("| Questions | Rise | Semitones | Distill-MOS, less that with a full stop |")
    for name, texts in ("Yes or no", lines[:YES_OR_NO]), ("Wh", lines[YES_OR_NO:]):
        rows = []
        for text in texts:
            asked, stated = (loaded.say(text[:-1] + mark, speaker=speaker) for mark in "?.")
            (end, median), (stated_end, _) = end_and_median(asked), end_and_median(stated)
            scores = [judge(speech.wave, speech.sample_rate) for speech in (asked, stated)]
            rises = end - stated_end >= LEAST_RISE and end > median
            rows.append((rises, end - stated_end, scores[0] - scores[1]))
        share, rise, change = np.mean(rows, axis=0)
        print(f"| {name} | {share:.0%} of {len(texts)} | {rise:+.1f} | {change:+.3f} |")


if __name__ == "__main__":
    run([measure], "intonation.py", ["measure", *sys.argv[1:]])
