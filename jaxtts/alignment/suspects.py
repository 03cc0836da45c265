"""Lists the clips whose transcripts look wrong, for `align`, `train` and `voice`."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

from jaxtts.alignment.align import is_shipped_aligner
from jaxtts.alignment.hmm import train as gaussian
from jaxtts.alignment.hmm.agreement import can_judge, find_suspects
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.alignments import Alignments
from jaxtts.data.cleaning import TEXT_TOO_LONG
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import counted, some

_log = logging.getLogger(__name__)

LIST = "suspect.txt"


def suspects_of(
    data: PreparedData,
    aligner: Bundle | None,
    alignments: Alignments | None,
    deadline: float = math.inf,
) -> list[str]:
    """The worst first. For a CTC `aligner` or the shipped one, a judge is learned here."""
    misfits = [skip["id"] for skip in data.skipped if TEXT_TOO_LONG in skip["reason"]]
    misfits += [clip.id for clip in data.clips if alignments and clip.id not in alignments.clips]
    if not can_judge(data):
        _log.info(
            "There are too few clips or too little speech to tell which transcripts are wrong."
        )
        return misfits
    if not aligner or aligner.card.kind != gaussian.KIND or is_shipped_aligner(aligner):
        aligner = gaussian.learn_gaussians(data, deadline, plain=True)
    return list(dict.fromkeys(misfits + find_suspects(data, aligner)))


def warn_of(ids: Sequence[str], listing: Path, fate: str) -> None:
    if ids:
        details = listing, counted(len(ids), "clip"), some(ids, 3), fate
        _log.warning("%s lists %s whose text seems wrong: %s. %s", *details)
