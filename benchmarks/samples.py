"""Makes the recordings in docs/samples.

python benchmarks/samples.py
"""

from pathlib import Path

from jaxtts import load_voice

FOLDER = Path(__file__).parent.parent / "docs" / "samples"
TEXT = "The ferry leaves at 7:45, so we can still have breakfast. Are you coming? What a morning!"

if __name__ == "__main__":
    voice = load_voice()
    for speaker in voice.speakers:
        voice.say(TEXT, speaker=speaker).save(FOLDER / f"{speaker}.mp3")
