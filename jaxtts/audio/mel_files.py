"""A mel on disk is a `.npy` file of `[mels, frames]`, as `gta` and the legacy tools write it."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from jaxtyping import Float

from jaxtts.audio.spec import AudioSpec, stored_spec
from jaxtts.errors import InputError
from jaxtts.io.records import read_record, reporting_damage, write_record

_log = logging.getLogger(__name__)

CHECKSUMS = "checksums.json"
_CURE = "Make the mels again."
_HIGHEST = 7.0  # As a natural logarithm. Audio at full scale stays under 4.
_BELOW_FLOOR = 15.0
# The quietest tenth of a mel of speech lies near -9 as a natural logarithm, and near -4 in base 10.
_QUIET_IN_BASE_TEN = -5.2
_LOUDEST_IN_BASE_TEN = 1.2


class _SpecRecord(msgspec.Struct):
    audio: dict[str, Any]


def record_spec(folder: Path, spec: AudioSpec) -> None:
    """A `.npy` file cannot say how its mel was made, so its folder does."""
    write_record(folder / "gta.json", "gta", {"audio": dataclasses.asdict(spec)})


def check_recorded_spec(folder: Path, spec: AudioSpec) -> None:
    if (folder / "gta.json").exists():
        recorded = read_record(folder / "gta.json", "gta", _CURE, _SpecRecord)
        with reporting_damage(folder / "gta.json", _CURE):
            stored = stored_spec(recorded.audio)
        stored.check_same(spec, f"{folder} and this model")


def check_unchanged(folder: Path, only: str | None = None) -> None:
    """Verifies the checksums of the files that `gta` wrote in this folder, or of `only` one."""
    if (record := folder / CHECKSUMS).exists():
        cure = f"{_CURE} If you changed it on purpose, delete {CHECKSUMS}."
        read_record(record, "gta", cure, msgspec.Struct, only)


def read_mel(path: Path, spec: AudioSpec) -> Float[np.ndarray, "frames mels"]:
    """A view of the file, which is read only as far as it is used."""
    try:
        mel = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file.") from None
    except (ValueError, EOFError):
        cure = f"Save [{spec.n_mels}, frames] with numpy.save."
        raise InputError(f"{path}: damaged, or not a plain array. {cure}") from None
    return validate_mel(mel, path, spec)


def validate_mel(mel: np.ndarray, path: Path, spec: AudioSpec) -> Float[np.ndarray, "frames mels"]:
    """The array from the file at `path`, if it can be a mel with these settings."""
    check_recorded_spec(path.parent, spec)
    wanted = f"[{spec.n_mels}, frames]"
    if mel.ndim == 3 and len(mel) == 1:  # A batch of one.
        mel = mel[0]
    if mel.ndim != 2 or len(mel) != spec.n_mels or not mel.size:
        swapped = mel.ndim == 2 and mel.shape[1] == spec.n_mels
        cure = "Transpose it." if swapped else "Make it with this model's mel settings."
        raise InputError(f"{path} has shape {list(mel.shape)}, but must be {wanted}. {cure}")
    low, high = (float(mel.min()), float(mel.max())) if mel.dtype.kind == "f" else (np.nan,) * 2
    if not np.isfinite([low, high]).all():
        raise InputError(f"{path}: some values are not finite floats. Make the mel again.")
    lowest = np.log(spec.floor) - _BELOW_FLOOR
    if low * spec.log_unit < lowest or high * spec.log_unit > _HIGHEST or high > low >= 0:
        raise InputError(
            f"{path} runs from {low:.3g} to {high:.3g}, which is no log-mel in base "
            f"{spec.log_base}. Give the logarithm of the magnitudes, not decibels."
        )
    quiet = np.percentile(mel[:, :: mel.shape[1] // 2000 + 1], 10)
    if spec.log_base == "e" and quiet > _QUIET_IN_BASE_TEN and high < _LOUDEST_IN_BASE_TEN:
        _log.warning("%s looks like a mel in base 10. If it is, multiply it by 2.3026.", path)
    return np.asarray(mel.T, np.float32)
