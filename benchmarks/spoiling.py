"""Faults that real recordings have, to add to clean ones.

python benchmarks/spoiling.py CORPUS OUT [--fault noisy] [--minutes 2]

This writes a copy of a corpus that has one fault throughout, or only its first minutes.
"""

import math
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.signal

from jaxtts.audio.files import read_audio
from jaxtts.audio.writing import write_audio
from jaxtts.cli import runner
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora

Random = np.random.RandomState


def noisy(wave: np.ndarray, rate: int, random: Random, snr_db: float = 10) -> np.ndarray:
    """White or pink noise, below the mean power of the whole wave."""
    spectrum = np.fft.rfft(random.randn(len(wave)))
    hz = np.fft.rfftfreq(len(wave), 1 / rate).clip(100)
    noise = np.fft.irfft(spectrum * hz ** -random.choice([0, 0.5]), len(wave))
    return wave + noise / noise.std() * wave.std() * 10 ** (-snr_db / 20)


def echoing(
    wave: np.ndarray, rate: int, random: Random, seconds: float = 0.7, below_db: float = 0
) -> np.ndarray:
    """A room whose echoes are `below_db` weaker than the voice, and fade by 60 dB in `seconds`."""
    time = np.arange(round(seconds * rate)) / rate
    response = random.randn(len(time)) * 10 ** (-3 * time / seconds) * (time > 0.005)
    response /= np.linalg.norm(response) * 10 ** (below_db / 20)
    response[0] = 1
    echoed = scipy.signal.oaconvolve(wave, response)
    return echoed * np.abs(wave).max() / np.abs(echoed).max()


def clipped(wave: np.ndarray, rate: int, random: Random) -> np.ndarray:
    """With 6 to 15 dB too much gain, and at times turned down afterwards."""
    gain = 10 ** (random.uniform(6, 15) / 20) / np.abs(wave).max()
    return np.clip(gain * wave, -1, 1) * random.choice([1, 0.5])


def at_home(wave: np.ndarray, rate: int, random: Random) -> np.ndarray:
    """A furnished room with a little noise, and a microphone at arm's length."""
    return noisy(echoing(wave, rate, random, 0.45, 6), rate, random, 25)


FAULTS: dict[str, Callable[[np.ndarray, int, Random], np.ndarray]] = {
    "none": lambda wave, *_: wave,
    "home": at_home,
    "noisy": noisy,
    "echoing": echoing,
    "clipped": clipped,
}


def clips_of(corpus: str) -> list[Clip]:
    return [clip for clip in read_corpora([Path(corpus)], None) if isinstance(clip, Clip)]


def copy(corpus: str, out: str, *, fault: str = "none", minutes: float | None = None) -> None:
    """Writes the copy.

    Args:
        corpus: A folder of recordings with transcripts.
        out: The folder to make.
        fault: none, home, noisy, echoing or clipped.
        minutes: How much of the corpus to take.
    """
    random, seconds, rows = Random(0), 0.0, []
    for clip in clips_of(corpus):
        if seconds >= 60 * (minutes or math.inf):
            break
        sound, name = read_audio(Path(str(clip.audio))), clip.id.replace("/", "_")
        wave = FAULTS[fault](sound.wave, sound.sample_rate, random)
        write_audio(Path(out, "wavs", f"{name}.wav"), wave, sound.sample_rate)
        seconds += sound.seconds
        rows.append(f"{name}|{clip.text}\n")
    Path(out, "metadata.csv").write_text("".join(rows), encoding="utf-8")


if __name__ == "__main__":
    runner.run([copy], "spoiling.py", ["copy", *sys.argv[1:]])
