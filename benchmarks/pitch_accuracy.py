"""Scores the pitch extractor beside Praat and pYIN, on speakers that it never heard.

python benchmarks/pitch_accuracy.py SPEAKER_FOLDER... [--model BUNDLE] [--seconds 50]

The answer is the frames where Praat and pYIN agree on the clean audio. The notes are made here by
linear prediction, so that they share no code with the resynthesis that the extractor trains on.
"""

from collections.abc import Iterator
from pathlib import Path

import fire
import librosa
import numpy as np
import parselmouth
import scipy.signal

from jaxtts.audio.contour import Contour, is_close, pitch_scores
from jaxtts.audio.files import read_audio
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.files import AUDIO_SUFFIXES
from jaxtts.synthesis.pitch_tracker import PitchTracker

RATE, HOP = 22050, 256
LOW_HZ, HIGH_HZ = 60, 500
SNR_DB = 5


def praat(wave: np.ndarray, times: np.ndarray) -> np.ndarray:
    sound = parselmouth.Sound(wave.astype(float), RATE)
    found = sound.to_pitch_ac(HOP / RATE, LOW_HZ, pitch_ceiling=HIGH_HZ)
    return Contour(found.xs(), found.selected_array["frequency"]).at(times)


def pyin(wave: np.ndarray, times: np.ndarray) -> np.ndarray:
    hz, *_ = librosa.pyin(
        wave, fmin=LOW_HZ, fmax=HIGH_HZ, sr=RATE, frame_length=1024, hop_length=HOP, fill_na=0
    )
    return Contour(np.arange(len(hz)) * HOP / RATE, hz).at(times)


def speech(folder: Path, seconds: float) -> np.ndarray:
    files = (path for path in sorted(folder.rglob("*")) if path.suffix in AUDIO_SUFFIXES)
    waves: list[np.ndarray] = []
    while sum(map(len, waves)) < seconds * RATE and (path := next(files, None)):
        waves.append(read_audio(path, RATE).wave)
    return np.concatenate(waves)


def score_speech(tracker: PitchTracker, name: str, wave: np.ndarray) -> None:
    ours = tracker.of_wave(wave)
    first, second = praat(wave, ours.times), pyin(wave, ours.times)
    agreed = is_close(first, second) | ((first == 0) & (second == 0))
    noise = np.random.RandomState(0).normal(0, wave.std() * 10 ** (-SNR_DB / 20), len(wave))
    noisy = (wave + noise).astype(np.float32)
    rows = {
        "jaxtts, clean": ours.hz,
        f"jaxtts, {SNR_DB} dB": tracker.of_wave(noisy).hz,
        f"Praat, {SNR_DB} dB": praat(noisy, ours.times),
        f"pYIN, {SNR_DB} dB": pyin(noisy, ours.times),
    }
    for label, hz in rows.items():
        report(f"{name}: {label}", hz[agreed], first[agreed])


def melodies(kind: str) -> Iterator[np.ndarray]:
    times = np.arange(RATE) / RATE
    if kind == "glides":
        for low in np.geomspace(65, 550, 10):
            yield from (low * 2**times, low * 2 ** (1 - times))
    else:
        depth = 0.5 / 12 * (kind == "vibrato")
        for hz in np.geomspace(65 * 2**depth, 1100 / 2**depth, 40):
            yield hz * 2 ** (depth * np.sin(2 * np.pi * 5.5 * times))


def sung(hz: np.ndarray, vowel: np.ndarray) -> np.ndarray:
    """Harmonics at this pitch, through the vowel's linear-prediction filter."""
    phase = 2 * np.pi * np.cumsum(hz) / RATE
    source = sum(np.cos(n * phase) for n in range(1, int(8000 / hz.max())))
    poles = librosa.lpc(vowel.astype(float) * np.hanning(len(vowel)), order=20)
    wave = scipy.signal.lfilter([1], poles * 0.995 ** np.arange(21), source)
    return (0.3 * wave / np.abs(wave).max()).astype(np.float32)


def score_notes(tracker: PitchTracker, wave: np.ndarray) -> None:
    blocks = wave[: len(wave) // 1024 * 1024].reshape(-1, 1024)
    vowels = np.random.RandomState(0).permutation(blocks[np.argsort(-blocks.std(axis=1))[:200]])
    for kind in ("held notes", "vibrato", "glides"):
        found, true = [], []
        for hz, vowel in zip(melodies(kind), vowels, strict=False):
            contour = tracker.of_wave(sung(hz, vowel))
            found.append(contour.hz)
            true.append(hz[(contour.times * RATE).astype(int)])
        report(kind, np.concatenate(found), np.concatenate(true))


def report(label: str, found: np.ndarray, true: np.ndarray) -> None:
    scores = pitch_scores(found, true)
    print(f"{label:32} within 50 cents {scores['within_50_cents']:6.1%}", end="  ")
    print(f"voicing {scores['voicing']:6.1%}  of {len(true)} frames")


def main(*speakers: str, model: str | None = None, seconds: float = 50) -> None:
    tracker = PitchTracker(Bundle.load(Path(model)) if model else None)
    waves = {Path(str(folder)).name: speech(Path(str(folder)), seconds) for folder in speakers}
    for name, wave in waves.items():
        score_speech(tracker, name, wave)
    score_notes(tracker, np.concatenate(list(waves.values())))


if __name__ == "__main__":
    fire.Fire(main)
