"""Aligns prepared data with either kind of aligner, and writes the times."""

import csv
import logging
from collections.abc import Mapping, Sequence

from jaxtts.analysis import gaussian
from jaxtts.analysis.agreement import can_judge
from jaxtts.analysis.ctc import align_with_ctc, spellable
from jaxtts.analysis.hmm import SPEC
from jaxtts.analysis.refusals import TOO_MUCH_TEXT, cut_it_out, untold
from jaxtts.analysis.timing import Timed, align_with_gaussians
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.lists import WORD_COLUMNS
from jaxtts.corpus.textgrid import Interval, write_textgrid
from jaxtts.data.alignments import Alignments
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.progress import track
from jaxtts.results import Results
from jaxtts.spreadsheet import as_text, csv_row
from jaxtts.text import toucan
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import Notes

_log = logging.getLogger(__name__)

WORD_TABLE = "words.csv"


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
    if data.tokenizer.kind == "espeak" and is_english(data.tokenizer.language):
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
