"""Lists the clips whose transcripts look wrong, for `align`, `train` and `voice`.

Along a clip's best path, each frame has a cost: it is explained a little worse than by the best of
all states. Where the text is wrong, that cost is high: for a second or more if the recording says
more than the text, and for a run of hurried phones if it says less.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxtts.alignment.align import is_shipped_aligner
from jaxtts.alignment.hmm import train
from jaxtts.alignment.hmm.decode import group_means
from jaxtts.alignment.hmm.gmm import Gmm, load_gaussians
from jaxtts.alignment.hmm.paths import best_paths
from jaxtts.alignment.hmm.trellis import Trellis
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepared import TEXT_TOO_LONG, PreparedClip, PreparedData
from jaxtts.errors import counted, some
from jaxtts.progress import track
from jaxtts.text.symbols import Symbols

_log = logging.getLogger(__name__)

SUSPECT_LIST = "suspect.txt"

_FRAMES_IN_A_ROW, _PHONES_IN_A_ROW = 100, 10
_MOST_DEVIATIONS = 2.7  # From the median clip, in the logarithm of a cost.
_LEAST_DEVIATION = 0.1  # So that a very even corpus does not list clips that differ by nothing.
_BATCH_CLIPS = 256
_DECOYS = 48
_LEAST_DECOY_RATIO = 2.0  # Right texts give 3 to 5, and wrong ones 1.1 to 1.4.


def find_suspects(
    data: PreparedData,
    aligner: Bundle | None,
    alignments: Alignments | None,
    deadline: float = math.inf,
) -> list[str]:
    """Their ids, the worst first. Unless `aligner` is an HMM of the user's, one is trained here."""
    ids = [skip["id"] for skip in data.skipped if TEXT_TOO_LONG in skip["reason"]]
    ids += [clip.id for clip in data.clips if alignments and clip.id not in alignments.clips]
    if not train.is_enough_to_check_transcripts(data):
        _log.info(
            "There are too few clips or too little speech to tell which transcripts are wrong."
        )
        return ids
    if not aligner or aligner.card.kind != train.KIND or is_shipped_aligner(aligner):
        aligner = train.train_hmm(data, deadline, mix_up=False)
    return list(dict.fromkeys(ids + _outliers(data, load_gaussians(aligner), aligner.symbols)))


def warn_of_suspects(ids: Sequence[str], listing: Path, advice: str) -> None:
    if ids:
        details = listing, counted(len(ids), "clip"), some(ids, 3), advice
        _log.warning("%s lists %s whose text seems wrong: %s. %s", *details)


def _outliers(data: PreparedData, gmm: Gmm, symbols: Symbols) -> list[str]:
    clips, unaligned, costs, decoys = train.short_clips(data), [], [], []
    scored: list[PreparedClip] = []
    if long := len(data.clips) - len(clips):
        _log.info("The text of %s is not checked.", counted(long, "long recording"))
    results = _paths(data, clips, gmm, symbols)
    for clip, trellis, path in track(results, len(clips), "Checking the transcripts"):
        if path is None:
            unaligned.append(clip.id)
            continue
        if len(scored) % math.ceil(len(clips) / _DECOYS) == 0:
            decoys.append(trellis.backwards())
        scored.append(clip)
        costs.append(_clip_costs(gmm, trellis, path))
    if not scored:
        return unaligned
    # If most texts are wrong, none stands out. But then a text read backwards fits as well.
    decoy_costs = map(gmm.path_costs, decoys, best_paths(decoys, gmm, pause_cost=0))
    decoy_cost = np.median([by_frame.mean() for by_frame in decoy_costs])
    if decoy_cost < _LEAST_DECOY_RATIO * np.median(costs, axis=0)[0]:
        _log.warning(
            "Most transcripts seem not to match their recordings. Check that each line names its "
            "own file, and that --language is right."
        )
        return [clip.id for clip in data.clips]
    z_scores = _z_scores(np.log(np.array(costs) + 1e-3), scored).max(axis=1)
    worst = np.argsort(-z_scores, kind="stable")[: np.sum(z_scores > _MOST_DEVIATIONS)]
    return unaligned + [scored[index].id for index in worst]


def _paths(
    data: PreparedData, clips: Sequence[PreparedClip], gmm: Gmm, symbols: Symbols
) -> Iterator[tuple[PreparedClip, Trellis, np.ndarray | None]]:
    """A clip with more states than frames has none."""
    for first in range(0, len(clips), _BATCH_CLIPS):
        batch = clips[first : first + _BATCH_CLIPS]
        trellises = [train.clip_trellis(data, clip, symbols) for clip in batch]
        paths = iter(best_paths([t for t in trellises if t.has_enough_frames], gmm, pause_cost=0))
        for clip, trellis in zip(batch, trellises, strict=True):
            yield clip, trellis, next(paths) if trellis.has_enough_frames else None


def _clip_costs(gmm: Gmm, trellis: Trellis, path: np.ndarray) -> list[float]:
    """The mean cost of the whole clip, of its worst second, and of its worst run of phones."""
    by_frame = gmm.path_costs(trellis, path)
    by_phone = group_means(by_frame, trellis.phones[path])
    runs = (by_frame, _FRAMES_IN_A_ROW), (by_phone, _PHONES_IN_A_ROW)
    return [by_frame.mean(), *(np.convolve(x, np.ones(size)).max() / size for x, size in runs)]


def _z_scores(values: np.ndarray, clips: Sequence[PreparedClip]) -> np.ndarray:
    """Medians stand in for the mean and the deviation, so that the bad clips set neither."""
    centred, rows = values - np.median(values, axis=0), {c.id: n for n, c in enumerate(clips)}
    for speaker_clips in train.by_speaker(clips):
        if len(speaker_clips) >= train.FEWEST_CLIPS:
            speaker_rows = [rows[clip.id] for clip in speaker_clips]
            centred[speaker_rows] -= np.median(centred[speaker_rows], axis=0)
    return centred / np.maximum(1.4826 * np.median(np.abs(centred), axis=0), _LEAST_DEVIATION)
