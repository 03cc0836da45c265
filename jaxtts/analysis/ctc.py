"""Alignment with the CTC aligner, as IMS-Toucan does it."""

import itertools
from collections.abc import Iterator, Sequence

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxtts.analysis.search import best_paths
from jaxtts.audio.mel import batch_of_one, log_mel
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import network_of
from jaxtts.bundle.weights import weights_of, with_weights
from jaxtts.data.prepared import PreparedClip, PreparedData
from jaxtts.layers import Mode, length_mask
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokens import SILENCE, Alignment, Utterance, is_mark, is_pause


def heard_tokens(utterance: Utterance) -> list[str]:
    """What the aligner listens for: the phones, and one silence for each run of pauses."""
    timed = (token for token in utterance.tokens if not is_mark(token))
    runs = itertools.groupby(timed, is_pause)
    return [token for pause, run in runs for token in ([SILENCE] if pause else run)]


def heard_ids(utterance: Utterance, symbols: Symbols) -> Int[np.ndarray, "tokens"]:
    """A phone with no stand-in keeps its place, and is listened for as silence."""
    silence = symbols.id_of(SILENCE)
    return np.array(
        [symbols.id_of(token) or silence for token in heard_tokens(utterance)], np.int32
    )


def search_durations(logits: Float[np.ndarray, "frames tokens"]) -> Int[np.ndarray, "tokens"]:
    """Each token's frames, from the raw logits of the clip's own tokens."""
    frames, tokens = logits.shape
    scores = np.log(logits + np.abs(logits).max() + 1, dtype=np.float32)[:, None]
    path = best_paths(scores, np.array([frames]), np.array([tokens]), np.zeros((1, tokens), bool))
    return np.bincount(path[:, 0], minlength=tokens)


def share_repeats(durations: np.ndarray, ids: np.ndarray) -> Int[np.ndarray, "tokens"]:
    """The search cannot tell two equal neighbours apart, so the first gets three fifths."""
    durations = durations.copy()
    for first in np.flatnonzero(ids[:-1] == ids[1:]):
        total = durations[first] + durations[first + 1]
        durations[first], durations[first + 1] = 3 * total // 5, total - 3 * total // 5
    return durations


def align_with_ctc(
    bundle: Bundle, data: PreparedData, clips: Sequence[PreparedClip]
) -> Iterator[tuple[PreparedClip, Alignment | None]]:
    """Each clip with its alignment, or with None if it has more tokens than frames."""
    network, spec = network_of(bundle, "aligner"), bundle.audio

    @jax.jit
    def logits_of(weights: dict, wave: jax.Array, samples: jax.Array) -> jax.Array:
        mel = log_mel(wave, samples, spec)
        mask = length_mask(spec.frame_count(samples), mel.shape[1])
        return with_weights(network, weights)(mel, mask, Mode.seeded(0))[0]

    weights = weights_of(network)
    for clip in clips:
        wave, ids = data.wave(clip, spec.sample_rate), heard_ids(clip.utterance, bundle.symbols)
        frames, seconds = spec.frame_count(len(wave)), data.seconds(clip)
        if frames <= len(ids):
            yield clip, None
            continue
        logits = np.asarray(logits_of(weights, *batch_of_one(wave)))
        durations = share_repeats(search_durations(logits[:frames, ids]), ids)
        edges = np.clip(spec.frames_to_seconds(np.cumsum([0, *durations])), 0, seconds).tolist()
        timed = zip(heard_tokens(clip.utterance), itertools.pairwise(edges), strict=True)
        spans = [span for token, span in timed if token != SILENCE]
        yield clip, Alignment.of(clip.utterance, spans, seconds)
