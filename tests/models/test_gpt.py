import dataclasses
import functools

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.bundle.networks import get_weights, with_weights
from jaxtts.data.gpt_examples import Line, line_examples
from jaxtts.layers import Mode
from jaxtts.models.gpt import Gpt, GptConfig, Prompt, advance_place
from jaxtts.recipes.gpt import PRESETS, loss, teacher_forced
from jaxtts.synthesis.acoustic.decoding import Sampling
from jaxtts.synthesis.acoustic.gpt import CodeGenerator
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Tokenizer

_SIZES = {"vocab_size": 9, "codebook_size": 30, "text_positions": 12, "code_positions": 16}
GUIDED = GptConfig(**_SIZES, width=16, heads=2, hidden=16, blocks=2, speaker_prefix=True)
PLAIN = dataclasses.replace(GUIDED, guided=False, reads_padding=True, speaker_prefix=False)
SYMBOLS = Symbols.of("abcdef")
TEXTS = ["abcabcfed", "fa", "dddeb"]
REFERENCE = np.array([3, 1, 4, 1, 5])


@functools.cache
def lively(config):
    """Random weights that are large enough for every part to matter."""
    model, random = nnx.eval_shape(lambda: Gpt(config, rngs=nnx.Rngs(0))), np.random.RandomState(1)
    weights = {
        n: random.normal(0, 0.6, x.shape).astype("f4") for n, x in get_weights(model).items()
    }
    weights |= {n: 8 * x for n, x in weights.items() if n.startswith(("code_embed", "code_pos"))}
    weights |= {n: x / 4 for n, x in weights.items() if n.endswith("bias")}
    weights |= {n: 1 + x / 4 for n, x in weights.items() if n.endswith("norm/scale")}
    weights["code_head/bias"][config.code_stop] = 1.0
    weights |= {"pace": np.float32(1), "breath": np.float32(10)}
    card = Card("gpt", dataclasses.asdict(config), None, Tokenizer("characters"), SYMBOLS)
    return with_weights(model, jax.device_put(weights)), Bundle(card, weights, {})


def test_the_paper_preset_has_the_originals_parameters():
    model = nnx.eval_shape(lambda: Gpt(PRESETS["paper"].model, rngs=nnx.Rngs(0)))
    assert sum(x.size for x in get_weights(model, nnx.Param).values()) == 34_725_217


def uncached(model, forward, text):
    """Greedy generation that runs the whole sequence again for each code."""
    config, ids = model.config, np.zeros((1, 10), int)
    ids[0, : len(text)], length = list(map(SYMBOLS.id_of, text)), np.array([len(text)])
    prompt = Prompt(config.framed_text(ids, length), length + 2, REFERENCE[None], np.array([5]))
    codes, places = np.full((1, 16), config.code_start), np.zeros((1, 16), int)
    for number in range(config.most_codes + 1):
        logits = forward(prompt, codes, places)
        scores = np.array(logits.codes[0, number])
        scores[[config.code_start, config.code_padding] + [config.code_stop] * (not number)] = -1e9
        if scores.argmax() == config.code_stop:
            return codes[0, 1 : number + 1].tolist(), True
        codes[0, number + 1] = scores.argmax()
        if config.guided:
            places[:, number + 1] = advance_place(
                places[:, number], logits.moves[:, number], length + 2
            )
    return codes[0, 1:-1].tolist(), False


@pytest.mark.parametrize("config", [GUIDED, PLAIN], ids=["guided", "plain"])
def test_cached_generation_in_a_batch_equals_uncached_generation_alone(config):
    model, bundle = lively(config)
    forward = jax.jit(lambda *inputs: model(*inputs, Mode.seeded(0)))
    generated = CodeGenerator(bundle, Sampling(temperature=0))(TEXTS, 0, REFERENCE)
    wanted = [uncached(model, forward, text) for text in TEXTS]
    assert [(codes.tolist(), stopped) for codes, stopped in generated] == wanted
    assert len({code for codes, _ in wanted for code in codes}) > 3


def test_the_seed_and_the_reference_change_the_codes_and_the_batch_does_not():
    writer = CodeGenerator(lively(GUIDED)[1], Sampling())

    def codes(texts, seed, reference):
        return [generated.codes.tolist() for generated in writer(texts, seed, reference)]

    usual = codes(TEXTS, 0, REFERENCE)
    assert usual == codes(TEXTS[::-1], 0, REFERENCE)[::-1] and max(map(max, usual)) < 30
    assert codes(TEXTS, 1, REFERENCE) != usual != codes(TEXTS, 0, REFERENCE + 1)


def test_near_codes_start_with_similar_weights():
    model, vectors = nnx.clone(lively(PLAIN)[0]), np.random.RandomState(0).normal(size=(30, 4))
    vectors[1] = vectors[0] + 0.01
    model.start_from_codebook(vectors, seed=0)
    for rows in (model.code_embed.embedding[...], model.code_head.kernel[...].T):
        distances = np.linalg.norm(rows[1:] - rows[0], axis=1)
        assert distances[0] < 0.1 * distances[1:].min()


def test_the_losses_count_each_real_id_and_its_stop_and_nothing_else():
    model = lively(PLAIN)[0]
    lines = [Line("a", np.array([3, 4, 5]), np.array([0, 0])), Line("b", np.ones(1), np.arange(7))]
    examples = line_examples(lines, PLAIN)
    batch = examples.batch([0, 1], examples.sizes([0, 1]))
    terms = jax.jit(lambda: loss({"gpt": model}, batch, Mode.seeded(0, 2), text_weight=1))()
    logits = jax.jit(lambda: teacher_forced(model, batch, Mode.seeded(0, 2)))()
    for part, ids, stop in [("text", "symbols", PLAIN.text_stop), ("codes", "codes", 31)]:
        scores = np.asarray(jax.nn.log_softmax(getattr(logits, part)))
        rows = [[*map(int, getattr(line, ids)), stop] for line in lines]
        losses = [
            -scores[r, step, id_] for r, row in enumerate(rows) for step, id_ in enumerate(row)
        ]
        assert terms[part].size == len(losses) and terms[part].total == pytest.approx(
            sum(losses), 1e-5
        )
