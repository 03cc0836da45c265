"""Times the bundled voice beside Piper's `en_US-ljspeech-medium`, which it downloads.

python benchmarks/speaking_speed.py [--rounds N]

It needs the extra `bench`. The two take turns, each in a process of its own.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import fire
from worker import Worker

PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = Path(__file__).with_name("sentences_development.txt").read_text("utf-8").splitlines()
# From two words to three sentences in one breath.
TEXTS = [
    *(" ".join(line.split()[:2]) + "." for line in SENTENCES[:5]),
    *SENTENCES[5:20],
    *(", and ".join(line[:-1] for line in SENTENCES[n : n + 3]) + "." for n in range(20, 35, 3)),
]


def piper_model() -> str:
    from huggingface_hub import hf_hub_download

    return [hf_hub_download(PIPER[0], PIPER[1] + suffix) for suffix in ("", ".json")][0]


class Side:
    """A loaded voice that has spoken one sentence."""

    def __init__(self, piper: str | None) -> None:
        self._stream: Callable[[str], Iterator[Any]]
        if piper:
            from piper import PiperVoice

            self._stream = PiperVoice.load(piper).synthesize
        else:
            import jaxtts

            self._stream = jaxtts.load_voice().stream
        list(self._stream(SENTENCES[-1]))

    def speak(self) -> float:
        return sum(seconds(list, self._stream, text) for text in TEXTS)

    def begin(self) -> float:
        """The mean wait for the first audio of a paragraph."""
        paragraphs = [" ".join(SENTENCES[n : n + 4]) for n in range(0, 40, 4)]
        return statistics.fmean(seconds(next, self._stream, text) for text in paragraphs)


def seconds(take: Callable[[Any], Any], make: Callable[..., Any], *given: Any) -> float:
    began = time.perf_counter()
    take(make(*given))
    return time.perf_counter() - began


def command(*words: object) -> Callable[[], float]:
    line = [sys.executable, "-m", *map(str, words)]
    return lambda: seconds(
        subprocess.CompletedProcess.check_returncode,
        lambda: subprocess.run(line, capture_output=True),
    )


def row(name: str, sides: Sequence[Callable[[], float]], rounds: int) -> None:
    """The first round, which may compile, stands apart."""
    first, *times = ([side() for side in sides] for _ in range(rounds + 1))
    ratios = sorted(theirs / ours for ours, theirs in times)
    cells = [f"{statistics.median(own):.3f}" for own in zip(*times, strict=True)]
    cells += [f"{statistics.median(ratios):.2f}", f"{ratios[0]:.2f} to {ratios[-1]:.2f}"]
    print("|", " | ".join([name, *cells, f"{first[0]:.3f}"]), "|", flush=True)


def compare(rounds: int = 5) -> None:
    print("| Work | Ours, s | Piper, s | Speed ratio | Range | Our first round, s |")
    print("|---" * 6 + "|")
    model = piper_model()
    with Worker() as ours, Worker() as theirs:
        sides = [
            ours.hold("speaking_speed", "Side", None),
            theirs.hold("speaking_speed", "Side", model),
        ]
        for name, method in {f"{len(TEXTS)} sentences": "speak", "First audio": "begin"}.items():
            calls: list[Any] = [lambda own=own, m=method: own.timed(m)[1] for own in sides]
            row(name, calls, rounds)
    with tempfile.TemporaryDirectory() as scratch:
        out, text = Path(scratch, "a.wav"), SENTENCES[0]
        say = command("jaxtts", "say", text, "--out", out)
        row(
            "The whole command", [say, command("piper", "-m", model, "-f", out, "--", text)], rounds
        )
    waits = [command("jaxtts", "--help")() for _ in range(rounds)]
    print(f"\n`jaxtts --help` takes {statistics.median(waits):.2f} s.")


if __name__ == "__main__":
    fire.Fire(compare)
