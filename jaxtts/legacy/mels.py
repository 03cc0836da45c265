"""Mels as other projects save them: HiFi-GAN with NumPy, and MelGAN with `torch.save`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxtts.audio.mel_files import check_unchanged, read_mel, validate_mel
from jaxtts.audio.spec import AudioSpec
from jaxtts.errors import InputError
from jaxtts.io.paths import fetched
from jaxtts.legacy.torch_file import read_torch_file

_SUFFIXES = ".npy", ".mel", ".pt", ".pth"


def is_mel_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def expand_mel_folders(paths: Sequence[Path]) -> list[Path]:
    """Replaces each folder that holds mels by those mels, without any recordings beside them."""
    files = []
    for path in paths:
        inside = sorted(path.iterdir()) if path.is_dir() else []
        files += [file for file in inside if is_mel_file(file) and file.name[0] != "."] or [path]
    return files


def read_any_mel(path: Path, spec: AudioSpec) -> Float[np.ndarray, "frames mels"]:
    check_unchanged(path.parent, path.name)
    local = fetched(path)
    with local.open("rb") as file:
        is_numpy = file.read(6) == np.lib.format.MAGIC_PREFIX  # Some call theirs .mel too.
    if is_numpy or path.suffix.lower() == ".npy":
        return read_mel(local, spec)
    if not isinstance(mel := read_torch_file(local), np.ndarray):
        raise InputError(f"{path} holds no mel. Save one tensor of [{spec.n_mels}, frames] alone.")
    return validate_mel(mel, path, spec)
