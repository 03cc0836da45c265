import dataclasses
import json

import numpy as np
import pytest

from jaxtts.data.gpt_examples import Line, fits, line_examples
from jaxtts.models import GptConfig
from jaxtts.recipes.gpt import PRESETS
from jaxtts.text import gpt_cleaner
from tests.support import shared

PAPER = PRESETS["paper"].model


def reference():
    return json.loads(shared("reference/models/gpt_tts_collate.json").read_text())


def lines_and_config(name):
    (case,) = (case for case in reference()["cases"] if case["name"] == name)
    lines = []
    for item in case["items"]:
        ids = [
            gpt_cleaner.SYMBOLS.index(s) for s in gpt_cleaner.text_to_symbols(item["text"], set())
        ]
        assert ids == item["symbol_ids"]
        lines.append(Line(item["text"], np.array(ids, int), np.array(item["codes"], int)))
    return lines, dataclasses.replace(PAPER, codebook_size=case["mel_vocab_size"]), case


def whole_batch(lines, config):
    examples = line_examples(lines, config)
    return examples.batch(range(len(lines)), examples.sizes(range(len(lines))))


def test_the_symbols_and_ids_are_the_originals():
    constants = reference()["constants"]
    assert list(gpt_cleaner.SYMBOLS) == reference()["symbols"]
    ours = PAPER.text_start, PAPER.text_stop, PAPER.vocab_size
    assert ours == (constants["text_start"], constants["text_stop"], constants["first_text_pad"])


@pytest.mark.parametrize("name", ["basic", "symbol_handling", "exact_fit", "small_vocab_single"])
def test_the_sound_cases_match_exactly(name):
    lines, config, case = lines_and_config(name)
    batch = whole_batch(lines, config)
    assert not case["upstream_fault"] and len(case["batch"]) == 5
    for field, wanted in case["batch"].items():
        assert batch[field].tolist() == wanted, field


@pytest.mark.parametrize("name", ["large_vocab", "small_vocab"])
def test_the_true_codes_are_whole_for_any_size_of_codebook(name):
    lines, config, case = lines_and_config(name)
    batch = whole_batch(lines, config)
    assert batch["padded_qmel"].tolist() == case["batch"]["padded_qmel"]
    for row, length, line in zip(
        batch["padded_qmel_gt"], batch["codes_length"], lines, strict=True
    ):
        assert row[:length].tolist() == line.codes.tolist() and not row[length:].any()


def test_what_is_too_long_is_never_cut():
    texts, config, _ = lines_and_config("overlong_text")
    one = np.ones(1, int)
    assert fits(Line("a", one.repeat(198), one.repeat(223)), config)
    for line in [*texts, Line("b", one, one.repeat(224))]:
        assert not fits(line, config)
        with pytest.raises(ValueError, match="do not fit"):
            whole_batch([line], config)


def test_places_follow_the_times_and_pass_over_marks():
    ends = np.array([1.5, 1.5, 3.2, 4.0])  # The second symbol takes no time.
    batch = whole_batch([Line("a", np.arange(4), np.arange(4), ends)], GptConfig())
    assert batch["places"].tolist() == [[0, 1, 1, 3, 3]]
    assert batch["moves"].tolist() == [[1, 0, 2, 0, 2]]  # The last one reaches the text's stop.


def test_the_reference_is_another_clip_by_the_same_speaker():
    lines = [Line(f"{n}", np.ones(2), np.full(3, n), None, s) for n, s in enumerate("aabbbc")]
    examples, indices = (
        line_examples(lines, GptConfig(speaker_prefix=True)),
        np.arange(6).repeat(30),
    )
    batch = examples.batch(indices, examples.sizes(indices), seed=[0])
    has_one = batch["reference_length"] > 0
    references = [set(batch["reference"][has_one & (indices == n), 0]) for n in range(6)]
    assert 0.8 < has_one[:150].mean() < 0.97
    assert references == [{1}, {0}, {3, 4}, {2, 4}, {2, 3}, set()]
