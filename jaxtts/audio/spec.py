"""Everything that defines a mel spectrogram: its settings and its filters."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from jaxtyping import Float

from jaxtts.audio.source_filter import hann
from jaxtts.config import Config, at_least, below, differences, fraction, from_dict
from jaxtts.errors import InputError


@dataclasses.dataclass(frozen=True)
class AudioSpec(Config):
    """The settings of a log-mel. The defaults are HiFi-GAN's.

    The window is a periodic Hann, and the filters are Slaney's, applied to magnitudes.
    """

    sample_rate: int = below(400_000, 22050)
    n_fft: int = below(70_000, 1024)
    hop_length: int = 256
    n_mels: int = below(2000, 80)
    fmin: float = at_least(0, 0.0)
    fmax: float = at_least(500, 8000.0)
    # How far the ends are padded. "center" centres frame t on sample t * hop, and "hop" on the
    # middle of the hop that starts there.
    padding: Literal["center", "hop"] = "hop"
    edges: Literal["reflect", "zeros"] = "reflect"  # What they are padded with.
    log_base: Literal["e", "10"] = "e"
    floor: float = below(1, 1e-5)  # The least value before the logarithm.
    power_offset: float = fraction(1e-9)  # Added under the magnitude's square root.
    peak: float | None = below(2**16, None)  # If set, each clip is scaled to this peak first.
    window_length: int | None = None  # If it is shorter than `n_fft`, which it is centred in.

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.fmin < self.fmax <= self.sample_rate / 2:
            raise InputError(
                f"fmax is {self.fmax:g}, but must be above fmin ({self.fmin:g}) and at most "
                f"half the sample rate ({self.sample_rate / 2:g})."
            )
        if self.hop_length > self.n_fft // 2 or (self.n_fft - self.hop_length) % 2:
            raise InputError(
                f"hop_length is {self.hop_length}, but must be at most half of n_fft "
                f"({self.n_fft}) and differ from it by an even number."
            )
        if self.window_length == self.n_fft:  # Equal mels must have equal settings.
            object.__setattr__(self, "window_length", None)
        if self.window_length and not 2 * self.hop_length <= self.window_length < self.n_fft:
            raise InputError(
                f"window_length is {self.window_length}, but must be from twice the hop "
                f"({2 * self.hop_length}) to n_fft ({self.n_fft})."
            )

    @property
    def window(self) -> np.ndarray:
        """`n_fft` samples."""
        spare = self.n_fft - (self.window_length or self.n_fft)
        return np.pad(hann(self.n_fft - spare), (spare // 2, spare - spare // 2))

    @property
    def silence(self) -> float:
        """The lowest value in a mel."""
        return math.log(self.floor) / self.log_unit

    @property
    def frame_rate(self) -> float:
        """Frames a second."""
        return self.sample_rate / self.hop_length

    @property
    def pad_length(self) -> int:
        """Samples added at each end."""
        return (self.n_fft - (self.hop_length if self.padding == "hop" else 0)) // 2

    @property
    def log_unit(self) -> float:
        """The natural logarithm of the base."""
        return 1.0 if self.log_base == "e" else math.log(10)

    def frame_count(self, samples: Any) -> Any:
        """The frames that a number of samples gives, or an array of numbers."""
        return samples // self.hop_length + (self.padding == "center") * (samples > 0)

    def frames_to_seconds(self, frames: Any) -> Any:
        """The time of the boundary that has this many frames before it."""
        return (frames - 0.5 * (self.padding == "center")) / self.frame_rate

    def frame_times(self, frames: int, first: int = 0) -> np.ndarray:
        """The seconds at the centre of each of these frames."""
        return self.frames_to_seconds(np.arange(first, first + frames) + 0.5)

    def seconds_to_frames(self, seconds: Any) -> Any:
        """The inverse of `frames_to_seconds`. The result is not rounded."""
        return seconds * self.frame_rate + 0.5 * (self.padding == "center")

    def check_same(self, other: "AudioSpec", names: str) -> None:
        """Refuses to join two parts, called `names`, whose mels differ."""
        if clashes := differences(other, self):
            raise InputError(
                f"{names} use different mels: {'; '.join(clashes.values())}. "
                "Train them with the same audio settings."
            )


def stored_spec(stored: Mapping[str, Any]) -> AudioSpec:
    """Refuses a missing setting, since the model may not have been trained with the default."""
    optional = "edges", "window_length"  # Older files lack these.
    if missing := vars(AudioSpec()).keys() - {*stored, *optional}:
        raise InputError(f"`audio` lacks {min(missing)}.")
    return from_dict(AudioSpec, stored)


@functools.cache
def filterbank(spec: AudioSpec) -> Float[np.ndarray, "mels bins"]:
    """Slaney's filters, equal to librosa's, which takes seconds to import."""
    bins = np.fft.rfftfreq(spec.n_fft, 1 / spec.sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(_band_edges(spec), 3)
    triangles = [np.interp(bins, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
    return np.array(triangles, np.float32)


def band_centres(spec: AudioSpec) -> Float[np.ndarray, "mels"]:
    """In Hz."""
    return _band_edges(spec)[1:-1]


def _band_edges(spec: AudioSpec) -> np.ndarray:
    step = np.log(6.4) / 27  # The scale is linear up to 1 kHz, which is mel 15, then logarithmic.
    low, high = (
        hz * 0.015 if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (spec.fmin, spec.fmax)
    )
    mels = np.linspace(low, high, spec.n_mels + 2)
    return np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))


HIFIGAN = AudioSpec()
MELGAN = AudioSpec(padding="center", power_offset=0.0)
VIETTTS = AudioSpec(sample_rate=16000)
TOUCAN = AudioSpec(
    sample_rate=16000,
    fmin=40.0,
    padding="center",
    log_base="10",
    floor=1e-10,
    power_offset=0.0,
    peak=1.0,
)
DIFFSINGER = AudioSpec(
    sample_rate=24000,
    n_fft=512,
    hop_length=128,
    fmin=30.0,
    fmax=12000.0,
    padding="center",
    edges="zeros",
    log_base="10",
    floor=1e-10,
    power_offset=0.0,
)
