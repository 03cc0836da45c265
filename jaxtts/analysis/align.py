"""Aligns prepared data with either kind of aligner, and writes the times."""

import csv
import logging
from collections.abc import Mapping

from jaxtts.analysis import gaussian
from jaxtts.analysis.ctc import align_with_ctc, spellable
from jaxtts.analysis.hmm import SPEC
from jaxtts.analysis.timing import Timed, align_with_gaussians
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
from jaxtts.text.tokenizer import Notes

_log = logging.getLogger(__name__)

WORD_TABLE = "words.csv"


def check_aligner(model: Bundle) -> None:
    model.check_kind("aligner", gaussian.KIND)
    if model.card.kind == gaussian.KIND:
        model.audio.check_same(SPEC, f"{model.source}/bundle.json and the Gaussian aligner")


def align_data(data: PreparedData, model: Bundle) -> Alignments:
    return alignments_of(find_times(data, model, with_confidence=False), data, model)


def alignments_of(times: Mapping[str, Timed], data: PreparedData, model: Bundle) -> Alignments:
    clips = {clip.id: times[clip.id].alignment for clip in data.clips if clip.id in times}
    return Alignments(clips, data.identity, model.identity)


def find_times(data: PreparedData, model: Bundle, with_confidence: bool = True) -> dict[str, Timed]:
    """By clip. Only a Gaussian aligner gives confidences."""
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
        found = align_with_ctc(model, data, clips)
        results = ((clip, Timed(own) if own else None) for clip, own in found)
    times = {}
    for clip, timed in track(results, len(clips), "Aligning"):
        if timed is None:
            _log.warning("Skipped %s: its text is too long for it. Check the text.", clip.id)
        else:
            times[clip.id] = timed
    return times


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
        alignment, confidences = times[clip.id]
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
