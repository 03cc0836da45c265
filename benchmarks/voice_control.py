"""Has Praat, a recogniser and the aligner check that a voice does as it is told.

python benchmarks/voice_control.py manners [VOICE] [--lines FILE]
python benchmarks/voice_control.py timings [VOICE] [--lines FILE] [--speed S]
python benchmarks/voice_control.py speakers VOICE CORPUS... [--lines FILE]

It needs the extra `evaluate`. Each CORPUS is one speaker's, in a folder with that speaker's name.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fire
import numpy as np
import parselmouth

from jaxtts import load_voice
from jaxtts.audio.files import read_audio
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.evaluation.score import Evaluator
from jaxtts.io.textfile import read_lines

SENTENCES = str(Path(__file__).parent / "sentences_test.txt")
MANNERS: list[dict[str, Any]] = [{}, {"speed": 1.5}, {"pitch": 3}, {"pitch": -3}]


def median_hz(sounds: Iterable[Any]) -> float:
    """Over all voiced frames, with Praat's own settings."""
    tracks = (parselmouth.Sound(s.wave.astype(float), s.sample_rate).to_pitch() for s in sounds)
    hz = np.concatenate([track.selected_array["frequency"] for track in tracks])
    return float(np.median(hz[hz > 0]))


def judged(judges: Evaluator, texts: list[str], spoken: list[Any]) -> str:
    score = judges(texts, spoken)
    return f"word errors {score['word_error_rate']:.2%}, DNSMOS {score['dnsmos_p808']:.2f}"


def manners(voice: str | None = None, lines: str = SENTENCES) -> None:
    """Each manner against the first, which is the plain one."""
    texts, judges = [line for _, line in read_lines(Path(lines))], Evaluator(None, "en-us")
    speaker, plain = load_voice(voice), None
    for manner in MANNERS:
        spoken = [speaker.say(text, **manner) for text in texts]
        samples, hz = np.array([len(own.wave) for own in spoken]), median_hz(spoken)
        plain = plain or (samples, hz)
        ratios = plain[0] / samples
        pace = f"{plain[0].sum() / samples.sum():.3f} ({ratios.min():.3f} to {ratios.max():.3f})"
        shift = f"{12 * np.log2(hz / plain[1]):+.2f} semitones"
        print(f"{manner}: pace {pace}, {shift}, {judged(judges, texts, spoken)}", flush=True)


def timings(voice: str | None = None, lines: str = SENTENCES, speed: float = 1.0) -> None:
    """The times that `say` gives, against those that `align` finds in its audio."""

    def command(*words: object) -> None:
        subprocess.run([sys.executable, "-m", "jaxtts", *map(str, words)], check=True)

    with tempfile.TemporaryDirectory() as scratch:
        said, flags = Path(scratch, "said"), [f"--voice={voice}"] * bool(voice)
        command("say", "--lines", lines, "--out", said, "--timings=json", "--speed", speed, *flags)
        times = {path.stem: json.loads(path.read_bytes()) for path in said.glob("[0-9]*.json")}
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for name, (_, text) in zip(sorted(times), read_lines(Path(lines)), strict=True):
            (said / f"{name}.wav").rename(corpus / f"{name}.wav")
            (corpus / f"{name}.txt").write_text(text, encoding="utf-8")
        for name, model in {"the shipped aligner": ["--model=default"], "no --model": []}.items():
            command("align", corpus, "--out", found := Path(scratch, name), *model)
            errors = np.abs(
                [
                    (word["start"] - start, word["end"] - end)
                    for clip, words in times.items()
                    for word, (start, end, _) in zip(
                        words, read_textgrid(found / f"{clip}.TextGrid").words, strict=True
                    )
                ]
            )
            within = f"{np.mean(errors <= 0.05):.1%} within 50 ms"
            print(f"With {name}: mean {1000 * errors.mean():.1f} ms, {within}, {len(errors)} words")


def speakers(voice: str, *corpora: str, lines: str = SENTENCES) -> None:
    texts, judges = [line for _, line in read_lines(Path(lines))], Evaluator(None, "en-us")
    loaded = load_voice(voice)
    for corpus in map(Path, corpora):
        clips = [item for item in read_corpora([corpus], None) if isinstance(item, Clip)]
        true = median_hz(read_audio(Path(str(clip.audio))) for clip in clips)
        name = corpus.name if loaded.speakers else None
        hz = median_hz(spoken := [loaded.say(text, speaker=name) for text in texts])
        pitch = f"{hz:.1f} Hz against {true:.1f}, {12 * np.log2(hz / true):+.2f} semitones"
        print(f"{corpus.name}: {pitch}, {judged(judges, texts, spoken)}", flush=True)


if __name__ == "__main__":
    fire.Fire({verb.__name__: verb for verb in (manners, timings, speakers)})
