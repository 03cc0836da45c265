"""Sides that take turns at the same work, and the rows of the table that compares them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from jaxtts.errors import JaxttsError

Turn = Callable[[], float]  # Does the work, and gives the seconds that it took.

JAXTTS = sys.executable, "-m", "jaxtts"


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*columns: str) -> None:
    """Without `columns`, those of `compare`."""
    columns = columns or ("Work", "Ours, s", "Peer, s", "Speed ratio", "Range", "Our first turn, s")
    show(columns)
    show(["---"] * len(columns))


def ratio_cells(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    """The median and the range of how many times faster ours was, round by round."""
    ratios = sorted(peer / own for own, peer in zip(ours, theirs, strict=True))
    return [f"{statistics.median(ratios):.2f}", f"{ratios[0]:.2f} to {ratios[-1]:.2f}"]


def compare(
    work: str, ours: Turn, peers: Sequence[Turn], rounds: int, *, warm_peers: bool = True
) -> None:
    """Shows ours beside the fastest peer. Each side's first turn may compile, and stands apart."""
    first = ours()
    for peer in peers if warm_peers else ():
        peer()
    own, *others = zip(*([side() for side in (ours, *peers)] for _ in range(rounds)), strict=True)
    theirs = min(others, key=statistics.median)
    medians = [f"{statistics.median(times):.4g}" for times in (own, theirs)]
    show([work, *medians, *ratio_cells(own, theirs), f"{first:.3g}"])


def command(*words: object, env: Mapping[str, str] | None = None) -> Turn:
    """A whole process."""

    def turn() -> float:
        began = time.perf_counter()
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=env)
        if done.returncode:
            raise JaxttsError(f"{' '.join(map(str, words))} failed: {done.stderr[-1000:]}")
        return time.perf_counter() - began

    return turn
