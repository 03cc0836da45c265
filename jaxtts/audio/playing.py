"""Plays a wave through the computer's speakers as it is made."""

import contextlib
import queue
import time
from collections.abc import Generator, Iterator

import numpy as np

from jaxtts.audio.recording import to_pcm
from jaxtts.audio.writing import Write
from jaxtts.errors import InputError, JaxttsError
from jaxtts.workarounds import quiet_libraries

_BUFFER_SECONDS = 0.1
_BUFFERS = 4  # The device holds at most this many.
_PATIENCE_SECONDS = 10.0  # For a device that takes no more.
_CURE = "Add --out hello.wav to write a file."


@contextlib.contextmanager
def playing(sample_rate: int) -> Iterator[Write]:
    """Yields a function that queues a wave. Leaving waits until all of it is heard."""
    import miniaudio

    backends = [backend for backend in miniaudio.Backend if backend.name not in ("NULL", "CUSTOM")]
    settings = miniaudio.SampleFormat.SIGNED16, 1, sample_rate, round(1000 * _BUFFER_SECONDS)
    try:
        with quiet_libraries():
            device = miniaudio.PlaybackDevice(*settings, backends=backends, app_name="jaxtts")
    except miniaudio.MiniaudioError:
        raise InputError(f"This computer has no sound output to play through. {_CURE}") from None
    seconds: queue.Queue[bytes] = queue.Queue(20)  # Enough to play while the next sentence is made.

    def feed() -> Generator[bytes, int, None]:
        left, count = b"", (yield b"")
        while True:
            with contextlib.suppress(queue.Empty):
                while len(left) < 2 * count:
                    left += seconds.get_nowait()
            part, left = left[: 2 * count], left[2 * count :]
            count = yield part.ljust(2 * count, b"\0")

    def write(wave: np.ndarray) -> None:
        for first in range(0, len(wave), sample_rate):
            try:
                seconds.put(to_pcm(wave[first:][:sample_rate]).tobytes(), True, _PATIENCE_SECONDS)
            except queue.Full:
                raise JaxttsError(f"The sound output has stopped playing. {_CURE}") from None

    with device:
        next(source := feed())
        device.start(source)
        yield write
        # The device has all the speech once it has asked for what follows.
        write(np.zeros(1, np.float32))
        deadline = time.monotonic() + seconds.qsize() + _PATIENCE_SECONDS
        while not seconds.empty() and time.monotonic() < deadline:
            time.sleep(_BUFFER_SECONDS / 4)
        time.sleep(_BUFFERS * _BUFFER_SECONDS)
