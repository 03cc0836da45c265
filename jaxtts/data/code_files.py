"""Codes in files of their own, and the `path|text` lists that DL-Art-School trains from."""

import contextlib
import logging
import os
from pathlib import Path, PurePosixPath

import numpy as np

from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.corpus.metadata import read_table
from jaxtts.corpus.names import folded
from jaxtts.data.prepared import SPLITS, PreparedClip, PreparedData
from jaxtts.data.splits import split_by_name
from jaxtts.errors import InputError, counted, some
from jaxtts.io.paths import as_path, fetched
from jaxtts.io.storage import digest
from jaxtts.legacy.torch_file import read_torch_file
from jaxtts.text.tokens import Utterance

_log = logging.getLogger(__name__)

_FOLDER = "quantized_mels"
_SUFFIXES = ".pth", ".npy"


def is_code_file(path: Path) -> bool:
    return path.suffix.lower() in (*_SUFFIXES, ".pt")


def read_codes(path: Path) -> np.ndarray:
    """One clip's codes, from `numpy.save` or `torch.save`."""
    try:
        is_array, local = path.suffix.lower() == ".npy", fetched(path)
        codes = (
            np.array(np.lib.format.open_memmap(local, "r")) if is_array else read_torch_file(local)
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file.") from None
    except (ValueError, EOFError):
        raise InputError(f"{path}: damaged, or not a plain array. Save the codes again.") from None
    if isinstance(codes, np.ndarray) and codes.ndim == 2 and len(codes) == 1:  # A batch of one.
        codes = codes[0]
    if not isinstance(codes, np.ndarray) or codes.ndim != 1 or codes.dtype.kind not in "iu":
        raise InputError(f"{path} does not hold codes. Give one row of whole numbers.")
    if not len(codes) or codes.min() < 0 or codes.max() >= 2**31:
        raise InputError(f"{path} has no codes, or some that no codebook has. Make them again.")
    return codes.astype(np.int32)


def check_codes(codes: np.ndarray, size: int, source: object, cure: str) -> None:
    """JAX would take the last code in place of one beyond the codebook, and say nothing."""
    if codes.max() >= size:
        raise InputError(f"{source} has code {codes.max()}, but the codebook has {size}. {cure}")


class CodeList(PreparedData):
    """A list whose clips have a text and codes. They have no sound, and no tokens yet."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.folder, self.clips, self.skipped = path, [], []
        self.files: dict[str, Path] = {}
        self.codes: dict[str, np.ndarray] = {}
        spellings: dict[str, str] = {}
        for row in read_table(
            path, lambda name: _code_file(path, name) is not None, None, encoding
        ):
            file = _code_file(path, row.name)
            name = _clip_id(path, file) if file else ""
            fault = row.fault or ("it has no text" if not row.text else None)
            fault = "it has no codes" if file is None else fault
            if fault or file is None or name in self.files:
                reason = fault or "it is listed twice"
                self.skipped.append({"id": f"line {row.line}", "reason": reason})
                continue
            self.files[name], self.codes[name] = file, read_codes(file)
            speaker = row.speaker or ONLY_SPEAKER
            clip = (
                name,
                spellings.setdefault(folded(speaker), speaker),
                split_by_name(name),
                row.text,
            )
            self.clips.append(PreparedClip(*clip, Utterance((), (), ()), 0, 0, 0, 0.0, 0.0))
        self._report()
        self.speakers = sorted({clip.speaker for clip in self.clips})
        rows = [(clip.id, clip.speaker, clip.text) for clip in self.clips]
        self.identity = digest(rows, *(codes.tobytes() for codes in self.codes.values()))

    def check_has_text(self) -> None:
        """A clip without one was skipped."""

    def _report(self) -> None:
        faults = some((f"{row['id']} ({row['reason']})" for row in self.skipped), 100)
        if not self.clips:
            raise InputError(
                f"{self.folder} has no usable line: {faults[:80]}. Write `wavs/X.wav|text` lines, "
                "and put each clip's codes in quantized_mels/X.wav.pth."
            )
        if self.skipped:
            lines = counted(len(self.skipped), "line")
            _log.warning("Skipped %s of %s: %s", lines, self.folder, faults)
        counts = ", ".join(f"{len(self.split(name))} {name}" for name in SPLITS)
        _log.info("%s lists %s (%s).", self.folder, counted(len(self.clips), "clip"), counts)


def open_clips(path: Path, encoding: str | None = None) -> PreparedData:
    """Prepared data, or a list."""
    return CodeList(path, encoding) if path.is_file() else PreparedData(path)


def _clip_id(listing: Path, file: Path) -> str:
    """It names files of plots too, so it never leaves its folder."""
    parts = Path(os.path.relpath(str(file), str(listing.parent))).with_suffix("").parts
    return "/".join(part for part in parts if part not in ("..", _FOLDER)).removesuffix(".wav")


def _code_file(listing: Path, name: str) -> Path | None:
    """Only the last `wavs` folder is swapped. A path from another machine is tried by its end."""
    parts = list(PurePosixPath(name.replace("\\", "/")).parts)
    split = max((place for place, part in enumerate(parts[:-1]) if part == "wavs"), default=None)
    head, tail = ([], parts) if split is None else (parts[:split], parts[split + 1 :])
    for start in (head, []) if tail else ():
        stem = str(listing.parent.joinpath(*start, _FOLDER, *tail)).removesuffix(".wav")
        for ending in (middle + suffix for middle in (".wav", "") for suffix in _SUFFIXES):
            with contextlib.suppress(OSError):  # A text in place of a name may be too long.
                if (file := as_path(f"{stem}{ending}")).is_file():
                    return file
    return None
