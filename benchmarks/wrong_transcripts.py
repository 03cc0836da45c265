"""Spoils some of a corpus's transcripts, and counts how many `align` lists as suspect.

python benchmarks/wrong_transcripts.py CORPUS --out DIR [--share 0.05] [--language L]

The spoiled corpus is left in DIR/corpus, for `jaxtts voice`.
"""

import random
import subprocess
import sys
from pathlib import Path

from jaxtts.cli import runner
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.io.outputs import claim_folder
from jaxtts.io.storage import write_text

FAULTS = {
    "swapped": lambda words, other: other,
    "cut in half": lambda words, other: words[: max(len(words) // 2, 1)],
    "extended by a sentence": lambda words, other: words + other,
    "extended by three words": lambda words, other: words + other[:3],
}


def measure(corpus: str, *, out: str, share: float = 0.05, language: str = "en-us") -> None:
    """Prints how many clips of each kind are listed.

    Args:
        corpus: A folder of one speaker's recordings, with transcripts.
        out: The folder to work in.
        share: How many of the transcripts to spoil.
        language: Such as en-us or de.
    """
    clips = [item for item in read_corpora([Path(corpus)], None) if isinstance(item, Clip)]
    words, draw = {clip.id: (clip.text or "").split() for clip in clips}, random.Random(0)
    bad = draw.sample(list(words), round(share * len(clips)))
    kinds, texts = {name: list(FAULTS)[n % len(FAULTS)] for n, name in enumerate(bad)}, dict(words)
    for name, other in zip(bad, [*bad[1:], *bad[:1]], strict=True):
        texts[name] = FAULTS[kinds[name]](words[name], words[other])
    spoiled, grids = Path(out, "corpus"), Path(out, "textgrids")
    claim_folder(spoiled, "spoiled corpus")
    write_text(spoiled / "metadata.csv", "".join(f"{k}|{' '.join(v)}\n" for k, v in texts.items()))
    for audio in (Path(str(clip.audio)).resolve() for clip in clips):
        if not (spoiled / audio.name).exists():
            (spoiled / audio.name).symlink_to(audio)
    command = ["align", str(spoiled), f"--out={grids}", f"--language={language}"]
    subprocess.run([sys.executable, "-m", "jaxtts", *command], check=True)

    listed = (grids / "suspect.txt").read_text(encoding="utf-8").splitlines()
    for kind in [*FAULTS, "unchanged"]:
        own = [name for name in words if kinds.get(name, "unchanged") == kind]
        print(f"{kind}: {len(set(own) & set(listed))} of {len(own)} listed")


if __name__ == "__main__":
    runner.run([measure], "wrong_transcripts.py", ["measure", *sys.argv[1:]])
