"""Changes one word in every other transcript, and compares the confidences that `align` gives.

python benchmarks/word_confidence.py CORPUS --out DIR [--model default]
"""

import csv
import random
import subprocess
import sys
from pathlib import Path

import numpy as np

from jaxtts.cli import runner
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.io.outputs import claim_folder
from jaxtts.io.storage import write_text
from jaxtts.text.tokenizer import Tokenizer


def measure(corpus: str, *, out: str, model: str | None = None, clips: int = 200) -> None:
    """Prints how the wrong words score, and how the words of the unchanged clips do.

    Args:
        corpus: A folder of one English speaker's recordings, with transcripts.
        out: The folder to work in.
        model: An aligner. Without it, `align` chooses.
        clips: How many of the corpus's clips to take.
    """
    taken = [item for item in read_corpora([Path(corpus)], None) if isinstance(item, Clip)][:clips]
    read, draw = Tokenizer(), random.Random(0)
    texts = {clip.id: list(read(clip.text or "").words) for clip in taken}
    known = sorted({word.lower() for words in texts.values() for word in words if word.isalpha()})
    changed = {name: draw.randrange(len(texts[name])) for name in list(texts)[::2]}
    for name, place in changed.items():
        old = texts[name][place].lower()
        alike = [word for word in known if word != old and abs(len(word) - len(old)) <= 1]
        texts[name][place] = draw.choice(alike or known)

    spoiled, grids = Path(out, "corpus"), Path(out, "textgrids")
    claim_folder(spoiled, "spoiled corpus")
    write_text(spoiled / "metadata.csv", "".join(f"{k}|{' '.join(v)}\n" for k, v in texts.items()))
    for audio in (Path(str(clip.audio)).resolve() for clip in taken):
        if not (spoiled / audio.name).exists():
            (spoiled / audio.name).symlink_to(audio)
    command = ["align", str(spoiled), f"--out={grids}", *([f"--model={model}"] if model else [])]
    subprocess.run([sys.executable, "-m", "jaxtts", *command], check=True)

    scores: dict[str, list[float]] = {}
    with (grids / "words.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            scores.setdefault(row["clip"], []).append(float(row["confidence"]))
    wrong = np.array([own[changed[name]] for name, own in scores.items() if name in changed])
    right = np.concatenate([own for name, own in scores.items() if name not in changed])
    for kind, own in ("wrong", wrong), ("right", right):
        print(f"{len(own)} {kind}: median {np.median(own):.2f}, {np.mean(own < 0.5):.1%} under 0.5")
    print(
        f"a wrong word scores below a right one in {np.mean(wrong[:, None] < right):.1%} of pairs"
    )


if __name__ == "__main__":
    runner.run([measure], "word_confidence.py", ["measure", *sys.argv[1:]])
