"""Aligns prepared data with either kind of aligner, and writes TextGrids."""

import logging
from pathlib import Path

from jaxtts.analysis import gaussian
from jaxtts.analysis.ctc import align_with_ctc, spellable
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.textgrid import Interval, write_textgrid
from jaxtts.data.alignments import Alignments
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError
from jaxtts.progress import track
from jaxtts.text import toucan
from jaxtts.text.tokenizer import Notes
from jaxtts.text.tokens import Alignment

_log = logging.getLogger(__name__)

_ALIGNERS = {"aligner": align_with_ctc, gaussian.KIND: gaussian.align_with_gaussians}


def check_aligner(model: Bundle) -> None:
    model.check_kind(*_ALIGNERS)


def align_data(data: PreparedData, model: Bundle) -> Alignments:
    check_aligner(model)
    if release := model.card.model.get("phones"):
        toucan.check_reading(data.tokenizer, release)
        clips = spellable(data.clips, release)
    else:
        _check_symbols(data, model)
        clips = data.clips
    aligned = {}
    results = _ALIGNERS[model.card.kind](model, data, clips)
    for clip, alignment in track(results, len(clips), "Aligning"):
        if alignment is None:
            _log.warning("Skipped %s: its text is too long for it. Check the text.", clip.id)
        else:
            aligned[clip.id] = alignment
    return Alignments(aligned, data.identity, model.identity)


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


def write_textgrids(data: PreparedData, alignments: Alignments, out: Path) -> None:
    """Writes words and phones in the time of each original, untrimmed recording."""
    for clip in data.clips:
        if alignment := alignments.clips.get(clip.id):
            write_textgrid(out / textgrid_name(clip), _tiers(clip, alignment), clip.source_seconds)


def _tiers(clip: PreparedClip, alignment: Alignment) -> dict[str, list[Interval]]:
    def untrimmed(seconds: float) -> float:
        return min(round(seconds + clip.trimmed_seconds, 4), clip.source_seconds)

    tiers = {"words": alignment.word_spans(), "phones": alignment.phone_spans()}
    return {
        name: [(untrimmed(a), untrimmed(b), label) for a, b, label in spans if b > a]
        for name, spans in tiers.items()
    }
