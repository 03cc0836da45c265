"""Aligns prepared data with either kind of aligner, and writes the times."""

import csv
import logging
from collections.abc import Mapping, Sequence

from jaxtts.alignment.ctc import align_with_ctc, spellable
from jaxtts.alignment.hmm import train as gaussian
from jaxtts.alignment.hmm.agreement import can_judge
from jaxtts.alignment.hmm.decode import Timed, align_with_gaussians
from jaxtts.alignment.hmm.model import SPEC
from jaxtts.alignment.hmm.refusals import TOO_MUCH_TEXT, cut_it_out, untold
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.lists import WORD_COLUMNS
from jaxtts.corpus.textgrid import Interval, write_textgrid
from jaxtts.data.alignments import Alignments
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.io.results import Results
from jaxtts.io.spreadsheet import as_text, csv_row
from jaxtts.progress import track
from jaxtts.text import toucan
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import Notes, Tokenizer

_log = logging.getLogger(__name__)

WORD_TABLE = "words.csv"

_ENOUGH_TO_LEARN_SECONDS = 240  # For English. With less, the shipped aligner is the better.


def aligner_for(data: PreparedData, deadline: float) -> Bundle:
    """For data that was given none: one learned from it, or the shipped one if that is better."""
    seconds = sum(map(data.seconds, clips := gaussian.short_clips(data)))
    if seconds >= _ENOUGH_TO_LEARN_SECONDS or not _suits_shipped_aligner(data.tokenizer):
        if clips and not gaussian.at_usual_pace(
            data, clips
        ):  # Even an English aligner can tell why.
            for name, fault in faults_of(data, clips[:1], Bundle.load(shipped.ALIGNER)).items():
                raise InputError(f"{name}: {fault}")
        return gaussian.learn_gaussians(data, deadline)
    _log.info(
        "Using the shipped English aligner (default): to learn one needs %.0f minutes of speech, "
        "in clips of a sentence or two.",
        _ENOUGH_TO_LEARN_SECONDS / 60,
    )
    return Bundle.load(shipped.ALIGNER)


def check_shipped_aligner(tokenizer: Tokenizer) -> None:
    if not _suits_shipped_aligner(tokenizer):
        found = {"lexicon": "a lexicon's phones", "characters": "characters"}.get(tokenizer.kind)
        raise InputError(
            "The default aligner reads espeak-ng's phonemes for English, but this corpus is in "
            f"{found or tokenizer.language}. Name no aligner, and one is learned from it."
        )


def _suits_shipped_aligner(tokenizer: Tokenizer) -> bool:
    return tokenizer.kind == "espeak" and is_english(tokenizer.language)


def is_shipped_aligner(bundle: Bundle) -> bool:
    return bundle.source == str(shipped.ALIGNER)


def check_aligner(model: Bundle) -> None:
    model.check_kind("aligner", gaussian.KIND)
    if model.card.kind == gaussian.KIND:
        model.audio.check_same(SPEC, f"{model.source}/bundle.json and the Gaussian aligner")


def align_data(data: PreparedData, model: Bundle) -> Alignments:
    return alignments_of(find_times(data, model, with_confidence=False), data, model)


def alignments_of(times: Mapping[str, Timed], data: PreparedData, model: Bundle) -> Alignments:
    """Those to train on. A clip with sound that its text lacks would teach that as a pause."""
    timed = ((clip.id, times[clip.id]) for clip in data.clips if clip.id in times)
    clips = {name: own.alignment for name, own in timed if not own.gaps}
    return Alignments(clips, data.identity, model.identity)


def find_times(data: PreparedData, model: Bundle, with_confidence: bool = True) -> dict[str, Timed]:
    """By clip, less those that are refused. Only a Gaussian aligner gives confidences."""
    check_aligner(model)
    if release := model.card.model.get("phones"):
        toucan.check_reading(data.tokenizer, release)
        clips = spellable(data.clips, release)
    else:
        _check_symbols(data, model)
        clips = data.clips
    if model.card.kind == gaussian.KIND:
        results = align_with_gaussians(model, data, clips, with_confidence)
    else:
        faults = faults_of(data, clips, judge) if (judge := _judge_for(data)) else {}
        results = (
            (clip, faults.get(clip.id) or (Timed(own) if own else TOO_MUCH_TEXT))
            for clip, own in align_with_ctc(model, data, clips)
        )
    times, refused = {}, []
    for clip, timed in track(results, len(clips), "Aligning"):
        if isinstance(timed, str):
            refused.append(f"{clip.id}: {timed}")
            continue
        times[clip.id] = timed
        if timed.gaps:
            _log.warning("%s: %s. It counts as a pause.", clip.id, untold(clip, timed.gaps))
    for line in refused if times else refused[:-1]:
        _log.warning("Skipped %s", line)
    if refused and not times:
        raise InputError(refused[-1])
    return times


def faults_of(data: PreparedData, clips: Sequence[PreparedClip], judge: Bundle) -> dict[str, str]:
    """By clip, where its text and its recording differ. `judge` is a Gaussian aligner."""
    faults = {}
    for clip, timed in align_with_gaussians(judge, data, clips, with_confidence=False):
        if isinstance(timed, str) or timed.gaps:
            faults[clip.id] = timed if isinstance(timed, str) else cut_it_out(clip, timed.gaps)
    return faults


def _judge_for(data: PreparedData) -> Bundle | None:
    """CTC cannot tell what the text lacks, so a Gaussian aligner looks for that first."""
    if _suits_shipped_aligner(data.tokenizer):
        return Bundle.load(shipped.ALIGNER)
    return gaussian.learn_gaussians(data) if can_judge(data) else None


def _check_symbols(data: PreparedData, model: Bundle) -> None:
    if model.tokenizer.kind != data.tokenizer.kind:
        raise InputError(
            f"{model.source} reads {model.tokenizer.kind} symbols, but the data has "
            f"{data.tokenizer.kind} symbols. Prepare the data as the model's was."
        )
    phones = {phone for clip in data.clips for phone in clip.utterance.phones}
    Notes(stand_ins=model.symbols.stand_ins(phones)).report()


def textgrid_name(clip: PreparedClip) -> str:
    return f"{clip.id}.TextGrid"


def write_times(data: PreparedData, times: Mapping[str, Timed], results: Results) -> None:
    """Writes the TextGrids and the table of words, in the time of each untrimmed recording."""
    table: dict[str, list[str]] = {}
    for clip in (clip for clip in data.clips if clip.id in times):
        alignment, confidences, _ = times[clip.id]
        words = _untrimmed(clip, alignment.word_spans())
        tiers = {"words": words, "phones": _untrimmed(clip, alignment.phone_spans())}
        lasting = {name: [s for s in spans if s[1] > s[0]] for name, spans in tiers.items()}
        with results.writing(textgrid_name(clip)) as path:
            write_textgrid(path, lasting, clip.source_seconds)
        rows = table[as_text(clip.id)] = []
        for place, (start, end, word) in enumerate(words):
            confidence = f"{confidences[place]:.3f}" if confidences else ""
            rows.append(csv_row([clip.id, word, f"{start:.4f}", f"{end:.4f}", confidence]))
    header = [csv_row(WORD_COLUMNS)]
    results.write_rows(WORD_TABLE, table, lambda row: next(csv.reader([row]))[0], header)


def _untrimmed(clip: PreparedClip, spans: list[Interval]) -> list[Interval]:
    def moved(seconds: float) -> float:
        return min(round(seconds + clip.trimmed_seconds, 4), clip.source_seconds)

    return [(moved(start), moved(end), label) for start, end, label in spans]
