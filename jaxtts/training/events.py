"""A run's TensorBoard events, as bytes. tensorboardX's own writer hangs on a full disk."""

import struct
import time
from typing import Any

from jaxtts.workarounds import without_torch

with without_torch():
    from tensorboardX.proto.event_pb2 import Event, SessionLog
    from tensorboardX.proto.summary_pb2 import Summary
    from tensorboardX.record_writer import masked_crc32c


def file_header() -> bytes:
    return _record(file_version="brain.Event:2")


def restart(step: int) -> bytes:
    """It makes TensorBoard drop what it has from this step on."""
    return _record(step=step, session_log=SessionLog(status=SessionLog.START))


def scalar(step: int, name: str, value: float) -> bytes:
    return _summary(step, tag=name, simple_value=value)


def audio(step: int, name: str, wav: bytes, sample_rate: int) -> bytes:
    fields = {"sample_rate": sample_rate, "num_channels": 1, "content_type": "audio/wav"}
    return _summary(step, tag=name, audio=Summary.Audio(encoded_audio_string=wav, **fields))


def image(step: int, name: str, png: bytes) -> bytes:
    width, height = struct.unpack_from(">II", png, 16)
    picture = Summary.Image(width=width, height=height, encoded_image_string=png)
    return _summary(step, tag=name, image=picture)


def _summary(step: int, **value: Any) -> bytes:
    return _record(step=step, summary=Summary(value=[Summary.Value(**value)]))


def _record(**fields: Any) -> bytes:
    event = Event(wall_time=time.time(), **fields).SerializeToString()
    parts = struct.pack("<Q", len(event)), event
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)
