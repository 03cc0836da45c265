import dataclasses

import pytest

from jaxtts.config import from_dict, override, parse
from jaxtts.errors import InputError
from jaxtts.recipes.tacotron import PRESETS, TacotronSettings


def test_overrides_arrive_as_text_and_leave_as_their_types():
    changes = {"learning_rate": "1e-4", "steps": "2e3", "model.zoneout": "0", "audio.peak": "none"}
    settings = override(PRESETS["paper"], changes | {"zero_silence": "False"})
    assert (settings.learning_rate, settings.steps, settings.model.zoneout) == (1e-4, 2000, 0)
    assert settings.audio.peak is None and settings.zero_silence is False


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("model.decoder_widht", "8", "Did you mean --model.decoder_width"),
        ("zoneout", "0.2", "Did you mean --model.zoneout"),
        ("batch_size", "0", "above 0"),
        ("batch_size", "2.5", "whole number"),
        ("learning_rate", "nan", "above 0"),
        ("model.zoneout", "1", "at least 0 and below 1"),
        ("model.upsampling", "gausian", "Did you mean gaussian"),
        ("audio.fmax", "9000", r"half the sample rate \(8000\)"),
        ("steps", "none", "no end"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_cure(name, value, words):
    with pytest.raises(InputError, match=words):
        override(PRESETS["paper"], {name: value})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("[1,2],[3]", ((1, 2), (3,))),
        ("((1, 2), (3,))", ((1, 2), (3,))),
        ("[1,2],", ((1, 2),)),
        ("2", ((2,),)),
    ],
)
def test_lists_may_have_either_bracket(text, wanted):
    assert parse("--rows", text, tuple[tuple[int, ...], ...]) == wanted


@pytest.mark.parametrize("text", ["{[1]}", "1if", "[" * 5000, "null", "8;8"], ids=range(5))
def test_what_is_no_list_is_refused(text):
    with pytest.raises(InputError, match="--rates is"):
        parse("--rates", text, tuple[int, ...])


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_survive_being_stored(preset):
    assert from_dict(TacotronSettings, dataclasses.asdict(PRESETS[preset])) == PRESETS[preset]
