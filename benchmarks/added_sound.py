"""Adds music or speech to recordings, and counts those that `align` gets right, refuses or misses.

python benchmarks/added_sound.py CORPUS OTHER [--cases 36] [--seconds 20] [--joined 1] [--model M]

A recording is right if each word starts and ends within 100 ms of where it does without the sound.
"""

import itertools
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

from jaxtts.alignment.align import force_align
from jaxtts.audio.files import read_audio
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.cli import runner
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.errors import InputError

RATE = 16000
KINDS = "chords", "melody", "drums", "singing", "same speaker", "other speaker"
PLACES = "before", "inside", "after"
GAINS_DB = 0, -15, 8  # Against the recording.
VOWELS = (730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480)


def note(kind: str, random: np.random.RandomState) -> np.ndarray:
    lengths = {"chords": (1, 2), "singing": (0.3, 1.2)}.get(kind, (0.15, 0.5))
    time = np.arange(round(random.uniform(*lengths) * RATE)) / RATE
    pitch = 130 * 2 ** (random.randint(18) / 12)
    if kind == "drums":
        hiss = scipy.signal.lfilter([0.3], [1, random.uniform(-0.9, 0.9)], random.randn(len(time)))
        return (hiss + random.randint(2) * np.sin(pitch * np.pi * time)) * np.exp(-15 * time)
    if kind == "singing":
        wave = scipy.signal.sawtooth(2 * np.pi * pitch * time + pitch / 200 * np.sin(35 * time))
        for formant in VOWELS[random.randint(len(VOWELS))]:
            wave = scipy.signal.lfilter(
                [1], [1, -1.96 * np.cos(2 * np.pi * formant / RATE), 0.96], wave
            )
        return wave / wave.std() * scipy.signal.windows.tukey(len(time), 0.2)
    ratios = (1, 1.26, 1.5) if kind == "chords" else (2,)
    partials = itertools.product(ratios, range(1, random.randint(2, 8)))
    return sum(np.sin(2 * np.pi * pitch * r * n * time) / n for r, n in partials) * np.exp(-time)


def sound(kind: str, seconds: float, clips: Sequence[Clip], seed: int) -> np.ndarray:
    """Music, or some of the `clips`. Its deviation is 1."""
    random, wave = np.random.RandomState(seed), np.zeros(0)
    while len(wave) < seconds * RATE:
        is_speech = "speaker" in kind
        part = wave_of(clips[random.randint(len(clips))]) if is_speech else note(kind, random)
        wave = np.append(wave, part)
    return wave[: round(seconds * RATE)] / wave.std()


def wave_of(clip: Clip) -> np.ndarray:
    return read_audio(Path(str(clip.audio)), RATE).wave


def word_times(wave: np.ndarray, text: str, model: Bundle) -> np.ndarray | None:
    """Each word's start and end, or None if the recording is refused."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "corpus")).mkdir()
        soundfile.write(folder / "a.wav", 0.9 * wave / np.abs(wave).max(), RATE)
        (folder / "a.txt").write_text(text, encoding="utf-8")
        source = Source(
            [folder],
            model.tokenizer,
            sample_rate=RATE,
            longest_seconds=1800,
            may_be_one_recording=True,
        )
        try:
            data = prepare(source, Path(scratch, "data"))
            (timed,) = force_align(data, model, with_confidence=False).values()
        except InputError:
            return None
    spans = np.array([span[:2] for span in timed.alignment.word_spans()])
    return spans + data.clips[0].trimmed_seconds


def measure(
    corpus: str,
    other: str,
    *,
    cases: int = 36,
    seconds: float = 20,
    joined: int = 1,
    model: str | None = None,
) -> None:
    """Prints the counts for each kind of sound.

    Args:
        corpus: A folder of recordings with transcripts.
        other: A folder of another speaker's recordings.
        cases: How many recordings to try.
        seconds: The length of the added sound.
        joined: How many clips make one recording.
        model: A Gaussian aligner. Without it, the shipped one.
    """
    aligner, counts = Bundle.load(Path(model) if model else shipped.ALIGNER), Counter[tuple]()
    clips, others = (
        [clip for clip in read_corpora([Path(folder)], None) if isinstance(clip, Clip)]
        for folder in (corpus, other)
    )
    plans = itertools.cycle(itertools.product(PLACES, KINDS))
    for case, (place, kind) in zip(range(cases), plans, strict=False):
        own = [clips[(case * joined + n) % len(clips)] for n in range(joined)]
        wave, text = np.concatenate([*map(wave_of, own)]), " ".join(c.text or "" for c in own)
        if (clean := word_times(wave, text, aligner)) is None:
            raise InputError(f"{own[0].id} is refused as it is.")
        rest = others if kind == "other speaker" else [c for c in clips if c not in own]
        gain = wave.std() * 10 ** (GAINS_DB[(case + case // 6 + case // 18) % 3] / 20)
        word = {"before": 0, "inside": len(clean) // 2, "after": len(clean)}[place]
        middles = [0, *(clean[:-1, 1] + clean[1:, 0]) / 2, len(wave) / RATE]
        added = gain * sound(kind, seconds, rest, case)
        found = word_times(np.insert(wave, round(middles[word] * RATE), added), text, aligner)
        clean[word:] += seconds
        is_right = found is not None and np.abs(found - clean).max() <= 0.1
        counts[kind, "right" if is_right else "refused" if found is None else "wrong"] += 1
        if found is not None and not is_right:
            print(f"{own[0].id}, {kind} {place}: {np.abs(found - clean).max():.2f} s off")
    for kind in KINDS:
        print(
            kind, *(f"{counts[kind, end]} {end}" for end in ("right", "refused", "wrong")), sep=", "
        )


if __name__ == "__main__":
    runner.run([measure], "added_sound.py", ["measure", *sys.argv[1:]])
