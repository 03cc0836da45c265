"""The log-mel, with its bands before its frames."""

import torch
import torch.nn.functional as F
from torch import Tensor

from twins.layers import length_mask
from twins.twin import Settings


class Mel:
    """`spec` has an `AudioSpec`'s fields and properties, and its `filterbank`."""

    def __init__(self, spec: Settings) -> None:
        self.spec, self._filters = spec, torch.tensor(spec.filterbank)
        self._window = torch.hann_window(spec.n_fft)

    def of_padded(self, padded: Tensor) -> Tensor:
        spec = self.spec
        stft = torch.stft(
            padded, spec.n_fft, spec.hop_length, None, self._window, False, return_complex=True
        )
        magnitude = torch.sqrt(stft.real.square() + stft.imag.square() + spec.power_offset)
        return (self._filters @ magnitude).clamp(min=spec.floor).log() / spec.log_unit

    def of_whole(self, wave: Tensor) -> Tensor:
        return self.of_padded(self._reflected(wave))

    def of_clips(self, wave: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mel of clips that each end at their own length, their frames, and a mask."""
        spec = self.spec
        if spec.peak is not None:
            wave = wave * (spec.peak / wave.abs().amax(1, keepdim=True).clamp(min=1e-8))
        padded = torch.zeros(len(wave), wave.shape[1] + 2 * spec.pad_length)
        for row, own, length in zip(padded, wave, lengths.tolist(), strict=True):
            row[: length + 2 * spec.pad_length] = self._reflected(own[None, :length])[0]
        mel, frames = self.of_padded(padded), lengths // spec.hop_length
        frames += spec.padding == "center"
        return mel, frames, length_mask(frames, mel.shape[2])

    def _reflected(self, wave: Tensor) -> Tensor:
        return F.pad(wave, (self.spec.pad_length,) * 2, "reflect")
