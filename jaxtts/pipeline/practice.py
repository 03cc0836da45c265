"""A practice corpus that needs no recordings: espeak-ng's own synthesiser reads our sentences."""

import importlib.resources
from collections.abc import Sequence
from pathlib import Path

from jaxtts.audio.espeak_speech import espeak_speech
from jaxtts.audio.writing import write_audio
from jaxtts.io.spreadsheet import Pipes, csv_row
from jaxtts.io.storage import replacing


def practice_sentences() -> list[str]:
    text = importlib.resources.files("jaxtts.pipeline").joinpath("practice.txt").read_text("utf-8")
    return text.splitlines()


def write_practice_corpus(folder: Path, sentences: Sequence[str]) -> None:
    """Writes recordings and `metadata.csv` in the layout of LJ Speech."""
    with replacing(folder) as partial:
        rows = []
        for number, speech in enumerate(espeak_speech(sentences, "en-us"), start=1):
            path = partial / "wavs" / f"practice_{number:03d}.wav"
            write_audio(path, speech.wave, speech.sample_rate)
            rows.append(csv_row([path.stem, sentences[number - 1]], Pipes) + "\n")
        (partial / "metadata.csv").write_text("".join(rows), encoding="utf-8")
