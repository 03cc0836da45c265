"""Times the first audio from a real `jaxtts serve`, and then keeps it busy with many clients.

python benchmarks/serving.py [--clients 16] [--minutes 10]
"""

import concurrent.futures
import hashlib
import itertools
import json
import statistics
import subprocess
import sys
import time
import urllib.request
from typing import Any

import psutil
import race
from speaking_speed import SENTENCES

from jaxtts.cli.runner import run

FORMATS = "mp3", "opus", "aac", "flac", "wav", "pcm"
SPEAKERS = "af_heart", "am_michael", "kathleen", "bf_emma", "bm_george"
_HEADER_BYTES = 1000  # More than any format sends before its sound.
_REQUESTS = 60


def request(url: str, number: int, text: str = "") -> tuple[float, str]:
    """The seconds until the first audio of a paragraph, and a hash of it all."""
    asked: dict[str, Any] = {"input": text or " ".join(SENTENCES[3 * number :][:3]), "model": "a"}
    asked |= {"voice": SPEAKERS[number % 5], "response_format": FORMATS[number % 6]}
    began = time.perf_counter()
    with urllib.request.urlopen(f"{url}/v1/audio/speech", json.dumps(asked).encode()) as response:
        first, seconds = response.read(_HEADER_BYTES), time.perf_counter() - began
        return seconds, hashlib.sha256(first + response.read()).hexdigest()


def measure(*, clients: int = 16, minutes: float = 10.0) -> None:
    server = psutil.Popen([*race.JAXTTS, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        url = server.stdout.readline().split()[-1]
        waits, alone = zip(*(request(url, number) for number in range(_REQUESTS)), strict=True)
        race.heading("Format", "First audio, median ms", "Slowest ms")
        for at, name in enumerate(FORMATS):
            own = [1000 * wait for wait in waits[at :: len(FORMATS)]]
            race.show([name, f"{statistics.median(own):.0f}", f"{max(own):.0f}"])
        clauses = [", and ".join(line[:-1] for line in SENTENCES[n:][:3]) for n in range(180, 190)]
        texts = [" ".join([f"{first}.", *SENTENCES])[:4096] for first in clauses]
        own = [1000 * request(url, 0, text)[0] for text in texts]
        race.show(["mp3, the longest text", f"{statistics.median(own):.0f}", f"{max(own):.0f}"])

        deadline = time.monotonic() + 60 * minutes

        def client(first: int) -> list[bool]:
            numbers = itertools.takewhile(
                lambda _: time.monotonic() < deadline, itertools.count(first)
            )
            return [request(url, n % _REQUESTS)[1] == alone[n % _REQUESTS] for n in numbers]

        with concurrent.futures.ThreadPoolExecutor(clients) as pool:
            answers, megabytes = pool.map(client, range(0, 7 * clients, 7)), []
            for _ in range(10):
                time.sleep(6 * minutes)
                megabytes.append(f"{server.memory_info().rss / 1e6:.0f}")
            are_same = list(itertools.chain(*answers))
        print(f"\n{sum(are_same)} of {len(are_same)} answers were those that a lone client gets.")
        print(f"Memory in MB, after each tenth of the time: {', '.join(megabytes)}")
    finally:
        server.kill()


if __name__ == "__main__":
    run([measure], "serving.py", ["measure", *sys.argv[1:]])
