"""Reading a recording as one channel at one rate."""

import collections
import dataclasses
import io
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soxr

from jaxtts.audio.channels import CHANNELS_CANCEL, channel_powers, speech_channel
from jaxtts.audio.decoding import Part, parts_of
from jaxtts.errors import InputError

_log = logging.getLogger(__name__)

LOWEST_RATE, HIGHEST_RATE = 4000, 384_000
MOST_HOURS = 48
_BLOCK_SAMPLES = 1 << 16
_LOUDEST = 2.0**32  # Some programs save whole numbers as floats, without scaling them.


@dataclasses.dataclass(frozen=True)
class Recording:
    wave: np.ndarray  # Mono float32.
    sample_rate: int
    channels_cancel: bool = False  # Then the wave is the one with the most speech.

    @property
    def seconds(self) -> float:
        return len(self.wave) / self.sample_rate


def read_audio(path: Path, sample_rate: int | None = None) -> Recording:
    """Decodes a file by its content, whatever its extension, and mixes it to mono."""
    return Reader(path, sample_rate or 0).recording()


def audio_blocks(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """The wave of `read_audio`, a block at a time. The whole file is checked first."""
    collections.deque(reader := Reader(path, sample_rate), maxlen=0)
    return iter(reader)


@dataclasses.dataclass
class Reader:
    """Yields the mean of the channels. After one pass, it knows where one channel is better."""

    path: Path
    rate: int = 0  # 0 becomes the highest in the file.
    longest: float = MOST_HOURS * 3600.0
    warn: bool = True  # Of channels that cancel.
    content: bytes | None = None  # Stands in for the file.
    chosen: dict[int, int] = dataclasses.field(default_factory=dict)  # Channels, by run.

    def recording(self) -> Recording:
        pcm, known = bytearray(), len(self.chosen)
        for block in self:
            pcm += block.tobytes()
        if len(self.chosen) > known:
            return self.recording()
        return Recording(np.frombuffer(pcm, np.float32), self.rate, bool(known))

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            if not (self.content or self.path.stat().st_size):
                raise InputError(f"{self.path}: the file is empty. Copy it again.")
            with io.BytesIO(self.content) if self.content else self.path.open("rb") as file:
                yield from self._blocks(parts_of(file))
        except (av.FFmpegError, ValueError, EOFError) as error:
            cause = "cut short" if type(error) is EOFError else "damaged, cut short or not audio"
            raise InputError(f"{self.path}: the file is {cause}. Copy it again.") from None
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror or error}. Check the file.") from None

    def _blocks(self, parts: list[Part]) -> Iterator[np.ndarray]:
        rates, lengths = zip(*(part.survey(self.longest) for part in parts), strict=True)
        self._check(max(rates), sum(lengths))
        self.rate, seconds = self.rate or max(rates), 0.0
        frames = (frame for part in parts for frame in part.frames())
        runs = itertools.groupby(frames, lambda f: (f.rate, f.layout.name, f.format.name))
        for run, ((rate, *_), own) in enumerate(runs):
            convert = av.AudioResampler("flt", frame_size=_BLOCK_SAMPLES).resample
            resample, powers = soxr.ResampleStream(rate, self.rate, 1).resample_chunk, []
            for frame in itertools.chain.from_iterable(map(convert, itertools.chain(own, [None]))):
                block = frame.to_ndarray().reshape(frame.samples, -1)
                self._check(rate, seconds := seconds + len(block) / rate, np.abs(block).max())
                powers += [channel_powers(block, rate)] if block.shape[1] > 1 else []
                mono = block[:, self.chosen[run]].copy() if run in self.chosen else block.mean(1)
                yield mono if rate == self.rate else resample(mono)
            yield resample(np.zeros(0, np.float32), last=True)
            if run not in self.chosen and (channel := speech_channel(powers)) is not None:
                self.chosen[run] = channel
                if self.warn:
                    _log.warning("%s: %s", self.path, CHANNELS_CANCEL)

    def _check(self, rate: int, seconds: float, peak: float = 0.0) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            rates = f"{rate:,} Hz, not {LOWEST_RATE:,} to {HIGHEST_RATE:,}"
            raise InputError(f"{self.path}: it has a rate of {rates}. Export it again.")
        if seconds > self.longest:
            limit = f"the limit of {self.longest / 60:,g} minutes"
            raise InputError(f"{self.path} is over {limit}. Cut it up, as `jaxtts split` does.")
        if not peak <= _LOUDEST:
            raise InputError(f"{self.path}: samples are not numbers, or huge. Export it again.")


def resample(wave: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Gives exactly `resampled_length` samples."""
    if source_rate == target_rate:
        return wave
    length = resampled_length(len(wave), source_rate, target_rate)
    converted = soxr.resample(wave, source_rate, target_rate)[:length]
    return np.pad(converted, (0, length - len(converted)))


def resampled_length(samples: int, source_rate: int, target_rate: int) -> int:
    return samples * target_rate // source_rate
