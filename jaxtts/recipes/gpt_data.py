"""Gives prepared data what GPT learns from: each clip's codes, and more speech from a voice."""

import itertools
import logging
import math
import statistics
import time
from pathlib import Path

import numpy as np
import scipy.stats

from jaxtts.audio.comb import combed
from jaxtts.audio.mel import mels_of
from jaxtts.bundle.arrays import write_array
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.codes import Codes, MadeSpeech
from jaxtts.data.collation import Line
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError, counted, some
from jaxtts.io.results import Results, origin_of
from jaxtts.progress import progress, track
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.acoustic.parallel import ParallelAcoustic
from jaxtts.synthesis.options import Controls
from jaxtts.text.splicing import spliced
from jaxtts.text.tokens import is_phone

_log = logging.getLogger(__name__)

_SPEEDS = 0.92, 1.08
_LONG_LINE = 120  # Tokens: about seven seconds.


def encode_data(dvae: Bundle, data: PreparedData) -> Codes:
    codec = Codec(dvae)
    rate = codec.spec.sample_rate
    clips = [clip for clip in data.clips if data.samples(clip, rate) >= codec.spec.n_fft]
    if short := sorted({clip.id for clip in data.clips} - {clip.id for clip in clips}):
        _log.warning("Skipped %s as too short: %s", counted(len(short), "clip"), some(short, 100))
    mels = track(mels_of((data.wave(c, rate) for c in clips), codec.spec), len(clips), "Encoding")
    found = {clip.id: codec.encode(mel) for clip, mel in zip(clips, mels, strict=True)}
    codes = Codes(found, dvae.identity, codec.codebook, codec.stride, codec.spec)
    codes.save(data)
    return codes


def write_codes(codes: Codes, data: PreparedData, out: Path) -> None:
    """A `.npy` file for each clip, for other programs and for `decode`."""
    origins = {f"{name}.npy": origin_of(data.folder, data.identity) for name in codes.clips}
    with Results(out, "codes", origins) as results:
        for name, own in codes.clips.items():
            with results.writing(f"{name}.npy") as path:
                write_array(path, own)


def describe_codes(codes: Codes) -> str:
    counts = np.bincount(np.concatenate(list(codes.clips.values())))
    perplexity = math.exp(scipy.stats.entropy(counts))
    return (
        f"{counts.sum()} codes for {counted(len(codes.clips), 'clip')}, "
        f"with {np.count_nonzero(counts)} of "
        f"{len(codes.codebook)} in use, and a perplexity of {perplexity:.0f}"
    )


def make_speech(
    teacher: Bundle, dvae: Bundle, data: PreparedData, count: int, deadline: float, seed: int = 0
) -> MadeSpeech:
    """Has a parallel model read `count` lines, or as many as it can until the `deadline`.

    They are spliced from the training clips' tokens, so no text from elsewhere is needed. If the
    teacher has several speakers, those of the data read by turns.
    """
    speakers = _readers(teacher, data)
    model, codec, symbols = ParallelAcoustic({"acoustic": teacher}), Codec(dvae), teacher.symbols
    rows = itertools.cycle([*map(teacher.card.speakers.index, speakers)] or [0])
    teacher.audio.check_same(dvae.audio, f"{teacher.source} and {dvae.source}")
    if len({(own.kind, own.language) for own in (teacher.tokenizer, data.tokenizer)}) > 1:
        raise InputError(
            f"{teacher.source} reads other symbols than {data.folder}. Train it there."
        )
    spoken = [clip.utterance.tokens for clip in data.split("train")]
    stand_ins = {token: symbols.nearest(token) for token in set(itertools.chain(*spoken))}
    sentences = [[known for token in tokens if (known := stand_ins[token])] for tokens in spoken]
    most = max(_LONG_LINE, statistics.median_high(map(len, sentences)))
    texts = (text for text in spliced(sentences, most, seed) if any(map(is_phone, text)))
    random, lines = np.random.RandomState(seed), []
    with progress("Making speech") as show:
        for number, tokens in enumerate(itertools.islice(texts, count)):
            controls = Controls.even(len(tokens), random.uniform(*_SPEEDS))._replace(
                speaker=next(rows)
            )
            frames, ends = model.plainly(tokens, controls)
            mel = combed(frames, frames.octaves, codec.spec)
            ids = np.array([symbols.names.index(token) for token in tokens], np.int32)
            codes = codec.encode(mel / codec.spec.log_unit)
            lines.append(Line(f"made-{number}", ids, codes, (ends / codec.stride).astype("f4")))
            show(number + 1, count, "")
            if time.monotonic() > deadline:
                break
    made = MadeSpeech(lines, symbols, dvae.identity, teacher.identity, speakers)
    made.save(data)
    return made


def _readers(teacher: Bundle, data: PreparedData) -> tuple[str, ...]:
    """The data's speakers whom the teacher learned. A teacher of one speaker has no names."""
    heard = {clip.speaker for clip in data.split("train")}
    learned = [name for name in teacher.card.speakers if teacher.speaking_for(name) is teacher]
    if len(heard) == 1 == len(learned):
        return tuple(learned)
    if learned and heard.isdisjoint(learned):
        raise InputError(f"{teacher.source} learned no speaker of {data.folder}. Train it there.")
    return tuple(name for name in learned if name in heard)
