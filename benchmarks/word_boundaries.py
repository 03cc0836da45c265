"""Compares the word boundaries in two folders of TextGrids.

python benchmarks/word_boundaries.py FOUND REFERENCE
"""

import sys
from pathlib import Path

import numpy as np
from boundaries import boundary_errors

from jaxtts.cli.runner import run
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.errors import InputError


def compare(found: str, reference: str) -> None:
    """Scores the clips that both folders hold, and that have as many words in both."""
    references = {path.stem: path for path in Path(reference).rglob("*.TextGrid")}
    clips = [
        boundary_errors(read_textgrid(path).words, read_textgrid(references[path.stem]).words)
        for path in Path(found).rglob("*.TextGrid")
        if path.stem in references
    ]
    errors = np.array([error for clip in clips for error in clip])
    if not len(errors):
        raise InputError(f"{found} and {reference} have no clip in common. Check the paths.")
    print(f"{sum(map(bool, clips))} of {len(clips)} clips, {len(errors)} boundaries")
    print(f"mean {1000 * errors.mean():.1f} ms, {np.mean(errors <= 0.05):.1%} within 50 ms")


if __name__ == "__main__":
    run([compare], "word_boundaries.py", ["compare", *sys.argv[1:]])
