"""Reading audio files."""

import collections
import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from jaxtts.audio.truncation import is_cut_short
from jaxtts.errors import InputError

_log = logging.getLogger(__name__)

# Those that libsndfile cannot read are here too, so that they are named and not passed over.
AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".sph"),
    *(".m4a", ".aac", ".wma", ".webm"),
}
CHANNELS_CANCEL = "its channels cancel out, so only the loudest is used."
LOWEST_RATE, HIGHEST_RATE = 4000, 384_000
MOST_HOURS = 48
_HEADER_BYTES = 1 << 14  # More than this after an empty header is sound.
_BLOCK_SAMPLES = 1 << 20
_UNKNOWN_LENGTH = 1 << 62  # libsndfile gives more for a FLAC file that was written to a pipe.
_LOUDEST = 2.0**32  # Some programs save whole numbers as floats, without scaling them.


@dataclasses.dataclass(frozen=True)
class Recording:
    wave: np.ndarray  # Mono float32.
    sample_rate: int
    channels_cancel: bool = False  # Then the wave is the loudest of them.

    @property
    def seconds(self) -> float:
        return len(self.wave) / self.sample_rate


def read_audio(path: Path, sample_rate: int | None = None, *, warn: bool = True) -> Recording:
    """Decodes a file by its content, whatever its extension, and mixes it to mono.

    It is mixed, and brought to `sample_rate`, a block at a time: only the result is in memory.
    Without `warn`, it is for the caller to report `channels_cancel`.
    """

    def decode(mixer: _Mixer) -> Recording:
        pcm = bytearray()
        for block in mixer:
            pcm += block.tobytes()
        return Recording(np.frombuffer(pcm, np.float32), mixer.rate)

    mixer = _Mixer(path, sample_rate, channel=None)
    recording, channel = decode(mixer), mixer.channel_to_use(warn)
    if channel is None:
        return recording
    return dataclasses.replace(decode(_Mixer(path, sample_rate, channel)), channels_cancel=True)


def audio_blocks(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """The wave of `read_audio`, a block at a time. The whole file is checked first."""
    mixer = _Mixer(path, None, channel=None)
    collections.deque(mixer, maxlen=0)
    return iter(_Mixer(path, sample_rate, mixer.channel_to_use()))


def audio_seconds(path: Path) -> float:
    """The length that the file's header claims, or 0 if it claims none."""
    with _opened(path) as file:
        return file.frames / file.samplerate if file.frames < _UNKNOWN_LENGTH else 0.0


class _OnePass(soundfile.SoundFile):
    """soundfile seeks after each read. That upsets MP3, and fails on FLAC of unknown length."""

    def seekable(self) -> bool:
        return False


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with path.open("rb") as stream:
            if not stream.read(1):
                raise InputError(f"{path}: the file is empty. Copy it again.")
            stream.seek(0)
            with _OnePass(stream) as file:
                if not LOWEST_RATE <= file.samplerate <= HIGHEST_RATE:
                    raise InputError(
                        f"{path}: its header gives a rate of {file.samplerate:,} Hz, not "
                        f"{LOWEST_RATE:,} to {HIGHEST_RATE:,}. Export it again."
                    )
                _check_length(path, file.frames, file.samplerate)
                if not file.frames and len(stream.read(_HEADER_BYTES)) == _HEADER_BYTES:
                    raise InputError(
                        f"{path}: its header was never finished, and declares no samples. Mend it "
                        "with `ffmpeg -i FILE new.wav`."
                    )
                yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the file.") from None
    except soundfile.SoundFileError:
        raise InputError(
            f"{path}: damaged, or not WAV, FLAC, Ogg or MP3. Replace it, or convert it "
            "with `ffmpeg -i FILE new.wav`."
        ) from None


def _check_length(path: Path, frames: int, rate: int) -> None:
    if MOST_HOURS * 3600 * rate < frames < _UNKNOWN_LENGTH:
        hours = f"{frames / rate / 3600:,.0f} hours, and the limit is {MOST_HOURS}"
        raise InputError(f"{path}: it claims to last {hours}. Export it again, or in parts.")


class _Mixer:
    """Yields blocks of one channel, or of the mean of all, and notes the peaks on the way."""

    def __init__(self, path: Path, sample_rate: int | None, channel: int | None) -> None:
        self._path, self._channel, self.rate = path, channel, sample_rate or 0
        self._mixed_peak, self._peaks, self._lacks_frames = 0.0, np.zeros(1), False

    def __iter__(self) -> Iterator[np.ndarray]:
        with _opened(self._path) as file:
            self.rate = self.rate or file.samplerate
            resampler, is_last = soxr.ResampleStream(file.samplerate, self.rate, 1), False
            size, frames = min(_BLOCK_SAMPLES // file.channels, file.frames), 0
            while not is_last:
                block = file.read(size, "float32", always_2d=True)
                is_last, mono, frames = not len(block), self._mixed(block), frames + len(block)
                _check_length(self._path, frames, file.samplerate)
                same_rate = self.rate == file.samplerate
                yield mono if same_rate else resampler.resample_chunk(mono, is_last)
            self._lacks_frames = frames + file.samplerate // 10 < file.frames < _UNKNOWN_LENGTH

    def _mixed(self, block: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # Samples that are not numbers are reported at the end.
            mono = block.mean(axis=1) if self._channel is None else block[:, self._channel].copy()
        self._mixed_peak = max(self._mixed_peak, np.abs(mono).max(initial=0))
        self._peaks = np.maximum(self._peaks, [np.abs(own).max(initial=0) for own in block.T])
        return mono

    def channel_to_use(self, warn: bool = True) -> int | None:
        """After the last block: refuses a broken file, and gives None if the mean will do."""
        if is_cut_short(self._path, self._lacks_frames):
            raise InputError(f"{self._path}: the file is cut short. Copy it again.")
        if not np.isfinite(self._peaks).all():
            raise InputError(f"{self._path}: some samples are not numbers. Export it again.")
        if self._peaks.max() > _LOUDEST:
            raise InputError(f"{self._path}: some samples are far too large. Export it again.")
        if self._mixed_peak >= 0.1 * self._peaks.max():
            return None
        if warn:
            _log.warning("%s: %s", self._path, CHANNELS_CANCEL)
        return int(self._peaks.argmax())


def resample(wave: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Gives exactly `resampled_length` samples."""
    if source_rate == target_rate:
        return wave
    length = resampled_length(len(wave), source_rate, target_rate)
    converted = soxr.resample(wave, source_rate, target_rate)[:length]
    return np.pad(converted, (0, length - len(converted)))


def resampled_length(samples: int, source_rate: int, target_rate: int) -> int:
    return samples * target_rate // source_rate
