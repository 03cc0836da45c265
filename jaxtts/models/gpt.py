"""GPT over mel codes: a causal transformer that continues a text with the codes that say it.

This is DL-Art-School's GPT-TTS, the ancestor of Betker, "Better speech synthesis through scaling"
(2023). Text is padded with an id for each position, as in Ramesh et al., "Zero-shot text-to-image
generation" (2021).

From an hour of speech, attention does not learn where in the text it is. So a `guided` model keeps
its *place*, the token that the speech has reached, and predicts with each code how far that moves
on (Han et al., "VALL-E R", 2024). Each step is given the text around its place, and attention
fades with the distance from there (Press et al., "Train short, test long", 2022).

With `speakers`, the speaker's vector is added to every code, unless a reference says who speaks.
"""

import dataclasses
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, ArrayLike, Float, Int

from jaxtts.config import Config, fraction
from jaxtts.errors import InputError
from jaxtts.layers import Mode, length_mask
from jaxtts.layers.block import Blocks, rms_norm
from jaxtts.layers.conv import dense
from jaxtts.layers.speakers import SpeakerVectors
from jaxtts.layers.transformer import KVCache, Steps, TransformerBlock, layer_norm

Ids = Int[Array, "batch steps"]

REFERENCE_CODES = 128  # The most that the speaker prefix reads.
MOVES = 8  # With one code, the place moves on by fewer tokens than this.
_SLOPES = 1 / 2, 1 / 128  # How quickly the first and the last head's attention fades.
_FEATURE_FREQUENCY = 1.4  # Radians, over the radius of the codebook.
_MASKED = -1e9


@dataclasses.dataclass(frozen=True)
class GptConfig(Config):
    vocab_size: int = 148  # Symbols, without the padding, start and stop.
    codebook_size: int = 512
    dvae: str = ""  # The identity of the VAE whose codes it learned, if that is known.
    text_positions: int = 256  # Both with start and stop.
    code_positions: int = 320
    width: int = 192
    heads: int = 4
    hidden: int = 384
    blocks: int = 4
    dropout: float = fraction(0.0)
    reads_padding: bool = False  # The text always fills all its positions, and none is masked.
    guided: bool = True
    speaker_prefix: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise InputError(f"width is {self.width}, but must divide among {self.heads} heads.")
        if min(self.text_positions, self.code_positions) < 3:
            raise InputError("text_positions and code_positions must be at least 3.")

    # The text's ids are the symbols, the padding of each position, stop and start.
    @property
    def text_stop(self) -> int:
        return self.vocab_size + self.text_positions

    @property
    def text_start(self) -> int:
        return self.text_stop + 1

    # The codes' ids are the codebook, start, stop and padding.
    @property
    def code_start(self) -> int:
        return self.codebook_size

    @property
    def code_stop(self) -> int:
        return self.codebook_size + 1

    @property
    def code_padding(self) -> int:
        return self.codebook_size + 2

    @property
    def most_symbols(self) -> int:
        return self.text_positions - 2

    @property
    def most_codes(self) -> int:
        return self.code_positions - 2

    def framed_text(self, rows: Any, lengths: Any) -> Any:
        """Rows of symbols, each with its start, stop and padding."""
        padding = self.vocab_size + np.arange(self.text_positions)
        padding = padding if self.reads_padding else padding[: rows.shape[1] + 2]
        return _framed(rows, lengths, self.text_start, self.text_stop, padding)

    def framed_codes(self, rows: Any, lengths: Any) -> Any:
        padding = np.full(min(rows.shape[1] + 2, self.code_positions), self.code_padding)
        return _framed(rows, lengths, self.code_start, self.code_stop, padding)


def _framed(rows: Any, lengths: Any, start: int, stop: int, padding: np.ndarray) -> Any:
    """It takes NumPy's arrays or JAX's."""
    xp, places, ends = rows.__array_namespace__(), np.arange(len(padding)), lengths[:, None] + 1
    if xp is np and ends.max() >= len(padding):  # JAX would reuse the last position.
        raise ValueError(f"{lengths.max()} ids, start and stop do not fit in {len(padding)}.")
    started = xp.pad(rows, ((0, 0), (1, len(padding))), constant_values=start)[:, : len(padding)]
    return xp.where(places < ends, started, xp.where(places == ends, stop, padding)).astype("int32")


class Prompt(NamedTuple):
    text: Ids  # With start, stop and padding.
    text_length: Int[Array, "batch"]
    reference: Ids  # The codes of a clip by the speaker, or none.
    reference_length: Int[Array, "batch"]
    speaker: Int[Array, "batch"] | None = None  # For a model of several.


class Logits(NamedTuple):
    """At each step, for the next one."""

    text: Steps
    codes: Steps
    moves: Steps | None  # If it is guided.


class DecodingState(NamedTuple):
    """What generation carries from step to step."""

    pasts: list[KVCache]
    context: Steps
    text_length: Int[Array, "batch"]
    place: Int[Array, "batch"]
    speaker: Float[Array, "batch 1 channels"] | None


class Gpt(nnx.Module):
    def __init__(self, config: GptConfig, *, speakers: int = 0, rngs: nnx.Rngs) -> None:
        self.config, width = config, config.width
        texts, codes = config.text_start + 1, config.code_padding + 1

        def table(rows: int, spread: float) -> nnx.Embed:
            return nnx.Embed(rows, width, embedding_init=nnx.initializers.normal(spread), rngs=rngs)

        self.text_embed, self.text_position = table(texts, 0.2), table(config.text_positions, 0.02)
        self.code_embed, self.code_position = table(codes, 0.2), table(config.code_positions, 0.02)
        sizes = width, config.heads, config.hidden
        self.blocks = nnx.data([TransformerBlock(*sizes, rngs=rngs) for _ in range(config.blocks)])
        self.norm = layer_norm(width, rngs)
        self.text_head = dense(width, texts, rngs=rngs)
        self.code_head = dense(width, codes, rngs=rngs)

        # `reader` encodes the text around each token, and `listener` the speaker's reference.
        self.reader = _ContextEncoder(config, rngs) if config.guided else None
        self.move_head = dense(width, MOVES, rngs=rngs) if config.guided else None
        self.listener = _ContextEncoder(config, rngs) if config.speaker_prefix else None
        self.speakers = SpeakerVectors(speakers, width, 0.1, rngs=rngs) if speakers else None

        # Statistics of the corpus: codes a symbol, and the symbols in a long line.
        self.pace = nnx.BatchStat(jnp.ones(()))
        self.breath = nnx.BatchStat(jnp.full((), config.most_symbols, jnp.float32))

    def start_from_codebook(self, vectors: Float[np.ndarray, "codes channels"], seed: int) -> None:
        """Gives near codes similar weights, so that a rare code learns from its neighbours.

        They are random waves over the VAE's space (Rahimi and Recht, "Random features", 2007).
        """
        random, width = np.random.RandomState(seed), self.config.width
        vectors = (vectors - vectors.mean(axis=0)) / (np.sqrt(vectors.var(axis=0).sum()) + 1e-9)
        phases = vectors @ random.normal(0, _FEATURE_FREQUENCY, (vectors.shape[1], width))
        waves = np.sqrt(2) * np.cos(phases + random.uniform(0, 2 * np.pi, width))
        table, kernel = self.code_embed.embedding, self.code_head.kernel
        table[...] = table[...].at[: len(waves)].set(waves * table[...].std())
        kernel[...] = kernel[...].at[:, : len(waves)].set(waves.T * kernel[...].std())

    def __call__(self, prompt: Prompt, codes: Ids, places: Ids, mode: Mode) -> Logits:
        """`codes` begin with start. `places` is where in the text each of them began."""
        prefix, context = self._embed_prompt(prompt, mode)
        count, text_size = prefix.shape[1], prompt.text.shape[1]
        numbers = jnp.arange(codes.shape[1])
        embedded = self._embed_codes(codes, numbers, context, places, self._speaker(prompt))
        x = jnp.concatenate([prefix, embedded], axis=1)
        places = jnp.concatenate([self._prompt_places(prompt), places], axis=1)
        bias = self._bias(jnp.arange(x.shape[1]), places, prompt.text_length, text_size, x.shape[1])

        def dropout(x: Steps) -> Steps:
            """In two parts, so that the text's padding does not change what the codes draw."""
            if not (mode.training and (rate := self.config.dropout)):
                return x
            return jnp.hstack([mode._quick_dropout(p, rate) for p in jnp.split(x, [count], 1)])

        for block in self.blocks:
            x, _ = block(x, bias, dropout)
        x = self.norm(x)
        return Logits(self.text_head(x[:, count - text_size : count]), *self._heads(x[:, count:]))

    def begin(self, prompt: Prompt, steps: int) -> DecodingState:
        """Reads the prompt, and leaves room for this many steps."""
        x, context = self._embed_prompt(prompt, Mode.seeded(0))
        count, text_size, pasts = x.shape[1], prompt.text.shape[1], []
        places = self._prompt_places(prompt)
        bias = self._bias(jnp.arange(count), places, prompt.text_length, text_size, count)
        for block in self.blocks:
            x, past = block(x, bias)
            pasts.append(KVCache(*(jnp.pad(part, ((0, 0), (0, steps), (0, 0))) for part in past)))
        place = jnp.zeros(len(x), int)
        return DecodingState(pasts, context, prompt.text_length, place, self._speaker(prompt))

    def step(
        self, memory: DecodingState, code: Int[Array, "batch"], number: Array
    ) -> tuple[DecodingState, Float[Array, "batch ids"]]:
        """Takes one more code, which at step 0 is start, and gives the logits of the next."""
        places, text_size = memory.place[:, None], memory.context.shape[1]
        at, keys = self.config.speaker_prefix + text_size + number, memory.pasts[0].keys.shape[1]
        x = self._embed_codes(code[:, None], number[None], memory.context, places, memory.speaker)
        bias, pasts = self._bias(at[None], places, memory.text_length, text_size, keys), []
        for block, past in zip(self.blocks, memory.pasts, strict=True):
            x, past = block(x, bias, past=past, at=at)
            pasts.append(past)
        codes, moves = self._heads(self.norm(x[:, 0]))
        place = memory.place
        if moves is not None:
            place = advance_place(place, moves, memory.text_length)
        return memory._replace(pasts=pasts, place=place), codes

    def _embed_prompt(self, prompt: Prompt, mode: Mode) -> tuple[Steps, Steps]:
        """The steps before the codes, and the context of each token."""
        size = prompt.text.shape[1]
        text = self.text_embed(prompt.text)
        context = self.reader(text, prompt.text_length, mode) if self.reader else text[..., :0]
        x = text + self.text_position(jnp.arange(size))
        if self.listener:
            length = prompt.reference_length
            reference = self.listener(self.code_embed(prompt.reference), length, mode)
            speaker = reference.sum(axis=1, keepdims=True) / jnp.maximum(length, 1)[:, None, None]
            x = jnp.concatenate([speaker, x], axis=1)
        return x, context

    def _speaker(self, prompt: Prompt) -> Steps | None:
        if self.speakers is None:
            return None
        has_reference = (prompt.reference_length > 0) & self.config.speaker_prefix
        return jnp.where(has_reference[:, None, None], 0.0, self.speakers(prompt.speaker))

    def _embed_codes(
        self, codes: Ids, numbers: Array, context: Steps, places: Ids, speaker: Steps | None
    ) -> Steps:
        x = self.code_embed(codes) + self.code_position(numbers)
        if speaker is not None:
            x += speaker
        if self.config.guided:
            x += nnx.one_hot(places, context.shape[1]) @ context
        return x

    def _heads(self, x: Array) -> tuple[Array, Array | None]:
        return self.code_head(x), self.move_head(x) if self.move_head else None

    def _prompt_places(self, prompt: Prompt) -> Ids:
        places = jnp.arange(-self.config.speaker_prefix, prompt.text.shape[1])
        return jnp.broadcast_to(places, (len(prompt.text), len(places)))

    def _bias(
        self, steps: Int[Array, "steps"], places: Ids, lengths: Array, text_size: int, keys: int
    ) -> Float[Array, "batch heads steps keys"]:
        """What is added to the attention that these steps of the whole sequence pay to each key."""
        config, key = self.config, jnp.arange(keys)
        token, back = key - config.speaker_prefix, steps[:, None] - key
        is_padding = (token >= lengths[:, None, None]) & (token < text_size)
        hidden = (back < 0) | (is_padding & (not config.reads_padding))
        bias: ArrayLike = 0.0
        if config.guided:
            from_place = jnp.abs(token - places[..., None]) * (token >= 0)  # 0 for the speaker.
            distance = jnp.where(token >= text_size, back, from_place)
            slopes = np.geomspace(*_SLOPES, config.heads, dtype="f4")
            bias = -slopes[:, None, None] * distance[:, None]
        return jnp.where(hidden[:, None], _MASKED, bias)


def advance_place(place: Array, logits: Float[Array, "batch moves"], text_length: Array) -> Array:
    """The place after the median move. It never goes back, nor beyond the text's stop."""
    move = (jnp.cumsum(nnx.softmax(logits), axis=-1) < 0.5).sum(axis=-1)
    return jnp.minimum(place + move, text_length - 1)


class _ContextEncoder(nnx.Module):
    """Gives each step a summary of its neighbours on both sides, and each padded step zeros."""

    def __init__(self, config: GptConfig, rngs: nnx.Rngs) -> None:
        self.blocks = Blocks(2, config.width, 9, dropout=config.dropout, rngs=rngs)
        self.out = dense(config.width, config.width, 0.2, rngs=rngs)

    def __call__(self, x: Steps, lengths: Int[Array, "batch"], mode: Mode) -> Steps:
        mask = length_mask(lengths, x.shape[1])
        summary = self.out(rms_norm(self.blocks(rms_norm(x), mask, mode)))
        return jnp.where(mask[..., None], summary, 0.0)
