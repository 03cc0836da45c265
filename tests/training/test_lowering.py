import re

import jax
import pytest

from benchmarks.lowering import bytes_needed, lowered_for_tpu
from jaxtts.recipes.catalog import all_recipes, configure, find_recipe, make_training_data
from tests.support import TINY
from tests.training.line import config, line_task


def assert_stays_on_the_device(text):
    for call in ("callback", "infeed", "outfeed", "stablehlo.send", "stablehlo.recv"):
        assert call not in text


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] * (n == "hifigan")) for n in all_recipes()]
)
def test_each_paper_preset_lowers_for_a_tpu(name, coded):
    recipe, data = find_recipe(name), coded
    settings = configure(recipe, "paper" if "paper" in recipe.presets else "large", {})
    exported = lowered_for_tpu(recipe.task(settings, make_training_data(data)), settings)
    assert exported.platforms == ("tpu",)
    assert_stays_on_the_device(exported.mlir_module())


@pytest.mark.parametrize("name", ["tacotron", "gpt", "dvae", "hifigan"])
def test_the_savers_of_memory_lower_together(name, coded):
    recipe, savers = find_recipe(name), {"precision": "bfloat16", "remat": True, "accumulate": 2}
    settings = configure(recipe, None, TINY[name] | savers)
    text = lowered_for_tpu(recipe.task(settings, make_training_data(coded)), settings).mlir_module()
    assert "xbf16>" in text
    # An operation's location names the transforms around it. Only `remat` repeats a product.
    assert re.search(r'rematted_computation/[^"]*(dot_general|convolve)', text)
    assert_stays_on_the_device(text)


@pytest.mark.slow
@pytest.mark.long
def test_remat_and_accumulation_each_save_memory(coded):
    recipe, needs = find_recipe("gpt"), []
    for saver in ({}, {"remat": True}, {"accumulate": 4}):
        smaller = {"model.blocks": 4, "model.width": 64, "accumulate": 1}
        settings = configure(recipe, "paper", smaller | saver)
        task = recipe.task(settings, make_training_data(coded))
        needs.append(bytes_needed(lowered_for_tpu(task, settings))[1])
    assert max(needs[1:]) < 0.5 * needs[0]


def test_a_call_to_the_host_would_be_noticed():
    def spoil(error, step):
        jax.debug.print("{}", step)
        return error

    with pytest.raises((ValueError, NotImplementedError), match="backend cpu|host_callbacks"):
        lowered_for_tpu(line_task(spoil), config())
