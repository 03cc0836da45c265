"""Times `jaxtts pitch` beside Praat and pYIN, each as a whole process, from a WAV file to a CSV.

python benchmarks/pitch_speed.py FOLDER [--rounds N]

The recordings in the folder are joined, and repeated if need be.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import race
import soundfile

from jaxtts.audio.files import read_audio
from jaxtts.cli.runner import run
from jaxtts.corpus.files import AUDIO_SUFFIXES
from jaxtts.errors import InputError

RATE = 22050
# At our hop, and over a usual range for speech. Our range, 45 to 1,280 Hz, would slow both.
PRAAT = """
import sys, numpy, parselmouth
pitch = parselmouth.Sound(sys.argv[1]).to_pitch_ac(256 / 22050, 75, pitch_ceiling=600)
numpy.savetxt(sys.argv[2], numpy.c_[pitch.xs(), pitch.selected_array["frequency"]], "%.5f")
"""
PYIN = """
import sys, librosa, numpy
wave = librosa.load(sys.argv[1])[0]
hz = librosa.pyin(wave, fmin=75, fmax=600, frame_length=1024, hop_length=256)[0]
numpy.savetxt(sys.argv[2], numpy.c_[librosa.times_like(hz, hop_length=256), hz], "%.5f")
"""
# pYIN gets less, as an hour takes it so long. Our start counts for more there.
PEERS = {"Praat": (PRAAT, 60), "pYIN": (PYIN, 10)}


def compare(folder: str, *, rounds: int = 5) -> None:
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix in AUDIO_SUFFIXES)
    if not paths:
        raise InputError(f"{folder} holds no audio. Give a folder of speech.")
    speech = np.concatenate([read_audio(path, RATE).wave for path in paths[:2000]])
    race.heading()
    with tempfile.TemporaryDirectory() as scratch:
        wave, out = Path(scratch, "speech.wav"), Path(scratch, "out")
        for name, (program, minutes) in PEERS.items():
            soundfile.write(wave, np.resize(speech, 60 * minutes * RATE), RATE)
            ours = race.command(*race.JAXTTS, "pitch", wave, "--out", out)
            peer = race.command(sys.executable, "-c", program, wave, Path(scratch, "peer.csv"))
            race.compare(f"{minutes} minutes, beside {name}", ours, [peer], rounds)


if __name__ == "__main__":
    run([compare], "pitch_speed.py", ["compare", *sys.argv[1:]])
