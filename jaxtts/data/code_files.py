"""Codes in files of their own, and the `path|text` lists that DL-Art-School trains from."""

import contextlib
import logging
import os
from pathlib import Path, PurePosixPath

import numpy as np

from jaxtts.corpus.clips import ONLY_SPEAKER
from jaxtts.corpus.list_formats import read_list
from jaxtts.corpus.speaker_names import normalize_name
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
        if path.suffix.lower() == ".npy":
            codes = np.array(np.lib.format.open_memmap(fetched(path), "r"))
        else:
            codes = read_torch_file(fetched(path))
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
    """A list whose clips have a text and codes. They have no audio, and no tokens yet."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.folder, self.clips, self.skipped = path, [], []
        self.files: dict[str, Path] = {}
        self.codes: dict[str, np.ndarray] = {}
        spellings: dict[str, str] = {}  # The first of each speaker's name.
        rows = read_list(path, lambda name: _code_file(path, name) is not None, None, encoding)
        for row in rows:
            if (file := _code_file(path, row.name)) is None:
                self._skip(row.line, "it has no codes")
            elif row.fault or not row.text:
                self._skip(row.line, row.fault or "it has no text")
            elif (name := _clip_id(path, file)) in self.files:
                self._skip(row.line, "it is listed twice")
            else:
                self.files[name], self.codes[name] = file, read_codes(file)
                speaker = row.speaker or ONLY_SPEAKER
                speaker = spellings.setdefault(normalize_name(speaker), speaker)
                labels = name, speaker, split_by_name(name), row.text
                self.clips.append(PreparedClip(*labels, Utterance((), (), ()), 0, 0, 0, 0.0, 0.0))
        self._report()
        self.speakers = sorted({clip.speaker for clip in self.clips})
        texts = [(clip.id, clip.speaker, clip.text) for clip in self.clips]
        self.identity = digest(texts, *(codes.tobytes() for codes in self.codes.values()))

    def check_has_text(self) -> None:
        """A clip without one was skipped."""

    def _skip(self, line: int | None, reason: str) -> None:
        self.skipped.append({"id": f"line {line}", "reason": reason})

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
    """An id also names plot files, so it must not lead out of a folder."""
    parts = Path(os.path.relpath(str(file), str(listing.parent))).with_suffix("").parts
    return "/".join(part for part in parts if part not in ("..", _FOLDER)).removesuffix(".wav")


def _code_file(listing: Path, name: str) -> Path | None:
    """Swaps the last `wavs` folder for that of the codes, with or without the folders above it."""
    parts = list(PurePosixPath(name.replace("\\", "/")).parts)
    split = max((index for index, part in enumerate(parts[:-1]) if part == "wavs"), default=None)
    head, tail = ([], parts) if split is None else (parts[:split], parts[split + 1 :])
    for start in (head, []) if tail else ():
        stem = str(listing.parent.joinpath(*start, _FOLDER, *tail)).removesuffix(".wav")
        for ending in (middle + suffix for middle in (".wav", "") for suffix in _SUFFIXES):
            with contextlib.suppress(OSError):  # A text in place of a name may be too long.
                if (file := as_path(f"{stem}{ending}")).is_file():
                    return file
    return None
