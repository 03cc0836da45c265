"""The examples of a data set that TFDS has built, each of which can be read by itself.

TFDS reads TFRecord files only from the start, and needs tensorflow-io to decode stored FLAC.
"""

import dataclasses
import functools
import struct
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.audio.recording import Recording
from jaxtts.errors import InputError
from jaxtts.io.paths import as_path, fetched

_HEADER = struct.Struct("<Q4x")  # A TFRecord's length and a checksum. Another follows its data.
_CHECKSUM_BYTES = 4
_FULL_SCALE = 32768  # TFDS stores 16-bit samples as they are, whatever type it declares.


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    """Stands for a clip's audio file."""

    name: str
    read_bytes: Callable[[], bytes]
    sample_rate: int

    def __str__(self) -> str:
        return self.name

    def recording(self) -> Recording:
        from jaxtts.audio.files import AudioReader  # Training must not import PyAV.

        speech = _features(self.read_bytes())["speech"]
        if not speech.bytes_list.value:
            samples = np.array(speech.int64_list.value, np.float32)
            return Recording(samples / _FULL_SCALE, self.sample_rate)
        try:
            return AudioReader(Path(self.name), content=speech.bytes_list.value[0]).recording()
        except InputError:
            raise InputError(f"{self}: damaged. Delete the data set, and run again.") from None


def built_examples(builder: Any, split: str) -> Iterator[dict[str, Any]]:
    """What the builder's generator gave, with a `Record` for the speech."""
    from google.protobuf.message import DecodeError

    info, count = builder.info, 0
    damaged = InputError(f"{builder.data_dir} is damaged. Delete it, and run again.")
    try:
        for read in _readers(builder, split):
            features = _features(read())
            example = {
                name: _value(feature, info.features[name])
                for name, feature in features.items()
                if name != "speech"
            }
            name, count = f"{example['id']} in {builder.data_dir}", count + 1
            yield example | {"speech": Record(name, read, info.features["speech"].sample_rate)}
    except (OSError, LookupError, ValueError, RuntimeError, DecodeError, struct.error):
        raise damaged from None
    if count != info.splits[split].num_examples:
        raise damaged


def _readers(builder: Any, split: str) -> Iterator[Callable[[], bytes]]:
    if builder.info.file_format and builder.info.file_format.value != "tfrecord":
        yield from _random_access(builder, split)
        return
    for path in (fetched(as_path(name)) for name in builder.info.splits[split].filepaths):
        start, size = 0, path.stat().st_size
        while start < size:
            (length,) = _HEADER.unpack(_read_range(path, start, _HEADER.size))
            start += _HEADER.size
            if start + length > size:
                raise ValueError
            yield functools.partial(_read_range, path, start, length)
            start += length + _CHECKSUM_BYTES


def _random_access(builder: Any, split: str) -> Iterator[Callable[[], bytes]]:
    from tensorflow_datasets.core.decode import DeserializeMethod

    source = builder.as_data_source(split, deserialize_method=DeserializeMethod.RAW_BYTES)
    lock = threading.Lock()

    def read(index: int) -> bytes:
        with lock:
            return source[index]

    return (functools.partial(read, index) for index in range(len(source)))


def _read_range(path: Path, start: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(length)


def _features(record: bytes) -> Any:
    from tensorflow_datasets.proto.tf_example_generated_pb2 import Example

    return Example.FromString(record).features.feature


def _value(feature: Any, kind: Any) -> str | int:
    if feature.bytes_list.value:
        return feature.bytes_list.value[0].decode()
    number = feature.int64_list.value[0]
    return kind.int2str(number) if hasattr(kind, "int2str") else number
