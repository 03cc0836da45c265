"""Lets the parallel model learn intonation and timing from sentences that have no audio.

A teacher's prosody costs far less than its speech, and prosody is what needs the most text. Each
step then has one such sentence beside each clip. They reach the encoder and the prosody predictor.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxtts.bundle.bundle import Card
from jaxtts.data.table import Batch
from jaxtts.data.token_prosody import TokenProsody
from jaxtts.layers import Mode
from jaxtts.recipes import parallel
from jaxtts.text.folding import fold_marks
from jaxtts.text.tokens import PUNCTUATION, is_pause
from jaxtts.training.task import Networks, Task, Term


class Lessons(NamedTuple):
    """Padded with zeros. The teacher's times are too rough for phones, so they are of words."""

    tokens: Int[Any, "sentences tokens parts"]
    hz: Float[Any, "sentences tokens"]
    words: Int[Any, "sentences tokens"]  # Counted from 1. A pause between two is one too.
    word_frames: Float[Any, "sentences tokens"]  # The duration of the token's word.
    speaker: Int[Any, "sentences"]


def with_lessons(task: Task, by_speaker: Mapping[str, Sequence[TokenProsody]]) -> Task:
    """`task` is the parallel recipe's. Validation stays on the clips alone."""
    rows = [_lesson(task.card, name, row) for name, own in by_speaker.items() for row in own]
    size = max(len(row.tokens) for row in rows)

    def padded(values: np.ndarray) -> np.ndarray:
        return np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1))

    *by_token, speakers = zip(*rows, strict=True)
    lessons = Lessons._make(
        [*(np.stack(list(map(padded, x))) for x in by_token), np.stack(speakers)]
    )
    phase = dataclasses.replace(task.phases[0], loss=functools.partial(loss, lessons=lessons))
    return dataclasses.replace(task, phases=[phase], validation_loss=parallel.loss)


def loss(networks: Networks, batch: Batch, mode: Mode, *, lessons: Lessons) -> dict[str, Term]:
    picks = jax.vmap(lambda key: jax.random.randint(key, (), 0, len(lessons.speaker)))(mode.keys)
    tokens, hz, words, word_frames, speaker = (jnp.asarray(part)[picks] for part in lessons)
    _, prosody = networks["parallel"].encode(tokens, tokens[..., 0] > 0, mode, speaker)
    pitch_errors = jnp.abs(prosody.octaves - jnp.log2(jnp.maximum(hz, 1)))
    is_same_word = words[:, :, None] == words[:, None, :]
    predicted = (is_same_word * prosody.durations[:, None, :]).sum(axis=-1)
    log_ratio = jnp.log1p(jnp.maximum(predicted, -0.9)) - jnp.log1p(word_frames)
    return parallel.loss(networks, batch, mode) | {
        "lesson_pitch": Term.mean(pitch_errors, hz > 0, 0.4),
        "lesson_duration": Term.mean(jnp.square(log_ratio), words > 0, 0.3),
    }


def _lesson(card: Card, speaker: str, sentence: TokenProsody) -> Lessons:
    assert card.symbols and card.audio
    # The teacher's questions fall, and "?" is kept for those that rise.
    names = [PUNCTUATION["."] if name == PUNCTUATION["?"] else name for name in sentence.tokens]
    known = [(at, id_) for at, name in enumerate(names) if (id_ := card.symbols.id_of(name))]
    places, ids = np.array(known).T
    tokens, kept = fold_marks(ids, card.symbols)
    hz, ends = (np.array(part, np.float32)[places[kept]] for part in (sentence.hz, sentence.ends))
    pauses = np.array([is_pause(names[at]) for at in places[kept]])
    closes = pauses | (tokens[:, -1] > 0)
    words = np.cumsum(closes) - closes
    frames = np.bincount(words, np.diff(ends, prepend=0) * card.audio.frame_rate)[words]
    words[np.flatnonzero(~pauses)[-1] + 1 :] = 0  # Clips are trimmed, so the ends are not timed.
    row = np.int32(card.speakers.index(speaker))
    return Lessons(tokens, hz, words.astype(np.int32), frames.astype(np.float32), row)
