"""Lists the clips whose transcripts look wrong, for `align` and `voice`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from jaxtts.analysis import gaussian
from jaxtts.analysis.agreement import can_judge, find_suspects
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.cleaning import TEXT_TOO_LONG
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import counted, some
from jaxtts.pipeline.models import is_shipped_aligner
from jaxtts.storage import write_text

_log = logging.getLogger(__name__)

LIST = "suspect.txt"


def suspects_of(data: PreparedData, aligner: Bundle | None, deadline: float) -> list[str]:
    """The worst first. For a CTC `aligner` or the shipped one, a judge is learned here."""
    overfull = [skip["id"] for skip in data.skipped if TEXT_TOO_LONG in skip["reason"]]
    if not can_judge(data):
        _log.info(
            "There are too few clips or too little speech to tell which transcripts are wrong."
        )
        return overfull
    if not aligner or aligner.card.kind != gaussian.KIND or is_shipped_aligner(aligner):
        aligner = gaussian.learn_gaussians(data, deadline, plain=True)
    return overfull + find_suspects(data, aligner)


def write_list(ids: Sequence[str], folder: Path, fate: str) -> None:
    write_text(folder / LIST, "".join(f"{name}\n" for name in ids))
    if ids:
        details = folder / LIST, counted(len(ids), "clip"), some(ids, 3), fate
        _log.warning("%s lists %s whose text seems wrong: %s. %s", *details)
