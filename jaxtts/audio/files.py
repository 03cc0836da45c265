"""Reading and writing audio files."""

import contextlib
import dataclasses
import logging
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from jaxtts.errors import InputError
from jaxtts.storage import replacing

_log = logging.getLogger(__name__)

# Those that libsndfile cannot read are here too, so that they are named and not passed over.
AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".sph"),
    *(".m4a", ".aac", ".wma", ".webm"),
}
_BLOCK_SAMPLES = 1 << 20
_FORMATS = {".wav": "WAV", ".flac": "FLAC"}


@dataclasses.dataclass(frozen=True)
class Recording:
    wave: np.ndarray  # Mono float32.
    sample_rate: int

    @property
    def seconds(self) -> float:
        return len(self.wave) / self.sample_rate


def read_audio(path: Path, sample_rate: int | None = None) -> Recording:
    """Decodes a file by its content, whatever its extension, and mixes it to mono.

    It is mixed, and brought to `sample_rate`, a block at a time: only the result is in memory.
    """
    recording, mixed_peak, peaks = _decode(path, sample_rate, channel=None)
    if _is_cut_short(path):
        raise InputError(f"{path}: the file is cut short. Copy it again.")
    if not np.isfinite(peaks).all():
        raise InputError(f"{path}: some samples are not numbers. Export it again.")
    if mixed_peak < 0.1 * peaks.max():
        _log.warning("%s: its channels cancel out, so only the loudest is used.", path)
        recording, _, _ = _decode(path, sample_rate, int(peaks.argmax()))
    return recording


def _decode(
    path: Path, sample_rate: int | None, channel: int | None
) -> tuple[Recording, float, np.ndarray]:
    """One channel or the mean of all, with its peak and each channel's."""
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            rate = sample_rate or file.samplerate
            resampler = soxr.ResampleStream(file.samplerate, rate, 1)
            pcm, peak, peaks, is_last = bytearray(), 0.0, np.zeros(file.channels), False
            while not is_last:
                block = file.read(_BLOCK_SAMPLES, "float32", always_2d=True)
                is_last = not len(block)
                mono = block.mean(axis=1) if channel is None else block[:, channel].copy()
                peak = max(peak, np.abs(mono).max(initial=0))
                peaks = np.maximum(peaks, [np.abs(own).max(initial=0) for own in block.T])
                if rate != file.samplerate:
                    mono = resampler.resample_chunk(mono, is_last)
                pcm += mono.tobytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file.") from None
    except soundfile.SoundFileError:
        raise InputError(
            f"{path}: damaged, or not WAV, FLAC, Ogg or MP3. Replace it, or convert it with "
            "`ffmpeg -i FILE new.wav`."
        ) from None
    return Recording(np.frombuffer(pcm, np.float32), rate), peak, peaks


def _is_cut_short(path: Path) -> bool:
    """Whether a WAV file holds less than its header says. libsndfile reads such files silently."""
    with path.open("rb") as stream:
        if stream.read(12)[:4] != b"RIFF":
            return False
        while len(header := stream.read(8)) == 8:
            name, size = struct.unpack("<4sI", header)
            if name == b"data":  # Programs that write to a pipe declare a huge size.
                return path.stat().st_size - stream.tell() < size < 0x7FFF0000
            stream.seek(size + size % 2, 1)
    return False


def resample(wave: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Gives exactly `resampled_length` samples."""
    if source_rate == target_rate:
        return wave
    length = resampled_length(len(wave), source_rate, target_rate)
    converted = soxr.resample(wave, source_rate, target_rate)[:length]
    return np.pad(converted, (0, length - len(converted)))


def resampled_length(samples: int, source_rate: int, target_rate: int) -> int:
    return samples * target_rate // source_rate


def check_audio_name(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write audio to {path}. End the name with .wav or .flac.")


@contextlib.contextmanager
def audio_writer(path: Path, sample_rate: int) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that appends to a 16-bit file, which appears only when it is whole."""
    check_audio_name(path)
    kind = _FORMATS[path.suffix.lower()]
    with (
        replacing(path) as partial,
        partial.open("wb") as stream,
        soundfile.SoundFile(stream, "w", sample_rate, 1, "PCM_16", format=kind) as file,
    ):
        yield lambda wave: file.write(np.clip(wave, -1.0, 1.0))


def write_audio(path: Path, wave: np.ndarray, sample_rate: int) -> None:
    with audio_writer(path, sample_rate) as write:
        write(wave)
