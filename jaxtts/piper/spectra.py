"""Complex numbers and Fourier transforms, which ONNX lacks or is slow at, as real tensors."""

import dataclasses
from typing import Any

import numpy as np

from jaxtts.audio.source_filter import polar
from jaxtts.piper.operations import composite
from jaxtts.piper.tensor import Namespace, Tensor


@dataclasses.dataclass(frozen=True)
class Spectra:
    real: Any
    imag: Any

    def __add__(self, other: "Spectra") -> "Spectra":
        return Spectra(self.real + other.real, self.imag + other.imag)

    def __mul__(self, other: Any) -> "Spectra":
        if not isinstance(other, Spectra):
            return Spectra(self.real * other, self.imag * other)
        real = self.real * other.real - self.imag * other.imag
        return Spectra(real, self.real * other.imag + self.imag * other.real)

    def __array_namespace__(self) -> Namespace:
        return Namespace()

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.real.shape


@polar.register(Tensor)
def _polar(log_gains: Any, phases: Any) -> Spectra:
    return Spectra(np.cos(phases), np.sin(phases)) * np.exp(log_gains)


@composite(np.fft.rfft)
def _rfft(pieces: Any) -> Spectra:
    """A transform is linear, so its matrix is what it makes of each unit impulse."""
    matrix = np.fft.rfft(np.eye(pieces.shape[-1])).astype(np.complex64)
    return Spectra(pieces @ matrix.real, pieces @ matrix.imag)


@composite(np.fft.irfft)
def _irfft(spectra: Spectra) -> Any:
    units = np.eye(spectra.shape[-1])
    cosines, sines = (np.fft.irfft(units * part).astype(np.float32) for part in (1, 1j))
    return spectra.real @ cosines + spectra.imag @ sines
