"""Speaks a long, varied text with the real command, and reports its memory and time.

python benchmarks/long_text.py --words 100000 [--book]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import fire
import race

from jaxtts.pipeline.practice import practice_sentences

_WITH_NUMBERS = (
    "It cost ${0}.{1} on Jan. {2}, 19{1}.",
    "Dr. Li walked {2}.5 km by {3}:{2:02d} p.m.",
    "About {1}% of the {0} replies came from the U.S. Army.",
    "“Call (555) 01{3}-{1}{1},” she said—twice.",
)


def varied_text(words: int, seed: int = 0) -> str:
    """Chapters of paragraphs, with numbers, and with sentences from one word to a hundred."""
    draw, sentences = random.Random(seed), practice_sentences()
    vocabulary = sorted({word.strip(".,?!").lower() for line in sentences for word in line.split()})

    def sentence() -> str:
        kind = draw.random()
        if kind < 0.1:
            ranges = (2, 5000), (10, 99), (1, 28), (1, 9)
            return draw.choice(_WITH_NUMBERS).format(*(draw.randint(*ends) for ends in ranges))
        if kind < 0.4:
            count = min(int(draw.expovariate(1 / 20)) + 1, 100)
            return " ".join(draw.choices(vocabulary, k=count)).capitalize() + "."
        return draw.choice(sentences)

    paragraphs: list[str] = []
    while words > 0:
        paragraph = " ".join(sentence() for _ in range(draw.randint(1, 8)))
        if len(paragraphs) % 40 == 0:
            paragraph = f"Chapter {len(paragraphs) // 40 + 1}"
        paragraphs.append(" ".join(paragraph.split()[:words]))
        words -= len(paragraph.split())
    return "\n\n".join(paragraphs)


def main(words: int = 100_000, voice: str | None = None, book: bool = False) -> None:
    """The audio goes to the temporary folder, and takes about 2 GB for 100,000 words.

    With `book`, pandoc makes the text an EPUB, and that becomes an audiobook with subtitles.
    """
    with tempfile.TemporaryDirectory() as folder:
        text, out = Path(folder, "text.txt"), Path(folder, "speech.wav")
        text.write_text(varied_text(words).replace("Chapter ", "# Chapter "), encoding="utf-8")
        flags = ["--voice", voice] if voice else []
        if book:
            epub, out = text.with_suffix(".epub"), out.with_suffix(".m4b")
            subprocess.run(["pandoc", text, "--metadata=title:A book", "-o", epub], check=True)
            text, flags = epub, [*flags, "--timings", str(out.with_suffix(".srt"))]
        began = time.monotonic()
        process = subprocess.Popen([*race.JAXTTS, "say", "--file", text, "--out", out, *flags])
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0
        with av.open(out) as file:
            seconds, audio = time.monotonic() - began, (file.duration or 0) / av.time_base
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{words:,} words gave {audio / 60:.1f} minutes of audio")
    print(f"Peak memory: {peak / 1e6:.0f} MB")
    print(f"Time: {seconds:.0f} s, and {used.ru_utime + used.ru_stime:.0f} s of CPU")


if __name__ == "__main__":
    fire.Fire(main)
