"""Runs GPT: from tokens to codes, and through a VAE on to a mel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxtts.audio.blocks import padded_size
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import network_of
from jaxtts.bundle.weights import compiled
from jaxtts.models.gpt import REFERENCE_CODES, Gpt, Memory, Prompt
from jaxtts.synthesis.acoustic import Spoken
from jaxtts.synthesis.codec import Codec
from jaxtts.synthesis.manner import Plan
from jaxtts.synthesis.search import Found, Sampling, Search, find

SPEAKING = Sampling(temperature=0.7, top_p=0.9)  # Chosen on the development sentences.

_SLOWEST = 2.0  # A sentence is cut off at this many times its usual length...
_SPARE_CODES = 20  # ...and this.
_LEAST_SYMBOLS = 64


class Written(NamedTuple):
    codes: np.ndarray
    stopped: bool  # Or else it was cut off.


class CodeWriter:
    def __init__(self, bundle: Bundle, sampling: Sampling = SPEAKING) -> None:
        model = network_of(bundle, "gpt")
        self._symbols, self._config = bundle.symbols, model.config
        self._pace = float(model.pace[...])

        def write(model: Gpt, prompt: Prompt, limits: Any, seed: Any) -> Found:
            size = int(self._limit(prompt.text.shape[1]))
            return generate(model, prompt, limits, size, seed, sampling)

        self._write = compiled(write, model)

    def __call__(
        self,
        texts: Sequence[Sequence[str]],
        seed: int,
        reference: np.ndarray | None = None,
        speaker: int = 0,
    ) -> list[Written]:
        """Writes a batch at once. Each text gets the codes that it would get alone."""
        config, lengths = self._config, np.array(list(map(len, texts)), np.int32)
        size = padded_size(int(lengths.max()) + 2, _LEAST_SYMBOLS) - 2
        ids = np.zeros((len(texts), size), np.int32)
        for row, tokens in zip(ids, texts, strict=True):
            row[: len(tokens)] = [self._symbols.names.index(token) for token in tokens]
        heard = np.zeros(0, np.int32) if reference is None else reference[:REFERENCE_CODES]
        prompt: Any = (
            config.framed_text(ids, lengths),
            lengths + 2,
            np.tile(np.pad(heard, (0, REFERENCE_CODES - len(heard))), (len(texts), 1)),
            np.full(len(texts), len(heard), np.int32),
            np.full(len(texts), speaker, np.int32),
        )
        found = jax.device_get(self._write(Prompt(*prompt), self._limit(lengths), seed))
        return [Written(row[:length], bool(end)) for row, length, end in zip(*found, strict=True)]

    def _limit(self, symbols: Any) -> np.ndarray:
        limit = _SLOWEST * self._pace * symbols + _SPARE_CODES
        return np.minimum(limit, self._config.most_codes).astype(np.int32)


def generate(
    model: Gpt, prompt: Prompt, limits: Any, size: int, seed: Any, sampling: Sampling
) -> Found:
    """At least one code for each row, and at most its limit, which `size` is not below."""
    config, ids = model.config, jnp.arange(model.config.code_padding + 1)

    def step(memory: Memory, code: Any, number: Any) -> tuple[Memory, Any]:
        memory, logits = model.step(memory, code, number)
        allowed = (ids < config.codebook_size) | (ids == config.code_stop) & (number > 0)
        return memory, jnp.where(allowed, logits, -jnp.inf)

    search = Search(step, config.code_start, config.code_stop, len(ids), size)
    keys = jnp.broadcast_to(jax.random.key(seed), limits.shape)
    return find(search, model.begin(prompt, size + 1), limits, keys, sampling)


class GptSpeaker:
    def __init__(self, bundle: Bundle, dvae: Bundle) -> None:
        self._writer, self._codec = CodeWriter(bundle), Codec(dvae)

    def __call__(self, tokens: Sequence[str], plan: Plan) -> Spoken:
        """Of the plan, it can follow only the seed and the speaker."""
        ((codes, stopped),) = self._writer([tokens], plan.seed, speaker=plan.speaker)
        return self._codec.decode(codes, plan.seed)._replace(stopped=stopped)
