"""Encodes a wave with FFmpeg as it is made. Each packet goes to the file at once."""

from typing import Any, NamedTuple

import av
import numpy as np

from jaxtts.audio.recording import to_pcm


class Format(NamedTuple):
    container: str
    codec: str
    media_type: str
    bit_rate: int = 0


FORMATS = {
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg", 64_000),
    "opus": Format("ogg", "libopus", "audio/ogg", 40_000),
    "aac": Format("adts", "aac", "audio/aac", 64_000),
    "flac": Format("flac", "flac", "audio/flac"),
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm"),
    "m4a": Format("ipod", "aac", "audio/mp4", 64_000),  # Only this one needs a file that can seek.
}
# The same wave gives the same bytes, and Ogg holds back a tenth of a second at most.
_MUXING = {"fflags": "+bitexact", "flush_packets": "1", "page_duration": "100000"}
_CODING = {"aac": {"aac_coder": "fast"}}


class Encoder:
    """A rate that the codec lacks becomes its next higher one, or else its highest."""

    def __init__(self, file: Any, name: str, sample_rate: int) -> None:
        container, codec, _, bit_rate = FORMATS[name]
        rates = sorted(av.Codec(codec, "w").audio_rates or [sample_rate])
        self.rate = next((rate for rate in rates if rate >= sample_rate), rates[-1])
        self._file = av.open(file, "w", container, container_options=dict(_MUXING))
        settings: dict[str, Any] = {"layout": "mono", "bit_rate": bit_rate}
        self._stream: Any = self._file.add_stream(codec, self.rate, _CODING.get(codec), **settings)
        self._source_rate, self._samples, self.packets = sample_rate, 0, 0

    def write(self, wave: np.ndarray) -> None:
        if not len(wave):
            return
        frame = av.AudioFrame.from_ndarray(to_pcm(wave)[None], "s16", "mono")
        frame.sample_rate, frame.pts = self._source_rate, self._samples
        self._samples += len(wave)
        self._mux(frame)

    def close(self) -> None:
        with self._file:
            self._mux(None)

    def _mux(self, frame: av.AudioFrame | None) -> None:
        packets = self._stream.encode(frame)
        self.packets += len(packets)
        self._file.mux(packets)
