"""Aligns prepared data with either kind of aligner, and writes the times."""

import csv
import logging
from collections.abc import Iterator, Mapping, Sequence

from jaxtts.alignment.ctc import align_with_ctc, spellable_clips
from jaxtts.alignment.hmm import train
from jaxtts.alignment.hmm.decode import AlignedClip, align_with_hmm
from jaxtts.alignment.hmm.messages import TOO_MUCH_TEXT, describe_gaps, gap_refusal
from jaxtts.alignment.hmm.trellis import SPEC
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.lists import WORD_COLUMNS
from jaxtts.corpus.textgrid import Interval, write_textgrid
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.io.results import Results
from jaxtts.io.spreadsheet import as_text, csv_row
from jaxtts.progress import track
from jaxtts.text import toucan
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import TextWarnings, Tokenizer

_log = logging.getLogger(__name__)

WORD_TABLE = "words.csv"

_ENOUGH_TO_LEARN_SECONDS = 240  # For English. With less, the shipped aligner is the better.


def choose_aligner(data: PreparedData, deadline: float) -> Bundle:
    """For data that was given none: one learned from it, or the shipped one if that is better."""
    clips = train.short_clips(data)
    seconds = sum(map(data.seconds, clips))
    if seconds >= _ENOUGH_TO_LEARN_SECONDS or not _suits_shipped_aligner(data.tokenizer):
        if clips and not train.drop_slow_clips(data, clips):  # Even an English HMM can tell why.
            for name, fault in _mismatches(data, clips[:1], Bundle.load(shipped.ALIGNER)).items():
                raise InputError(f"{name}: {fault}")
        return train.train_hmm(data, deadline)
    _log.info(
        "Using the shipped English aligner (default): to learn one needs %.0f minutes of speech, "
        "in clips of a sentence or two.",
        _ENOUGH_TO_LEARN_SECONDS / 60,
    )
    return Bundle.load(shipped.ALIGNER)


def check_shipped_aligner(tokenizer: Tokenizer) -> None:
    if not _suits_shipped_aligner(tokenizer):
        units = {"lexicon": "a lexicon's phones", "characters": "characters"}.get(tokenizer.kind)
        raise InputError(
            "The default aligner reads espeak-ng's phonemes for English, but this corpus is in "
            f"{units or tokenizer.language}. Name no aligner, and one is learned from it."
        )


def _suits_shipped_aligner(tokenizer: Tokenizer) -> bool:
    return tokenizer.kind == "espeak" and is_english(tokenizer.language)


def is_shipped_aligner(bundle: Bundle) -> bool:
    return bundle.source == str(shipped.ALIGNER)


def check_aligner(model: Bundle) -> None:
    model.check_kind("aligner", train.KIND)
    if model.card.kind == train.KIND:
        model.audio.check_same(SPEC, f"{model.source}/bundle.json and the Gaussian aligner")


def align_data(data: PreparedData, model: Bundle) -> Alignments:
    return training_alignments(force_align(data, model, with_confidence=False), data, model)


def training_alignments(
    times: Mapping[str, AlignedClip], data: PreparedData, model: Bundle
) -> Alignments:
    """Those to train on. A clip with sound that its text lacks would teach that as a pause."""
    ids = (clip.id for clip in data.clips if clip.id in times)
    clips = {name: times[name].alignment for name in ids if not times[name].gaps}
    return Alignments(clips, data.identity, model.identity)


def force_align(
    data: PreparedData, model: Bundle, with_confidence: bool = True
) -> dict[str, AlignedClip]:
    """By clip, less those that are refused. Only the HMM gives confidences."""
    check_aligner(model)
    if release := model.card.model.get("phones"):
        toucan.check_reading(data.tokenizer, release)
        clips = spellable_clips(data.clips, release)
    else:
        _check_symbols(data, model)
        clips = data.clips
    if model.card.kind == train.KIND:
        results = align_with_hmm(model, data, clips, with_confidence)
    else:
        results = _align_with_checked_ctc(model, data, clips)
    times, refused = {}, []
    for clip, result in track(results, len(clips), "Aligning"):
        if isinstance(result, str):
            refused.append(f"{clip.id}: {result}")
            continue
        times[clip.id] = result
        if result.gaps:
            _log.warning("%s: %s. It counts as a pause.", clip.id, describe_gaps(clip, result.gaps))
    for line in refused if times else refused[:-1]:
        _log.warning("Skipped %s", line)
    if refused and not times:
        raise InputError(refused[-1])
    return times


def _align_with_checked_ctc(
    model: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, AlignedClip | str]]:
    """CTC cannot tell what the text lacks, so an HMM looks for that first."""
    faults: dict[str, str] = {}
    if _suits_shipped_aligner(data.tokenizer):
        faults = _mismatches(data, clips, Bundle.load(shipped.ALIGNER))
    elif train.is_enough_to_check_transcripts(data):
        faults = _mismatches(data, clips, train.train_hmm(data))
    return (
        (clip, faults.get(clip.id) or (AlignedClip(alignment) if alignment else TOO_MUCH_TEXT))
        for clip, alignment in align_with_ctc(model, data, clips)
    )


def _mismatches(data: PreparedData, clips: Sequence[PreparedClip], hmm: Bundle) -> dict[str, str]:
    """By clip, a message that says where its text and its recording differ."""
    return {
        clip.id: result if isinstance(result, str) else gap_refusal(clip, result.gaps)
        for clip, result in align_with_hmm(hmm, data, clips, with_confidence=False)
        if isinstance(result, str) or result.gaps
    }


def _check_symbols(data: PreparedData, model: Bundle) -> None:
    if model.tokenizer.kind != data.tokenizer.kind:
        raise InputError(
            f"{model.source} reads {model.tokenizer.kind} symbols, but the data has "
            f"{data.tokenizer.kind} symbols. Prepare the data as the model's was."
        )
    phones = {phone for clip in data.clips for phone in clip.utterance.phones}
    TextWarnings(stand_ins=model.symbols.stand_ins(phones)).report()


def textgrid_name(clip: PreparedClip) -> str:
    return f"{clip.id}.TextGrid"


def write_times(data: PreparedData, times: Mapping[str, AlignedClip], results: Results) -> None:
    """Writes the TextGrids and the table of words, in the time of each untrimmed recording."""
    table: dict[str, list[str]] = {}
    for clip in (clip for clip in data.clips if clip.id in times):
        alignment, confidences, _ = times[clip.id]
        words = _untrimmed(clip, alignment.word_spans())
        tiers = {"words": words, "phones": _untrimmed(clip, alignment.phone_spans())}
        nonempty = {name: [s for s in spans if s[1] > s[0]] for name, spans in tiers.items()}
        with results.writing(textgrid_name(clip)) as path:
            write_textgrid(path, nonempty, clip.source_seconds)
        rows = table[as_text(clip.id)] = []
        for place, (start, end, word) in enumerate(words):
            confidence = f"{confidences[place]:.3f}" if confidences else ""
            rows.append(csv_row([clip.id, word, f"{start:.4f}", f"{end:.4f}", confidence]))
    header = [csv_row(WORD_COLUMNS)]
    results.write_rows(WORD_TABLE, table, lambda row: next(csv.reader([row]))[0], header)


def _untrimmed(clip: PreparedClip, spans: list[Interval]) -> list[Interval]:
    def shift(seconds: float) -> float:
        return min(round(seconds + clip.trimmed_seconds, 4), clip.source_seconds)

    return [(shift(start), shift(end), label) for start, end, label in spans]
