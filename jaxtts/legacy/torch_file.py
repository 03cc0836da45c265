"""Reads and writes `torch.save` files as plain dictionaries of NumPy arrays.

Nothing in a file is ever run. torch's `weights_only` reader refuses every class that it does not
know, so each one that a file names is replaced here by a stand-in that does nothing.
"""

import collections
import logging
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.errors import InputError, some
from jaxtts.io.storage import replacing

_log = logging.getLogger(__name__)

_SAFE_TORCH = "2.10"  # Before it, a file can corrupt memory despite `weights_only`: CVE-2026-24747.
_ZIP = b"PK\x03\x04"
_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")  # It opens the older container.
_UNKNOWN_NAME = re.compile(r"GLOBAL (\S+) was not an allowed global")
_BLOCKED_NAME = re.compile(r"GLOBAL (\S+) whose module")
_MAX_STAND_INS = 100
_AGAIN = "Download or copy it again."
_SIGNATURES = [
    (rb"$", f"is empty. {_AGAIN}"),
    (rb"version https://git-lfs", "is a Git LFS pointer, not the checkpoint. Run `git lfs pull`."),
    (rb"(\.\./)*(\.git|/)\S*annex/objects", "is a git-annex pointer. Run `git annex get`."),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|head)", "is a web page. Download the file."),
    (rb"\x1f\x8b|BZh|\xfd7zXZ|7z\xbc\xaf|Rar!|(?s:.{257})ustar", "is an archive. Unpack it."),
    (rb"RIFF|fLaC|OggS|ID3", "is audio, not a checkpoint. Give the model's file."),
    (rb"\x93NUMPY", "is a NumPy array, not a checkpoint. Give the model's file."),
    (rb'(?s:.{8})\{"', "is a safetensors file. Give its bundle's folder, or a torch.save file."),
    (rb"(\xef\xbb\xbf)?\s*[{\[]", "is JSON, not a checkpoint. Give the file with the weights."),
    (rb"\x80[\x02-\x05]", "is a pickle that torch.save did not write. Give a PyTorch checkpoint."),
    (rb"", "is not a PyTorch checkpoint. Give a file that torch.save wrote."),
]


class _StandIn:
    """Takes the place of any class or function. It accepts anything and keeps nothing."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _DictionaryStandIn:
    """torch's reader puts items only into plain dictionaries."""

    def __new__(cls, *arguments: Any) -> Any:
        return collections.OrderedDict()


def read_torch_file(path: Path) -> Any:
    _check_signature(path)
    check_safe_torch(path)
    torch = _torch(path)
    stand_ins: dict[str, type] = {}
    for _ in range(_MAX_STAND_INS):
        allowed = [(kind, name) for name, kind in stand_ins.items()]
        allowed += [(kind, f"builtins.{name}") for name, kind in stand_ins.items()]
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                torch.serialization.safe_globals(allowed),
                path.open("rb") as stream,
            ):
                content = torch.load(stream, map_location="cpu", weights_only=True)
        except Exception as error:  # A damaged file can raise nearly anything.
            _add_stand_in(path, error, stand_ins)
            continue
        if stand_ins:
            _log.info("%s: left out its Python objects, unrun: %s.", path, some(stand_ins))
        return _to_numpy(content, torch)
    raise InputError(f"{path} is mostly Python objects. Save its state dicts alone.")


def write_torch_file(path: Path, content: Mapping[str, Any]) -> None:
    """In the older container, which the torch of the original projects can read too."""
    torch = _torch(path)

    def tensors(item: Any) -> Any:
        if isinstance(item, Mapping):
            return collections.OrderedDict((key, tensors(value)) for key, value in item.items())
        return torch.from_numpy(item.copy()) if isinstance(item, np.ndarray) else item

    with replacing(path) as partial, partial.open("wb") as stream:
        torch.save(dict(tensors(content)), stream, _use_new_zipfile_serialization=False)


def check_safe_torch(source: Path | str) -> None:
    """To be called before torch, or a library on it, opens weights that someone else made."""
    version = str(_torch(source).__version__)
    from packaging.version import Version

    if Version(version) < Version(_SAFE_TORCH):  # A preview of that release is older too.
        raise InputError(
            f"{source} is not opened, since a file can make torch {version} run its code. "
            f"Run `pip install 'torch>={_SAFE_TORCH}'`."
        )


def _torch(path: Path | str) -> Any:
    try:
        import torch
    except ImportError:
        raise InputError(
            f"{path} is a PyTorch file, and torch is not installed. Run `pip install torch`."
        ) from None
    return torch


def _check_signature(path: Path) -> None:
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Give a checkpoint file.")
    with path.open("rb") as stream:
        head = stream.read(512)
    if head.startswith(_ZIP):
        _check_zip(path)
    elif not (head.startswith(b"\x80") and _MAGIC_NUMBER in head[:32]):
        cause = next(text for pattern, text in _SIGNATURES if re.match(pattern, head))
        raise InputError(f"{path} {cause}")


def _check_zip(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.rpartition("/")[2] for name in archive.namelist()}
            # torch's reader checks no sums. Its writer can be told to leave them at 0.
            has_sums = all(part.CRC for part in archive.filelist if part.file_size)
            damaged = archive.testzip() if has_sums else None
    except (zipfile.BadZipFile, EOFError, NotImplementedError, RuntimeError):
        raise InputError(f"{path} is cut short or damaged. {_AGAIN}") from None
    if damaged:
        raise InputError(f"{path} is damaged: {damaged} fails its checksum. {_AGAIN}")
    if "constants.pkl" in names:
        raise InputError(f"{path} is a TorchScript program. Give the checkpoint it was made from.")
    if "data.pkl" not in names:
        raise InputError(f"{path} is a zip archive, not a checkpoint. Unpack it.")


def _add_stand_in(path: Path, error: Exception, stand_ins: dict[str, type]) -> None:
    """Adds what the reader lacked, or raises the reason why that cannot help."""
    message = str(error)
    if (unknown := _UNKNOWN_NAME.search(message)) and unknown[1] not in stand_ins:
        name = unknown[1]
        stand_ins[name] = type(name, (_StandIn,), {})
    elif kinds := [n for n in stand_ins if "SETITEM" in message and f"{n}'>" in message]:
        stand_ins[kinds[0]] = type(kinds[0], (_DictionaryStandIn,), {})
    elif blocked := _BLOCKED_NAME.search(message):
        raise InputError(f"{path} would call {blocked[1]}, which was not done. Do not trust it.")
    elif "Can only" in message or re.search(r"Unsupported operand (149|67)\b", message):
        raise InputError(
            f"{path} is pickled in a way that cannot be read safely. If you trust it, save its "
            "state dicts alone, with torch.save's default pickle protocol."
        )
    else:
        raise InputError(f"{path} is cut short or damaged. {_AGAIN}")


def _to_numpy(item: Any, torch: Any) -> Any:
    if isinstance(item, torch.Tensor):
        tensor = item.detach()
        if tensor.is_meta or tensor.is_quantized or tensor.layout != torch.strided:
            return None
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(item, dict):
        return {key: _to_numpy(value, torch) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_to_numpy(value, torch) for value in item]
    return None if isinstance(item, _StandIn) else item
