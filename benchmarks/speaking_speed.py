"""Times the bundled voice beside Piper's `en_US-ljspeech-medium`, which it downloads.

python benchmarks/speaking_speed.py [--rounds N]

It needs the extra `bench`. The two take turns, each in a process of its own.
"""

import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import race
from worker import Worker

from jaxtts.cli.runner import run

PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = Path(__file__).with_name("sentences_test.txt").read_text("utf-8").splitlines()


def piper_model() -> str:
    from huggingface_hub import hf_hub_download

    return [hf_hub_download(PIPER[0], PIPER[1] + suffix) for suffix in ("", ".json")][0]


class Side:
    """A loaded voice that has spoken one sentence. No turn repeats another's text."""

    def __init__(self, piper: str | None) -> None:
        self._stream: Callable[[str], Iterator[Any]]
        if piper:
            from piper import PiperVoice

            voice = PiperVoice.load(piper)
            self._stream = lambda text: iter(voice.synthesize(text))
        else:
            import jaxtts

            self._stream = jaxtts.load_voice().stream
        list(self._stream("This is the first sentence."))
        self._turns = 0

    def speak(self) -> float:
        """25 sentences, from two words to three clauses."""
        lines = self._lines(35)
        texts = [" ".join(line.split()[:2]).rstrip(",") + "." for line in lines[:5]] + lines[5:20]
        for first in range(20, 35, 3):
            texts.append(", and ".join(line[:-1] for line in lines[first : first + 3]) + ".")
        return sum(self._seconds(list, text) for text in texts)

    def begin(self) -> float:
        """The mean wait for the first audio of ten paragraphs."""
        lines = self._lines(40)
        paragraphs = [" ".join(lines[first : first + 4]) for first in range(0, 40, 4)]
        return statistics.fmean(self._seconds(next, text) for text in paragraphs)

    def _lines(self, count: int) -> list[str]:
        """Once the list is used up, a new first word keeps the phonemes from being remembered."""
        self._turns += 1
        places = (divmod(40 * (self._turns - 1) + n, len(SENTENCES)) for n in range(count))
        return [("", "So ", "Now ", "But ")[lap % 4] + SENTENCES[line] for lap, line in places]

    def _seconds(self, take: Callable[[Iterator[Any]], Any], text: str) -> float:
        began = time.perf_counter()
        take(self._stream(text))
        return time.perf_counter() - began


def compare(*, rounds: int = 5) -> None:
    model = piper_model()
    race.heading()
    with Worker() as ours, Worker() as theirs:
        ours.hold("speaking_speed", "Side", None)
        theirs.hold("speaking_speed", "Side", model)
        for work, method in {"25 sentences": "speak", "First audio": "begin"}.items():
            own, peer = (functools.partial(side.turn, method) for side in (ours, theirs))
            race.compare(work, own, [peer], rounds)
    with tempfile.TemporaryDirectory() as scratch, Worker() as ours, Worker() as theirs:
        race.command(*race.JAXTTS, "export", "default", "--out", f"{scratch}/ours.onnx")()
        ours.hold("speaking_speed", "Side", f"{scratch}/ours.onnx")
        theirs.hold("speaking_speed", "Side", model)
        own, peer = (functools.partial(side.turn, "speak") for side in (ours, theirs))
        race.compare("25 sentences, exported to Piper", own, [peer], rounds)
    with tempfile.TemporaryDirectory() as scratch:
        out, text = Path(scratch, "piper.wav"), SENTENCES[0]
        say = race.command(*race.JAXTTS, "say", text, "--out", out.with_stem("ours"))
        piper = race.command(sys.executable, "-m", "piper", "-m", model, "-f", out, "--", text)
        race.compare("The whole command", say, [piper], rounds)
    waits = [race.command(*race.JAXTTS, "--help")() for _ in range(rounds)]
    print(f"\n`jaxtts --help` takes {statistics.median(waits):.2f} s.")


if __name__ == "__main__":
    run([compare], "speaking_speed.py", ["compare", *sys.argv[1:]])
