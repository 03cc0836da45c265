"""Runs GPT: from tokens to codes, and through a VAE on to a mel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxtts.audio.blocks import padded_size
from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.bundle.networks import jit_with_network, load_network
from jaxtts.errors import InputError
from jaxtts.models.dvae import DvaeConfig
from jaxtts.models.gpt import REFERENCE_CODES, DecodingState, Gpt, GptConfig, Prompt
from jaxtts.synthesis.acoustic.base import Acoustic, AcousticOutput, Bundles
from jaxtts.synthesis.acoustic.codec import Codec
from jaxtts.synthesis.acoustic.decoding import Hypotheses, Sampling, Search, decode
from jaxtts.synthesis.options import Controls

SPEAKING = Sampling(temperature=0.7, top_p=0.9)  # Chosen on the development sentences.

_SLOWEST = 2.0  # A sentence is cut off at this many times its expected length...
_SPARE_CODES = 20  # ...and this.
_LEAST_SYMBOLS = 64


class GeneratedCodes(NamedTuple):
    codes: np.ndarray
    stopped: bool  # Or else it was cut off.


class CodeGenerator:
    def __init__(self, bundle: Bundle, sampling: Sampling = SPEAKING) -> None:
        model = load_network(bundle, "gpt")
        self._symbols, self._config = bundle.symbols, model.config
        self._pace = float(model.pace[...])

        def run(model: Gpt, prompt: Prompt, limits: Any, seed: Any) -> Hypotheses:
            size = int(self._limit(prompt.text.shape[1]))
            return generate(model, prompt, limits, size, seed, sampling)

        self._generate = jit_with_network(run, model)

    def __call__(
        self,
        texts: Sequence[Sequence[str]],
        seed: int,
        reference: np.ndarray | None = None,
        speaker: int = 0,
    ) -> list[GeneratedCodes]:
        """Generates a batch at once. Each text gets the codes that it would get alone."""
        config, lengths = self._config, np.array(list(map(len, texts)), np.int32)
        size = padded_size(int(lengths.max()) + 2, _LEAST_SYMBOLS) - 2
        ids = np.zeros((len(texts), size), np.int32)
        for row, tokens in zip(ids, texts, strict=True):
            row[: len(tokens)] = [self._symbols.names.index(token) for token in tokens]
        prefix = np.zeros(0, np.int32) if reference is None else reference[:REFERENCE_CODES]
        prompt: Any = (
            config.framed_text(ids, lengths),
            lengths + 2,
            np.tile(np.pad(prefix, (0, REFERENCE_CODES - len(prefix))), (len(texts), 1)),
            np.full(len(texts), len(prefix), np.int32),
            np.full(len(texts), speaker, np.int32),
        )
        output = jax.device_get(self._generate(Prompt(*prompt), self._limit(lengths), seed))
        return [GeneratedCodes(row[:n], bool(end)) for row, n, end in zip(*output, strict=True)]

    def _limit(self, symbols: Any) -> np.ndarray:
        limit = _SLOWEST * self._pace * symbols + _SPARE_CODES
        return np.minimum(limit, self._config.most_codes).astype(np.int32)


def generate(
    model: Gpt, prompt: Prompt, limits: Any, size: int, seed: Any, sampling: Sampling
) -> Hypotheses:
    """At least one code for each row, and at most its limit, which `size` is not below."""
    config, ids = model.config, jnp.arange(model.config.code_padding + 1)

    def step(memory: DecodingState, code: Any, number: Any) -> tuple[DecodingState, Any]:
        memory, logits = model.step(memory, code, number)
        allowed = (ids < config.codebook_size) | ((ids == config.code_stop) & (number > 0))
        return memory, jnp.where(allowed, logits, -jnp.inf)

    search = Search(step, config.code_start, config.code_stop, len(ids), size)
    keys = jnp.broadcast_to(jax.random.key(seed), limits.shape)
    return decode(search, model.begin(prompt, size + 1), limits, keys, sampling)


class GptAcoustic(Acoustic):
    parts = ("dvae",)
    mel_part = "dvae"

    def __init__(self, bundles: Bundles, code: Path | None = None) -> None:
        self._generator, self._codec = CodeGenerator(bundles["acoustic"]), Codec(bundles["dvae"])

    def __call__(self, tokens: Sequence[str], controls: Controls) -> AcousticOutput:
        ((codes, stopped),) = self._generator([tokens], controls.seed, speaker=controls.speaker)
        output = self._codec.decode(codes, controls.seed, controls.may_be_smooth)
        return output._replace(stopped=stopped)

    @staticmethod
    def provides(cards: Mapping[str, Card]) -> set[str]:
        return {"hz"} if cards["dvae"].model.get("design") == "comb" else set()

    @staticmethod
    def check(bundles: Bundles) -> None:
        """A GPT that learned from a list knows only the size of its codebook."""
        gpt, dvae = bundles["acoustic"], bundles["dvae"]
        config, size = gpt.config(GptConfig), dvae.config(DvaeConfig).codebook_size
        if config.codebook_size != size or config.dvae not in ("", dvae.identity):
            raise InputError(
                f"{gpt.source} learned the {config.codebook_size} codes of another VAE than "
                f"{dvae.source}, which has {size}. "
                "Give the VAE that made its codes, as it was then."
            )

    @staticmethod
    def max_tokens(bundle: Bundle) -> int:
        """It has learned no position beyond those of its training lines."""
        return int(bundle.weights["breath"])

    @staticmethod
    def for_speaker(bundles: Bundles, speaker: str) -> Bundles:
        gpt, dvae = bundles["acoustic"].for_speaker(speaker), bundles["dvae"]
        if gpt is not bundles["acoustic"]:
            identity = gpt.config(GptConfig).dvae
            dvae = next((old for old in dvae.kept if old.identity == identity), dvae)
        return {**bundles, "acoustic": gpt, "dvae": dvae}
