"""`jaxtts align`: from a corpus, or from prepared data, to TextGrids."""

import dataclasses
import logging
import tempfile
from pathlib import Path

from jaxtts.analysis.align import align_data, textgrid_name, write_textgrids
from jaxtts.analysis.gaussian import learn_gaussians
from jaxtts.analysis.phone_table import settled
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.alignments import FROM_TEXTGRIDS, Alignments
from jaxtts.data.prepare import Source, prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.pipeline.suspects import LIST, suspects_of, write_list
from jaxtts.storage import claim_files

_log = logging.getLogger(__name__)


def align(source: Source, out: Path, bundle: Bundle | None, deadline: float) -> int:
    """Writes a TextGrid for each clip, and a list of suspects. Returns the number of TextGrids.

    Prepared data also gains the alignments that `train duration` and `train tacotron` need. With
    no `bundle`, one is learned until `deadline` at the latest, and is kept in `out/aligner`.
    """
    if bundle and bundle.card.tokenizer:
        source = dataclasses.replace(source, tokenizer=bundle.tokenizer)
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
    bundle = bundle and settled(bundle, data)
    names = [*map(textgrid_name, data.clips), LIST, *["aligner"] * (not bundle)]
    claim_files(out, "alignment", names)
    if bundle is None:
        bundle = learn_gaussians(data, deadline)
        bundle.save(out / "aligner")
    alignments = align_data(data, bundle)
    write_textgrids(data, alignments, out)
    write_list(suspects_of(data, bundle, deadline), out, "Listen to them, and correct their lines.")
    return alignments
