import dataclasses
import types

import numpy as np
import pytest

import jaxtts
from jaxtts.audio.espeak_speech import espeak_speech
from jaxtts.audio.resampling import resample
from jaxtts.bundle import shipped
from jaxtts.bundle.arrays import read_arrays
from jaxtts.bundle.bundle import Bundle, Training
from jaxtts.data.source import Source
from jaxtts.data.token_prosody import TokenProsody
from jaxtts.pipeline import base_voice
from jaxtts.pipeline.practice import practice_sentences
from jaxtts.pipeline.request import Request
from jaxtts.pipeline.stages import VoiceTrainer
from jaxtts.recipes.catalog import find_recipe
from jaxtts.teacher.kokoro import SAMPLE_RATE, tokens_of
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.run import Run
from tests.support import ROOT, TINY, compiling_quickly


def test_the_bundled_voice_offers_only_the_teachers_speakers_and_kathleen(bundled):
    assert bundled.speakers == base_voice.OFFERED
    assert sum(path.stat().st_size for path in shipped.VOICE.parent.rglob("*")) <= 30_000_000


def first_model(tmp_path, recipe="parallel", kind="espeak", language="en-gb", run=None, **asked):
    request, stages = Request(Source([tmp_path]), tmp_path, **asked), find_recipe(recipe).stages
    data = types.SimpleNamespace(tokenizer=Tokenizer(kind, language))
    return VoiceTrainer(stages, request, data, None)._first_model(stages[-1], run)


@pytest.mark.parametrize(
    "asked",
    [{}, {"language": "de"}, {"vocoder": "source-filter"}, {"changes": {"parallel.steps": 9}}],
)
def test_a_new_voice_starts_from_the_bundled_one(tmp_path, asked):
    assert first_model(tmp_path, **asked) == shipped.VOICE / "acoustic"


@pytest.mark.parametrize(
    "asked",
    [
        {"from_scratch": True},
        {"recipe": "tacotron"},
        {"preset": "small"},
        {"vocoder": "harmonic"},
        {"kind": "characters"},
        {"kind": "lexicon"},
        {"changes": {"parallel.model.width": 8}},
        {"changes": {"parallel.audio.fmax": 7000}},
        {"run": Run.load(ROOT / "tests" / "fixtures" / "v2" / "run")},
    ],
)
def test_a_voice_of_another_design_starts_from_scratch(tmp_path, asked):
    assert first_model(tmp_path, **asked) is None


def test_publishing_keeps_each_offered_speakers_sound_and_the_discriminator(bundled, tmp_path):
    acoustic, order = Bundle.load(shipped.VOICE / "acoustic"), bundled.speakers[::-1]
    shuffled = base_voice._with_speakers(acoustic, order)
    card = dataclasses.replace(shuffled.card, speakers=(*order[:2], "hidden", *order[3:]))
    dataclasses.replace(shuffled, card=card).save(tmp_path / "acoustic")
    base_voice.publish(tmp_path / "acoustic", shipped.VOCODER, tmp_path / "voice")

    voice = jaxtts.load_voice(tmp_path / "voice")
    assert voice.speakers == tuple(name for name in bundled.speakers if name != order[2])
    for name in None, "kathleen":
        waves = (own.say("Good day.", speaker=name).wave for own in (voice, bundled))
        np.testing.assert_array_equal(*waves)
    assert list(Training.find(tmp_path / "voice" / "vocoder").helpers) == ["discriminator"]
    file = tmp_path / "voice" / "acoustic" / "weights.safetensors"
    assert file.stat().st_size < 0.51 * sum(x.nbytes for x in read_arrays(file, "").values())


@pytest.mark.slow
@pytest.mark.long
def test_a_round_goes_on_from_the_bundled_voice_and_resumes(corpus, tmp_path, monkeypatch):
    def teacher(text, speaker):
        speech = next(espeak_speech([text], "en-us"))
        return resample(speech.wave, speech.sample_rate, SAMPLE_RATE)

    def prosody(text, speaker):
        tokens = list(tokens_of(text, speaker))
        return TokenProsody(tokens, [0.05 * at for at in range(len(tokens))], [150.0] * len(tokens))

    def train(recipe, data, out, init, settings, whole=base_voice.train):
        brief = {name: TINY[recipe.name][name] for name in ("batch_size", "warmup_steps")}
        whole(recipe, data, out, init, settings | brief | {"steps": 2})

    teacher.prosody = prosody
    monkeypatch.setattr(base_voice, "train", train)
    arguments = practice_sentences(), [corpus], shipped.VOICE, 1, 3, 60.0, tmp_path
    with compiling_quickly():
        base_voice.train_round(teacher, *arguments)
        base_voice.train_round(types.SimpleNamespace(prosody=None), *arguments)
    voice = jaxtts.load_voice(tmp_path / "voice")
    assert voice.speakers == base_voice.OFFERED
    assert voice._models.vocoder.bundle.weights["predicted_share"] == pytest.approx(1 / 3, abs=0.02)
    assert voice._models.acoustic.origin["step"] == 2
    assert voice.say("Hello.", speaker="kathleen").wave.std() > 0.02
