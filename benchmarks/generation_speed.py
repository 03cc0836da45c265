"""Times GPT's generation beside `transformers`' cached GPT-2 of the same size.

python benchmarks/generation_speed.py [--preset paper] [--batch_size 1] [--beams 1] [--compiled]

Both have random weights, read a prompt, and draw the same number of tokens with the same sampling.
It needs the extra `evaluate`. `--compiled` adds the peer under `torch.compile`, which needs g++.
"""

import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any

import fire
import numpy as np
import torch
import transformers
from flax import nnx

from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.bundle.networks import get_weights
from jaxtts.models import Gpt, GptConfig
from jaxtts.recipes.gpt import PRESETS
from jaxtts.synthesis.acoustic.decoding import Sampling
from jaxtts.synthesis.acoustic.gpt import SPEAKING, CodeGenerator
from jaxtts.text.symbols import Symbols

SYMBOLS, CODES, ROUNDS = 110, 200, 5  # A sentence of about nine seconds.


def ours(config: GptConfig, rows: int, sampling: Sampling) -> tuple[Callable[[], Any], int]:
    weights = {n: np.array(x) for n, x in get_weights(Gpt(config, rngs=nnx.Rngs(0))).items()}
    weights["code_head/bias"][config.code_stop] = -1e4
    weights["pace"][...] = (CODES - 19.5) / (2 * SYMBOLS)  # It is cut off at `CODES`.
    card = Card("gpt", dataclasses.asdict(config), symbols=Symbols.of("a"))
    writer = CodeGenerator(Bundle(card, weights, {}), sampling)

    def generate() -> None:
        assert {len(found.codes) for found in writer(["a" * SYMBOLS] * rows, 0)} == {CODES}

    return generate, sum(x.size for x in weights.values())


def peer(
    config: GptConfig, rows: int, sampling: Sampling, compiled: bool
) -> tuple[Callable[[], Any], int]:
    """GPT-2's layer has no gate, so it is half as wide again for the same size."""
    sizes = {"n_embd": config.width, "n_head": config.heads, "n_inner": config.hidden * 3 // 2}
    sizes |= {"n_layer": config.blocks, "vocab_size": config.code_padding + 1}
    ids = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"])
    model: Any = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **ids)).eval()
    options: dict[str, Any] = {"num_beams": sampling.beams, "do_sample": sampling.beams == 1}
    if sampling.beams == 1:
        options |= {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": 0}
    if compiled:
        model.forward = torch.compile(model.forward)
        options["cache_implementation"] = "static"
    length = config.text_positions if config.reads_padding else SYMBOLS + 2
    prompt = torch.ones((rows, length + 1), dtype=torch.long)

    @torch.inference_mode()
    def generate() -> None:
        found = model.generate(prompt, attention_mask=prompt, max_new_tokens=CODES, **options)
        assert found.shape[1] == prompt.shape[1] + CODES

    return generate, model.num_parameters()


def seconds(generate: Callable[[], Any]) -> float:
    time.sleep(0.3)  # The other side's threads spin for a while after their work.
    began = time.perf_counter()
    generate()
    return time.perf_counter() - began


def main(
    preset: str = "paper", batch_size: int = 1, beams: int = 1, compiled: bool = False
) -> None:
    asked = PRESETS[preset].model, batch_size, dataclasses.replace(SPEAKING, beams=beams)
    sides = {"jaxtts": ours(*asked), "transformers": peer(*asked, False)}
    if compiled:
        sides["transformers, compiled"] = peer(*asked, True)
    first = {name: seconds(generate) for name, (generate, _) in sides.items()}
    rounds = [{name: seconds(own) for name, (own, _) in sides.items()} for _ in range(ROUNDS)]
    for name, (_, size) in sides.items():
        step = 1000 * statistics.median(times[name] for times in rounds) / CODES
        ratios = sorted(times[name] / times["jaxtts"] for times in rounds)
        print(
            f"{name}: {size:,} parameters, {step:.2f} ms a step, {statistics.median(ratios):.2f} "
            f"times ours ({ratios[0]:.2f} to {ratios[-1]:.2f}), first call {first[name]:.1f} s"
        )


if __name__ == "__main__":
    fire.Fire(main)
