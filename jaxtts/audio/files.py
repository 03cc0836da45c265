"""Reading a recording as one channel at one rate."""

import dataclasses
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
import soxr

from jaxtts.audio.channels import Mixer
from jaxtts.audio.decoding import Part, split_joined
from jaxtts.audio.recording import Recording
from jaxtts.errors import InputError

_BLOCK_SAMPLES = 1 << 16
_LOUDEST = 2.0**32  # Some programs save whole numbers as floats, without scaling them.


def read_audio(path: Path, sample_rate: int | None = None) -> Recording:
    """Decodes a file by its content, whatever its extension, and mixes it to mono."""
    return AudioReader(path, sample_rate or 0).recording()


def audio_blocks(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """The wave of `read_audio`, a block at a time. A first pass checks the whole file."""
    reader = AudioReader(path, sample_rate)
    for _ in reader:
        pass
    return iter(reader)


@dataclasses.dataclass
class AudioReader:
    """Yields mono blocks. If the first pass makes the mixer choose a channel, the next uses it."""

    path: Path
    rate: int = 0  # 0 becomes the highest in the file.
    longest: float = 48 * 3600.0  # Seconds.
    warn: bool = True  # When one channel is taken.
    content: bytes | None = None  # Stands in for the file.
    mixer: Mixer = dataclasses.field(default_factory=Mixer)
    cure: str = "Cut it up, as `jaxtts split` does."  # For one that is too long.

    def recording(self) -> Recording:
        pcm, chosen = bytearray(), len(self.mixer.chosen)
        for block in self:
            pcm += block.tobytes()
        if len(self.mixer.chosen) > chosen:
            return self.recording()
        return Recording(np.frombuffer(pcm, np.float32), self.rate, bool(chosen))

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            if not (self.content or self.path.stat().st_size):
                raise InputError(f"{self.path}: the file is empty. Copy it again.")
            with io.BytesIO(self.content) if self.content else self.path.open("rb") as file:
                yield from self._blocks(split_joined(file))
        except (av.FFmpegError, ValueError, EOFError) as error:
            cause = "the file is" if type(error) is EOFError else "damaged, not audio, or"
            raise InputError(f"{self.path}: {cause} cut short. Copy it again.") from None
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror or error}. Check the file.") from None

    def _blocks(self, parts: list[Part]) -> Iterator[np.ndarray]:
        rates, lengths = zip(*(part.probe(self.longest) for part in parts), strict=True)
        self._check(max(rates), sum(lengths))
        self.rate, seconds = self.rate or max(rates), 0.0
        decoded = (frame for part in parts for frame in part.frames())
        runs = itertools.groupby(decoded, lambda f: (f.rate, f.layout.name, f.format.name))
        for run, ((rate, *_), frames) in enumerate(runs):
            resampler = soxr.ResampleStream(rate, self.rate, 1)
            for block in _float_blocks(frames):
                seconds += len(block) / rate
                self._check(rate, seconds, np.abs(block).max())
                mono = self.mixer.mono(run, block, rate)
                yield mono if rate == self.rate else resampler.resample_chunk(mono)
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
            self.mixer.end(run, self.path, self.warn)

    def _check(self, rate: int, seconds: float, peak: float = 0.0) -> None:
        if not 4000 <= rate <= 384_000:
            raise InputError(f"{self.path}: {rate:,} Hz is not a rate of 4 to 384 kHz. Convert it.")
        if seconds > self.longest:
            limit = f"the limit of {self.longest / 60:,g} minutes"
            raise InputError(f"{self.path} is over {limit}. {self.cure}")
        if not peak <= _LOUDEST:
            raise InputError(f"{self.path}: samples are not numbers, or huge. Export it again.")


def _float_blocks(frames: Iterable[av.AudioFrame]) -> Iterator[np.ndarray]:
    """Arrays of `[samples, channels]`."""
    converter = av.AudioResampler("flt", frame_size=_BLOCK_SAMPLES)
    for frame in itertools.chain(frames, [None]):  # None flushes it.
        for block in converter.resample(frame):
            yield block.to_ndarray().reshape(block.samples, -1)
