"""Writing audio: a file in the format that its name gives, or bare samples for a pipe."""

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from jaxtts.audio.recording import to_pcm
from jaxtts.errors import InputError
from jaxtts.io.storage import replacing

_FORMATS: dict[str, dict[str, Any]] = {
    ".wav": {"format": "WAV", "subtype": "PCM_16"},
    ".flac": {"format": "FLAC", "subtype": "PCM_16"},
    ".ogg": {"format": "OGG", "subtype": "VORBIS"},
    # Players that ignore its header guess the length and seek by the rate, so that is constant.
    ".mp3": {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": 0.5},
}
_BY_FFMPEG = {".opus": "opus", ".m4a": "m4a"}  # libsndfile lacks these.
_MP3_RATES = 8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000
_BLOCK_SAMPLES = 1 << 15  # Given minutes at once, libsndfile's Vorbis overflows its stack.

Write = Callable[[np.ndarray], None]


class _Sink(io.FileIO):
    """Keeps a failure for later. Raised inside libsndfile, it would be printed and passed over."""

    _failure: OSError | None = None

    def write(self, content: Any, /) -> int:
        rest = memoryview(content)
        try:
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        return len(content)

    def check(self) -> None:
        if self._failure:
            raise self._failure


def check_audio_name(path: Path, sample_rate: int) -> None:
    if path.suffix.lower() not in (known := [*_FORMATS, *_BY_FFMPEG]):
        raise InputError(f"Cannot write audio to {path}. End the name with: {', '.join(known)}.")
    if path.suffix.lower() == ".mp3" and sample_rate not in _MP3_RATES:
        raise InputError(
            f"{path} cannot be at {sample_rate} Hz, which MP3 lacks. "
            f"Choose a --sample-rate from: {', '.join(map(str, _MP3_RATES))}."
        )


@contextlib.contextmanager
def audio_writer(path: Path, sample_rate: int) -> Iterator[Write]:
    """Yields a function that appends to a file, which appears only when it is whole."""
    check_audio_name(path, sample_rate)
    with replacing(path) as partial, _Sink(partial, "w+") as sink:
        with _encoding(sink, path.suffix.lower(), sample_rate) as encode:

            def write(wave: np.ndarray) -> None:
                for block in _blocks(wave):
                    encode(block)
                    sink.check()

            yield write
        sink.check()  # The encoder writes its last frames as it closes.


def audio_bytes(wave: np.ndarray, sample_rate: int, name: Path) -> bytes:
    """What a file of this name would hold."""
    check_audio_name(name, sample_rate)
    with _encoding(file := io.BytesIO(), name.suffix.lower(), sample_rate) as encode:
        for block in _blocks(wave):
            encode(block)
    return file.getvalue()


def _blocks(wave: np.ndarray) -> Iterator[np.ndarray]:
    for first in range(0, len(wave), _BLOCK_SAMPLES):
        yield np.clip(wave[first : first + _BLOCK_SAMPLES], -1.0, 1.0)


@contextlib.contextmanager
def _encoding(sink: Any, suffix: str, sample_rate: int) -> Iterator[Write]:
    if suffix in _BY_FFMPEG:
        from jaxtts.audio.encoding import Encoder

        with contextlib.closing(Encoder(sink, _BY_FFMPEG[suffix], sample_rate)) as encoder:
            yield encoder.write
        return
    import soundfile

    with soundfile.SoundFile(sink, "w", sample_rate, 1, **_FORMATS[suffix]) as file:
        yield lambda block: file.write(to_pcm(block) if file.subtype == "PCM_16" else block)


@contextlib.contextmanager
def raw_writer(stream: BinaryIO) -> Iterator[Write]:
    """Yields a function that sends the samples of a WAV file on at once, with no header."""

    def write(wave: np.ndarray) -> None:
        stream.write(to_pcm(wave).astype("<i2").tobytes())
        stream.flush()

    yield write


def write_audio(path: Path, wave: np.ndarray, sample_rate: int) -> None:
    with audio_writer(path, sample_rate) as write:
        write(wave)
