"""Counts the good takes that the studio questions, and the spoiled ones that it lets pass.

python benchmarks/take_checks.py CORPUS [--language en-us] [--first 0] [--clips 200]

The clips are read in order, as in the studio: each is judged by a model that is adapted to the good
ones before it. Then it is spoiled in each way, and judged again.
"""

import collections
import sys
import time
from pathlib import Path

import numpy as np
from spoiling import Random, clipped, clips_of, echoing, noisy

from jaxtts.audio.files import read_audio
from jaxtts.audio.level import speech_span
from jaxtts.audio.recording import Recording
from jaxtts.check.take import Take
from jaxtts.cli import runner
from jaxtts.data.prepared import MARGIN_SECONDS
from jaxtts.studio.coach import Coach
from jaxtts.text.tokenizer import Tokenizer


def without_last_word(sound: Recording, start: float) -> dict[str, np.ndarray]:
    """The recording stops at that word, or the reader does, and the room goes on."""
    wave, rate = sound.wave, sound.sample_rate
    stopped, size = wave[: round(start * rate)], rate // 20
    room = min(np.array_split(wave, len(wave) // size), key=lambda part: part.std() or np.inf)
    fade = np.minimum(np.arange(len(stopped))[::-1] / (0.02 * rate), 1)
    unfinished = np.append(stopped * fade, np.resize(room, rate // 2))
    return {"last word cut off": stopped, "last word not said": unfinished}


def measure(corpus: str, *, language: str = "en-us", first: int = 0, clips: int = 200) -> None:
    """Prints the share that is questioned, and why, for each kind of take.

    Args:
        corpus: A folder of one reader's recordings, with transcripts.
        language: Theirs.
        first: The clip to start at.
        clips: How many to try.
    """
    chosen, random = clips_of(corpus)[first : first + clips], Random(0)
    coach, seconds = Coach(tokenizer := Tokenizer("espeak", language)), []
    found = collections.defaultdict[str, collections.Counter](collections.Counter)
    for number, clip in enumerate(chosen):
        sound, text = read_audio(Path(str(clip.audio))), clip.text or ""
        wave, rate = sound.wave, sound.sample_rate
        fit = coach.reader.fit((good := Take(sound)).passage(text, tokenizer))
        assert fit, clip.id
        last_word = max(speech_span(wave, rate)[0] - MARGIN_SECONDS, 0) + fit.edges[-1, 0] / 100
        waves = {
            "good": wave,
            "wrong sentence": wave,
            "clipped": clipped(wave, rate, random),
            "noise at 10 dB": noisy(wave, rate, random),
            "echo": echoing(wave, rate, random),
        }
        for kind, spoiled in (waves | without_last_word(sound, last_word)).items():
            shown = chosen[number - 1].text if kind == "wrong sentence" else text
            began = time.perf_counter()
            refusal = (take := Take(Recording(spoiled.astype(np.float32), rate))).refusal()
            faults = [refusal] if refusal else coach.judge(take, shown or "")
            seconds.append(time.perf_counter() - began)
            found[kind][faults[0].kind if faults else None] += 1
        if not coach.judge(good, text):
            coach.learn([(good, text)])
    for kind, counts in found.items():
        questioned = len(chosen) - counts.pop(None, 0)
        print(f"{kind}: {questioned} of {len(chosen)} questioned", dict(counts))
    print(f"Seconds for an answer: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    runner.run([measure], "take_checks.py", ["measure", *sys.argv[1:]])
