"""Commands that give one result for each file of audio, of a mel or of codes."""

import collections
import itertools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from jaxtts.audio.files import audio_blocks, read_audio
from jaxtts.audio.loudness import limit_pieces
from jaxtts.audio.mel import mel_blocks
from jaxtts.audio.mel_files import check_recorded_spec, record_spec
from jaxtts.audio.writing import audio_writer
from jaxtts.bundle import shipped
from jaxtts.bundle.arrays import write_array
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError, counted
from jaxtts.io.paths import absolute
from jaxtts.io.results import Results, origin_of
from jaxtts.io.storage import file_digest
from jaxtts.legacy.mels import expand_mel_folders, is_mel_file, read_any_mel
from jaxtts.pipeline.models import open_bundle, open_vocoder
from jaxtts.progress import track
from jaxtts.synthesis.acoustic.base import AcousticOutput
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.pitch_tracker import PitchTracker

_log = logging.getLogger(__name__)


def write_pitch(files: Sequence[Path], out: Path, model: Path | None) -> None:
    tracker = PitchTracker(open_bundle(model) if model else None)

    def write(path: Path, target: Path) -> None:
        if is_mel_file(path):
            tracker.of_mel(read_any_mel(path, tracker.spec)).save(target)
        else:
            tracker.of_wave(read_audio(path, tracker.spec.sample_rate).wave).save(target)

    _for_each(expand_mel_folders(files), out, "pitch", ".csv", write)


def write_vocoded(files: Sequence[Path], out: Path, name: str) -> None:
    choice, pitch = open_vocoder(name), Bundle.load(shipped.PITCH)
    spec = (choice.bundle or pitch).audio
    vocoder = choice.load(spec, pitch)

    def write(path: Path, target: Path) -> None:
        if is_mel_file(path):
            blocks = iter([read_any_mel(path, spec)])
        else:
            blocks = mel_blocks(audio_blocks(path, spec.sample_rate), spec)
        if (first := next(blocks, None)) is None:
            raise InputError(f"{path} is shorter than one frame. Give a longer recording.")
        with audio_writer(target, spec.sample_rate) as append:
            pieces = vocoder(map(AcousticOutput, itertools.chain([first], blocks)), seed=0)
            for piece in limit_pieces(pieces, spec.sample_rate):
                append(piece)

    files = expand_mel_folders(files)
    for path in (path for path in files if not is_mel_file(path)):
        if absolute(out) == absolute(path.parent) and path.suffix != ".wav":
            raise InputError(f"{path.stem}.wav could be taken for {path}. Choose another --out.")
    _for_each(files, out, "vocoded", ".wav", write)


def write_decoded(files: Sequence[Path], out: Path, model: Path) -> None:
    from jaxtts.data.code_files import check_codes, read_codes

    codec = Codec(open_bundle(model))
    check_recorded_spec(out, codec.spec)  # Its earlier mels would be taken for this kind.

    def write(path: Path, target: Path) -> None:
        codes = read_codes(path)
        check_codes(codes, codec.size, path, f"Give the VAE that made them in place of {model}.")
        record_spec(out, codec.spec)
        write_array(target, np.ascontiguousarray(codec.decode(codes).mel.T, np.float32))

    _for_each(files, out, "decoded", ".npy", write)


def _for_each(
    files: Sequence[Path], out: Path, kind: str, suffix: str, write: Callable[[Path, Path], None]
) -> None:
    """Names are checked first. A file that cannot be read fails the command after the others."""
    if not files:
        raise InputError("No file is given. Name some audio or .npy files.")
    by_name = collections.defaultdict(list)
    for path in dict.fromkeys(files):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the files in it.")
        if not path.is_file():
            raise InputError(f"{path} does not exist. Check the path.")
        if absolute(out / (path.stem + suffix)) == absolute(path):
            raise InputError(f"{path} is also the input. Choose another --out.")
        by_name[path.stem.casefold()].append(path)
    for first, second, *_ in (paths for paths in by_name.values() if len(paths) > 1):
        raise InputError(f"{first} and {second} would both give {first.stem}{suffix}. Rename one.")
    paths = [paths[0] for paths in by_name.values()]
    origins = {path.stem + suffix: origin_of(path, file_digest(path)) for path in paths}
    failures = []
    with Results(out, kind, origins) as results:
        for path in track(paths, len(paths), "Reading"):
            try:
                with results.writing(path.stem + suffix) as target:
                    write(path, target)
            except InputError as error:
                failures.append(error)
    for failure in failures[:-1]:
        _log.warning("%s", failure)
    if failures:
        written = len(paths) - len(failures)
        done = f" Finished {counted(written, 'other file')}." if written else ""
        raise InputError(f"{failures[-1]}{done}")
