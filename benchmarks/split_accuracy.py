"""Joins a corpus's clips into one recording, and counts the cuts of `split` that fall in pauses.

python benchmarks/split_accuracy.py CORPUS [--clips 200] [--untold 1] [--unread 0] [--language L]

A clip's speech is where its level says, which owes nothing to the aligner. A cut is right if it is
in the pause before or after the speech of the clip whose text it starts or ends.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jaxtts.audio.files import read_audio
from jaxtts.audio.level import speech_span
from jaxtts.audio.writing import audio_writer
from jaxtts.cli import runner
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora

RATE = 22050


def join(clips: list[Clip], path: Path) -> np.ndarray:
    """Returns each clip's start and end of speech. No silence is added."""
    spans, now = [], 0.0
    with audio_writer(path, RATE) as write:
        for clip in clips:
            wave = read_audio(Path(str(clip.audio)), RATE).wave
            spans.append(now + np.array(speech_span(wave, RATE)))
            now += len(wave) / RATE
            write(wave)
    return np.array(spans)


def letters(text: str | None) -> str:
    return "".join(filter(str.isalnum, text or ""))


def measure(
    corpus: str, *, clips: int = 200, untold: int = 1, unread: int = 0, language: str = "en-us"
) -> None:
    """Prints the share of right cuts.

    Args:
        corpus: A folder of recordings with transcripts.
        clips: How many to join.
        untold: How many of them are missing from the text.
        unread: How many lines of the text are missing from the recording.
        language: Such as en-us or de.
    """
    chosen = [item for item in read_corpora([Path(corpus)], None) if isinstance(item, Clip)][:clips]
    lacking = np.random.RandomState(0).permutation(len(chosen))[: untold + unread].tolist()
    told = [clip for n, clip in enumerate(chosen) if n not in lacking[:untold]]
    read = [clip for n, clip in enumerate(chosen) if n not in lacking[untold:]]
    with tempfile.TemporaryDirectory() as scratch:
        audio, text, out = (Path(scratch, name) for name in ("all.flac", "all.txt", "corpus"))
        spans = join(read, audio)
        text.write_text("\n".join(clip.text or "" for clip in told), encoding="utf-8")
        words, began = [audio, text, f"--out={out}", f"--language={language}"], time.monotonic()
        subprocess.run([sys.executable, "-m", "jaxtts", "split", *map(str, words)], check=True)
        seconds = time.monotonic() - began
        times = json.loads((out / "cuts" / "all.json").read_bytes())["clips"].values()
        rows = (out / "metadata.csv").read_text(encoding="utf-8").splitlines()

    whole, place = "".join(letters(clip.text) for clip in told), 0
    cuts: dict[tuple[str, int], float] = {}
    for row, (start, end) in zip(rows, times, strict=True):  # Each cut, by its place in the text.
        own = letters(row.partition("|")[2])
        place = whole.index(own, place) + len(own)
        cuts |= {("start", place - len(own)): start, ("end", place): end}
    pauses = np.concatenate([[0], spans.ravel(), [np.inf]]).reshape(-1, 2)
    place, verdicts = 0, []
    for clip in told:
        edges = ("start", place), ("end", place := place + len(letters(clip.text)))
        for side, edge in enumerate(edges if clip in read else ()):
            low, high = pauses[read.index(clip) + side]
            verdicts.append(low <= cuts.get(edge, -1) <= high)
            if not verdicts[-1]:
                print(f"{clip.id}: {edge[0]} at {cuts.get(edge)}, not {low:.2f} to {high:.2f}")
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{sum(verdicts)} of {len(verdicts)} cuts ({np.mean(verdicts):.1%}) are in their pause.")
    print(f"{spans[-1, 1] / 60:.1f} minutes of audio took {seconds:.0f} s and {memory:.0f} MB.")


if __name__ == "__main__":
    runner.run([measure], "split_accuracy.py", ["measure", *sys.argv[1:]])
