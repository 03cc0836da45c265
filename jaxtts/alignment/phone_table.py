"""Works out which of IMS-Toucan's phone tables a converted aligner learned.

Its checkpoint does not say, and with the wrong one it still gives times that look sound.
"""

import dataclasses
import logging

import jax
import numpy as np
import optax

from jaxtts.alignment.ctc import CtcAligner, fits_ctc
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.fixed_shapes import batch_of_one
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.text import toucan

_log = logging.getLogger(__name__)

_TABLES = {"v2.1": "v2.0 and v2.1", "v2.5": "v2.2 to v2.5"}  # The last release with each.
_CLIPS = 16
_CLEAR_LEAD = 0.5  # The right table's loss is below this share of the other's.
_optax_ctc_loss = jax.jit(optax.ctc_loss, static_argnames="blank_id")


def lacks_phone_table(bundle: Bundle) -> bool:
    return bundle.card.model.get("phones") == toucan.UNKNOWN


def with_phones(bundle: Bundle, release: str | None) -> Bundle:
    """The bundle with the table that `--phones` names."""
    known = bundle.card.model.get("phones")
    if release is None:
        return bundle
    if release not in toucan.RELEASES:
        raise InputError(
            f"--phones cannot be {release!r}. Choose from: {', '.join(toucan.RELEASES)}."
        )
    if known is None:
        raise InputError(f"{bundle.source} is no aligner of IMS-Toucan's. Leave out --phones.")
    symbols = toucan.release_symbols(release)
    if known != toucan.UNKNOWN and symbols != bundle.card.symbols:
        raise InputError(f"{bundle.source} has the phones of {known}. Leave out --phones.")
    model = {**bundle.card.model, "phones": release}
    card = dataclasses.replace(bundle.card, model=model, symbols=symbols)
    return dataclasses.replace(bundle, card=card)


def infer_phone_table(bundle: Bundle, data: PreparedData, flag: str = "--phones") -> Bundle:
    """If the bundle's table is unknown, takes the one that explains the data far better."""
    if not lacks_phone_table(bundle):
        return bundle
    toucan.check_reading(data.tokenizer, toucan.UNKNOWN)
    losses = _losses(bundle, data)
    cure = f"Name its release of IMS-Toucan with {flag}."
    if not losses:
        raise InputError(
            f"{bundle.source} does not say which phone table it has, and no clip can be spelled "
            f"with both. {cure}"
        )
    best, other = sorted(losses, key=losses.__getitem__)
    summary = f"{losses[best]:.2f} with the phones of {_TABLES[best]}, "
    summary += f"and {losses[other]:.2f} with those of {_TABLES[other]}"
    if not losses[best] < _CLEAR_LEAD * losses[other]:
        raise InputError(
            f"{bundle.source} does not say which phone table it has, and neither clearly fits: "
            f"its CTC loss is {summary}. {cure}"
        )
    _log.info("%s: took %s %s, since its CTC loss is %s.", bundle.source, flag, best, summary)
    return with_phones(bundle, best)


def _losses(bundle: Bundle, data: PreparedData) -> dict[str, float]:
    """For each table, the mean loss for a token over a few clips that both can spell."""
    aligner, spec, rows = CtcAligner(bundle), bundle.audio, []
    stride = max(len(data.clips) // _CLIPS, 1)
    for clip in (clip for first in range(stride) for clip in data.clips[first::stride]):
        spellings = [toucan.spell(clip.utterance, release) for release in _TABLES]
        frames = spec.frame_count(data.samples(clip, spec.sample_rate))
        if all(not s.unknown and fits_ctc(np.array(s.ids), frames) for s in spellings):
            logits = aligner(data.wave(clip, spec.sample_rate))
            rows.append([_ctc_loss(logits, spelling.ids) for spelling in spellings])
        if len(rows) == _CLIPS:
            break
    return dict(zip(_TABLES, np.mean(rows, axis=0).tolist(), strict=True)) if rows else {}


def _ctc_loss(logits: np.ndarray, ids: list[int]) -> float:
    frames, frame_mask = batch_of_one(logits, 256)
    labels, label_mask = batch_of_one(np.array(ids), 256)
    blank_id = logits.shape[1] - 1
    loss = _optax_ctc_loss(frames, 1.0 - frame_mask, labels, 1.0 - label_mask, blank_id=blank_id)
    return float(loss[0]) / len(ids)
