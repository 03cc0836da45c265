"""A mel on disk is a `.npy` file of `[mels, frames]`, as `gta` and the legacy tools write it."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxtts.audio.spec import AudioSpec
from jaxtts.errors import InputError

_HIGHEST = 7.0  # As a natural logarithm. Audio at full scale stays under 4.
_BELOW_FLOOR = 15.0


def is_mel_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_mel(path: Path, spec: AudioSpec) -> Float[np.ndarray, "frames mels"]:
    wanted = f"[{spec.n_mels}, frames]"
    try:
        mel = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file.") from None
    except (ValueError, EOFError):
        raise InputError(
            f"{path}: damaged, or not a plain array. Save {wanted} with numpy.save."
        ) from None
    if mel.ndim == 3 and len(mel) == 1:  # A batch of one.
        mel = mel[0]
    if mel.ndim != 2 or len(mel) != spec.n_mels or not mel.size:
        swapped = mel.ndim == 2 and mel.shape[1] == spec.n_mels
        cure = "Transpose it." if swapped else "Make it with this model's mel settings."
        raise InputError(f"{path} has shape {list(mel.shape)}, but must be {wanted}. {cure}")
    if mel.dtype.kind != "f" or not np.isfinite(mel).all():
        raise InputError(f"{path}: some values are not finite floats. Make the mel again.")
    low, high = float(mel.min()), float(mel.max())
    lowest = np.log(spec.floor) - _BELOW_FLOOR
    if low * spec.log_unit < lowest or high * spec.log_unit > _HIGHEST or high > low >= 0:
        raise InputError(
            f"{path} runs from {low:.3g} to {high:.3g}, which is no log-mel in base "
            f"{spec.log_base}. Give the logarithm of the magnitudes, not decibels."
        )
    return np.array(mel.T, np.float32, order="C")
