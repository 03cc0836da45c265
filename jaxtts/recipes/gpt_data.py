"""Gives prepared data what GPT learns from: each clip's codes, and a teacher's speech."""

import itertools
import logging
import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.stats

from jaxtts.audio.comb import apply_comb
from jaxtts.audio.mel import compute_mels
from jaxtts.bundle.arrays import write_array
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.codes import Codes, SyntheticSpeech
from jaxtts.data.gpt_examples import Line, Lines, fits
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError, counted, some
from jaxtts.io.results import Results, origin_of
from jaxtts.progress import progress, track
from jaxtts.recipes.recipe import TrainingData
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.acoustic.parallel import ParallelAcoustic
from jaxtts.synthesis.options import Controls
from jaxtts.text.splicing import splice_sentences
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
    mels = track(
        compute_mels((data.wave(c, rate) for c in clips), codec.spec), len(clips), "Encoding"
    )
    by_clip = {clip.id: codec.encode(mel) for clip, mel in zip(clips, mels, strict=True)}
    codes = Codes(by_clip, dvae.identity, codec.codebook, codec.stride, codec.spec)
    codes.save(data)
    return codes


def write_codes(codes: Codes, data: PreparedData, out: Path) -> None:
    """A `.npy` file for each clip, for other programs and for `decode`."""
    origins = {f"{name}.npy": origin_of(data.folder, data.identity) for name in codes.clips}
    with Results(out, "codes", origins) as results:
        for name, array in codes.clips.items():
            with results.writing(f"{name}.npy") as path:
                write_array(path, array)


def describe_codes(codes: Codes) -> str:
    counts = np.bincount(np.concatenate(list(codes.clips.values())))
    perplexity = math.exp(scipy.stats.entropy(counts))
    return (
        f"{counts.sum()} codes for {counted(len(codes.clips), 'clip')}, "
        f"with {np.count_nonzero(counts)} of {len(codes.codebook)} in use, "
        f"and a perplexity of {perplexity:.0f}"
    )


def make_speech(
    teacher: Bundle, dvae: Bundle, data: PreparedData, count: int, deadline: float, seed: int = 0
) -> SyntheticSpeech:
    """Has a parallel model read `count` lines, or as many as it can until the `deadline`.

    They are spliced from the training clips' tokens, so no text from elsewhere is needed. If the
    teacher has several speakers, those of the data read by turns.
    """
    speakers = _teacher_speakers(teacher, data)
    model, codec, symbols = ParallelAcoustic({"acoustic": teacher}), Codec(dvae), teacher.symbols
    rows = itertools.cycle([*map(teacher.card.speakers.index, speakers)] or [0])
    teacher.audio.check_same(dvae.audio, f"{teacher.source} and {dvae.source}")
    if len({(t.kind, t.language) for t in (teacher.tokenizer, data.tokenizer)}) > 1:
        raise InputError(
            f"{teacher.source} reads other symbols than {data.folder}. Train it there."
        )
    texts = [clip.utterance.tokens for clip in data.split("train")]
    stand_ins = {token: symbols.nearest(token) for token in set(itertools.chain(*texts))}
    sentences = [[known for token in tokens if (known := stand_ins[token])] for tokens in texts]
    most = max(_LONG_LINE, statistics.median_high(map(len, sentences)))
    scripts = (text for text in splice_sentences(sentences, most, seed) if any(map(is_phone, text)))
    random, lines = np.random.RandomState(seed), []
    with progress("Making speech") as show:
        for number, tokens in enumerate(itertools.islice(scripts, count)):
            controls = Controls.uniform(len(tokens), random.uniform(*_SPEEDS))
            frames, ends = model.predict_frames(tokens, controls._replace(speaker=next(rows)))
            mel = apply_comb(frames, frames.octaves, codec.spec)
            ids = np.array([symbols.names.index(token) for token in tokens], np.int32)
            codes = codec.encode(mel / codec.spec.log_unit)
            lines.append(Line(f"made-{number}", ids, codes, (ends / codec.stride).astype("f4")))
            show(number + 1, count, "")
            if time.monotonic() > deadline:
                break
    made = SyntheticSpeech(lines, symbols, dvae.identity, teacher.identity, speakers)
    made.save(data)
    return made


def _teacher_speakers(teacher: Bundle, data: PreparedData) -> tuple[str, ...]:
    """The data's speakers whom the teacher learned. A teacher of one speaker has no names."""
    present = {clip.speaker for clip in data.split("train")}
    learned = [name for name in teacher.card.speakers if teacher.for_speaker(name) is teacher]
    if len(present) == 1 == len(learned):
        return tuple(learned)
    if learned and present.isdisjoint(learned):
        raise InputError(f"{teacher.source} learned no speaker of {data.folder}. Train it there.")
    return tuple(name for name in learned if name in present)


def mix_in_made_speech(
    recorded: Sequence[Line],
    made: SyntheticSpeech,
    dataset: TrainingData,
    lines: Lines,
    share: float,
) -> list[Line]:
    """Made lines become that `share` of all lines. Whichever kind is too few is repeated."""
    ids = np.array([lines.symbols.id_of(name) or 0 for name in made.symbols.names], np.int32)
    added = _lines_with_speakers(made, dataset) if dataset.speakers else made.lines
    added = [line._replace(symbols=ids[line.symbols]) for line in added if fits(line, lines.config)]
    _log.info("Learning from %d recorded lines and %d made ones.", len(recorded), len(added))
    repeats = len(added) * (1 - share) / (len(recorded) * share) or 1
    return [*recorded] * max(round(repeats), 1) + added * max(round(1 / repeats), 1)


def _lines_with_speakers(made: SyntheticSpeech, dataset: TrainingData) -> list[Line]:
    """The made lines of the dataset's speakers, each with its speaker's name."""
    present = sorted({clip.speaker for clip in dataset.training})
    if len(present) > 1 and not made.speakers:
        raise InputError(
            f"The made speech of {dataset.data.folder} blends its speakers. Make it again with a "
            "teacher that keeps them apart, or give --made_share=0 or --blend=true."
        )
    # A lone speaker may go by `speaker_name` here, whatever the teacher calls them.
    is_lone = len(present) == 1 and len(made.speakers) <= 1
    turns = zip(made.lines, itertools.cycle(present if is_lone else made.speakers))
    return [line._replace(speaker=name) for line, name in turns if name in present]
