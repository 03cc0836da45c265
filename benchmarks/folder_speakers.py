"""How often the sound tells whether two folders are one person.

    python benchmarks/folder_speakers.py CORPUS... [--clips 5] [--trials 3]

Each speaker of the corpora gives two sets of clips, and a third as if from another room: filtered,
with 0.3 s of reverberation, and with noise 35 dB down. Pairs of sets become two folders, which are
named as sessions and then with names that tell nothing.
"""

import argparse
import collections
import dataclasses
import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.signal

from jaxtts.audio.files import read_audio
from jaxtts.audio.writing import write_audio
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.speakers import assign_speakers
from jaxtts.errors import InputError

RATE = 16000
NAMES = {"day1 day2": ("day1", "day2"), "xi zu": ("xi", "zu")}


def in_another_room(clips: Sequence[Clip], folder: Path, random: np.random.Generator) -> list[Clip]:
    echo = random.normal(size=4800) * np.exp(-6.9 * np.arange(4800) / 4800)
    echo = np.r_[1, 0.4 * echo / np.linalg.norm(echo)]
    echo = np.convolve(echo, [1, random.uniform(-0.6, 0.6)])
    low_cut = scipy.signal.butter(1, random.uniform(100, 400), "high", fs=RATE)
    moved = []
    for clip in clips:
        wave = scipy.signal.lfilter(*low_cut, read_audio(Path(str(clip.audio)), RATE).wave)
        wave = scipy.signal.fftconvolve(wave, echo)
        wave += random.normal(0, wave.std() * 10 ** (-35 / 20), len(wave))
        path = folder / f"{random.integers(1 << 60)}.wav"
        write_audio(path, (0.5 * wave / np.abs(wave).max()).astype(np.float32), RATE)
        moved.append(dataclasses.replace(clip, audio=path))
    return moved


def verdict(sets: Sequence[Sequence[Clip]], names: Sequence[str]) -> str:
    clips = [
        Clip(f"{name}/{number}", name, clip.audio)
        for name, own in zip(names, sets, strict=True)
        for number, clip in enumerate(own)
    ]
    try:
        found = assign_speakers(clips, "auto", has_corpora=False)
    except InputError:
        return "asks"
    return "one" if len({c.speaker for c in found if isinstance(c, Clip)}) == 1 else "two"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--clips", type=int, default=5)
    parser.add_argument("--trials", type=int, default=3)
    flags, random = parser.parse_args(), np.random.default_rng(0)
    people = collections.defaultdict(list)
    for clip in read_corpora(flags.corpora, None):
        if isinstance(clip, Clip):
            people[clip.speaker].append(clip)
    counts: dict[tuple[str, str], collections.Counter[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(flags.trials):
            halves = [(own[: len(own) // 2], own[len(own) // 2 :]) for own in people.values()]
            sets = [
                [[half[i] for i in random.permutation(len(half))[: flags.clips]] for half in own]
                for own in halves
            ]
            cases = {
                "one person": sets,
                "one, in two rooms": [
                    [a, in_another_room(b, Path(scratch), random)] for a, b in sets
                ],
                "two people": [[a[0], b[1]] for a, b in itertools.combinations(sets, 2)],
            }
            for (case, pairs), (label, names) in itertools.product(cases.items(), NAMES.items()):
                found = counts.setdefault((case, label), collections.Counter())
                found.update(verdict(pair, names) for pair in pairs)
    for (case, label), found in counts.items():
        print(f"{case:18} {label:10}", *(f"{k} {found[k]:3}" for k in ("one", "asks", "two")))


if __name__ == "__main__":
    main()
