"""`jaxtts align`: from a recording, a corpus or prepared data to TextGrids."""

import dataclasses
import logging
import tempfile
from pathlib import Path

from jaxtts.analysis import gaussian
from jaxtts.analysis.align import WORD_TABLE, alignments_of, find_times, textgrid_name, write_times
from jaxtts.analysis.phone_table import settled
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.alignments import FROM_TEXTGRIDS, Alignments
from jaxtts.data.cleaning import LONGEST_TO_ALIGN_SECONDS
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.outputs import claim_files
from jaxtts.pipeline.models import aligner_for, check_shipped_aligner, is_shipped_aligner
from jaxtts.pipeline.suspects import LIST, suspects_of, write_list

_log = logging.getLogger(__name__)


def align(source: Source, out: Path, bundle: Bundle | None, deadline: float) -> int:
    """Writes TextGrids, a table of words and a list of suspects. Returns the number of TextGrids.

    Prepared data also gains the alignments that `train duration` and `train tacotron` need. With
    no `bundle`, one is learned until `deadline` at the latest, and is kept in `out/aligner`. A
    small English corpus gets the shipped one.
    """
    source = dataclasses.replace(source, may_be_one_recording=True)
    if bundle and bundle.card.tokenizer and not is_shipped_aligner(bundle):  # It takes any accent.
        source = dataclasses.replace(source, tokenizer=bundle.tokenizer)
    if not bundle or bundle.card.kind == gaussian.KIND:
        source = dataclasses.replace(source, longest_seconds=LONGEST_TO_ALIGN_SECONDS)
    if (source.folders[0] / "data.json").exists():
        data = PreparedData(source.folders[0])
        given, alignments = Alignments.find(data), _write(data, bundle, out, deadline)
        if given and given.model == FROM_TEXTGRIDS:
            _log.warning("%s keeps the times of its own TextGrids for training.", data.folder)
        else:
            alignments.save(data.folder)
        return len(alignments.clips)
    with tempfile.TemporaryDirectory() as scratch:
        return len(_write(prepare(source, Path(scratch)), bundle, out, deadline).clips)


def _write(data: PreparedData, bundle: Bundle | None, out: Path, deadline: float) -> Alignments:
    data.check_has_text()
    if bundle and is_shipped_aligner(bundle):
        check_shipped_aligner(data.tokenizer)
    bundle = bundle and settled(bundle, data)
    names = [*map(textgrid_name, data.clips), WORD_TABLE, LIST, *["aligner"] * (not bundle)]
    claim_files(out, "alignment", names)
    if bundle is None:
        bundle = aligner_for(data, deadline)
        if not is_shipped_aligner(bundle):
            bundle.save(out / "aligner")
    times = find_times(data, bundle)
    write_times(data, times, out)
    write_list(suspects_of(data, bundle, deadline), out, "Listen to each, and correct its line.")
    return alignments_of(times, data, bundle)
