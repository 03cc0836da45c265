"""Alignment with the CTC aligner, as IMS-Toucan does it."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxtts.alignment.search import viterbi
from jaxtts.audio.mel import compute_mels
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.fixed_shapes import batch_of_one
from jaxtts.bundle.networks import jit_with_network, load_network
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.errors import InputError, counted, some
from jaxtts.layers import Mode
from jaxtts.text import toucan
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import SILENCE, Alignment, Utterance, is_mark, is_pause

_log = logging.getLogger(__name__)

_NO_PHONE = -1


class CtcTargets(NamedTuple):
    """The labels that the aligner should give for an utterance."""

    ids: Int[np.ndarray, "tokens"]
    phones: Int[np.ndarray, "tokens"]  # Which phone each is, or is part of.
    runs: Int[np.ndarray, "tokens"]  # Neighbours that sound the same have the same number.


def ctc_targets(utterance: Utterance, symbols: Symbols, release: str | None = None) -> CtcTargets:
    """Its spelling in a `release` of Toucan, or else its phones and a silence for each pause.

    A phone that has no stand-in keeps its place, and is labelled as silence.
    """
    if release:
        spelling = toucan.spell(utterance, release)
        return CtcTargets(*np.array([spelling.ids, spelling.pieces, spelling.runs], np.int32))
    runs = itertools.groupby((token for token in utterance.tokens if not is_mark(token)), is_pause)
    tokens = [token for pause, run in runs for token in ([SILENCE] if pause else run)]
    ids = np.array([symbols.id_of(token) or symbols.id_of(SILENCE) for token in tokens], np.int32)
    is_phone = np.array([token != SILENCE for token in tokens])
    return CtcTargets(ids, np.where(is_phone, np.cumsum(is_phone) - 1, _NO_PHONE), ids)


def spellable_clips(clips: Sequence[PreparedClip], release: str) -> list[PreparedClip]:
    """The clips that Toucan's table can spell. The others are named, and get no stand-ins."""
    unknown = {clip.id: toucan.spell(clip.utterance, release).unknown for clip in clips}
    kept = [clip for clip in clips if not unknown[clip.id]]
    lacking = some(sorted({letter for letters in unknown.values() for letter in letters}), 20)
    if clips and not kept:
        raise InputError(
            f"Every clip has phones that Toucan {release} lacks: {lacking}. "
            "Give a --dictionary with each word's phones as Toucan writes them."
        )
    if skipped := [name for name, letters in unknown.items() if letters]:
        details = counted(len(skipped), "clip"), release, lacking, some(skipped, 100)
        _log.warning("Skipped %s, as Toucan %s lacks %s: %s", *details)
    return kept


def fits_ctc(ids: np.ndarray, frames: int) -> bool:
    """CTC needs a frame for each token, and a blank between two that are equal."""
    return len(ids) + int(np.count_nonzero(ids[1:] == ids[:-1])) <= frames


def search_durations(logits: Float[np.ndarray, "frames tokens"]) -> Int[np.ndarray, "tokens"]:
    """Each token's frames, from the raw logits of the clip's tokens."""
    frames, tokens = logits.shape
    scores = np.log(logits + np.abs(logits).max() + 1, dtype=np.float32)[:, None]
    path = viterbi(scores, np.array([frames]), np.array([tokens]), np.zeros((1, tokens), bool))
    return np.bincount(path[:, 0], minlength=tokens)


def share_repeats(durations: np.ndarray, ids: np.ndarray) -> Int[np.ndarray, "tokens"]:
    """The search cannot tell two equal neighbours apart, so the first gets three fifths."""
    durations = durations.copy()
    for first in np.flatnonzero(ids[:-1] == ids[1:]):
        total = durations[first] + durations[first + 1]
        durations[first], durations[first + 1] = 3 * total // 5, total - 3 * total // 5
    return durations


class CtcAligner:
    """Gives the aligner's logits for a wave at its rate."""

    def __init__(self, bundle: Bundle) -> None:
        self._spec, network = bundle.audio, load_network(bundle, "aligner")
        self._logits = jit_with_network(
            lambda model, mel, mask: model(mel, mask, Mode.seeded(0)), network
        )

    def __call__(self, wave: np.ndarray) -> Float[np.ndarray, "frames symbols"]:
        (mel,) = compute_mels([wave], self._spec)
        return np.asarray(self._logits(*batch_of_one(mel, 256)))[0, : len(mel)]


def align_with_ctc(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, Alignment | None]]:
    """Each clip with its alignment, or with None if it has more tokens than frames."""
    aligner, spec = CtcAligner(bundle), bundle.audio
    for clip in clips:
        ids, phones, runs = ctc_targets(
            clip.utterance, bundle.symbols, bundle.card.model.get("phones")
        )
        wave, seconds = data.wave(clip, spec.sample_rate), data.seconds(clip)
        if spec.frame_count(len(wave)) <= len(ids):
            yield clip, None
            continue
        durations = share_repeats(search_durations(aligner(wave)[:, ids]), runs)
        edges = np.clip(spec.frames_to_seconds(np.cumsum([0, *durations])), 0, seconds).tolist()
        spans, end = [], edges[1]
        for phone in range(len(clip.utterance.phones)):
            labels = np.flatnonzero(phones == phone)  # The few sounds that Toucan drops have none.
            start, end = (edges[labels[0]], edges[labels[-1] + 1]) if len(labels) else (end, end)
            spans.append((start, end))
        yield clip, Alignment.of(clip.utterance, spans, seconds)
