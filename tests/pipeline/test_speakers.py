"""Voices with several speakers, and voices that start from another."""

import dataclasses
import json
import math
import shutil
import types

import numpy as np
import pytest

import jaxtts
from jaxtts.bundle.bundle import Bundle
from jaxtts.cli.main import main
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.pipeline.align import align
from jaxtts.pipeline.request import Request
from jaxtts.pipeline.stages import VoiceTrainer
from jaxtts.recipes.catalog import configure, find_recipe, make_training_data
from jaxtts.training.run import Run
from jaxtts.training.sources import SavedModel, init_state
from jaxtts.training.step import first_state
from tests.support import ROOT, TINY, flags, synthesizer_of, write_corpus

HZ = {"ann": 260, "bob": 110, "cy": 170}


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for name, hz in HZ.items():
        texts = {"a": "Hello.", "b": "Low hill.", "c": "Shoe." if name == "cy" else "Hall."}
        write_corpus(folder / name, texts, pitch=hz, silence=0.3)
    return folder


@pytest.fixture(scope="module")
def duet(people):
    settings = flags(TINY["parallel"] | {"steps": 4}, "parallel.")
    main(["voice", f"{people}/ann", f"{people}/bob", f"--out={people}/duet", *settings])
    return people / "duet"


def started(name, old, corpora, folder, **changes):
    """The card and the first weights of a run that is given `--init`."""
    data = prepare(Source(corpora), folder / "data")
    align(Source([data.folder]), folder / "grids", None, math.inf)
    settings = configure(find_recipe(name), None, TINY[name] | changes)
    task = find_recipe(name).task(
        settings, make_training_data(data, old.symbols.names, old.card.speakers)
    )
    return task.card, init_state(SavedModel(old), task, first_state(task)).weights[name]


def test_each_speaker_has_their_own_pitch_and_the_first_is_the_default(duet):
    voice = jaxtts.load_voice(duet)
    assert voice.speakers == ("ann", "bob")
    assert list(map(synthesizer_of(voice).acoustic.mean_hz, (0, 1))) == pytest.approx(
        [260, 110], rel=0.03
    )
    first, ann, bob = (voice.say("Hello.", speaker=name).wave for name in (None, "ann", "bob"))
    assert np.array_equal(first, ann) and not np.array_equal(ann, bob)
    assert "bob: " in (duet / "report.html").read_text()


def test_an_unknown_speaker_gets_the_known_ones(refused, duet, tmp_path):
    found = refused("say", "Hi", "--voice", duet, "--speaker", "anne", "--out", tmp_path / "a.wav")
    assert found.endswith("There is no speaker 'anne'. Choose from: ann, bob.")


def test_a_new_speaker_learns_in_full_and_the_old_ones_sound_exactly_as_before(
    cli, refused, duet, people, tmp_path
):
    new, settings = tmp_path / "trio", flags(TINY["parallel"] | {"steps": 4}, "parallel.")
    assert cli("voice", people / "cy", "--init", duet, "--out", new, *settings).code == 0
    before, after = map(jaxtts.load_voice, (duet, new))
    assert after.speakers == ("cy", "ann", "bob")
    for name in before.speakers:
        wanted = before.say("Low hill.", speaker=name).wave
        np.testing.assert_array_equal(after.say("Low hill.", speaker=name).wave, wanted)
    assert synthesizer_of(after).acoustic.mean_hz(0) == pytest.approx(170, rel=0.03)
    first, second = (Bundle.load(folder / "acoustic") for folder in (duet, new))
    assert second.symbols.names == (*first.symbols.names, "uː", "ʃ")
    old, learned = first.weights, second.weights
    np.testing.assert_array_equal(learned["speakers/vectors"][1:], old["speakers/vectors"])
    assert not np.array_equal(learned["decoder/widen/0/kernel"], old["decoder/widen/0/kernel"])

    shutil.rmtree(new / "acoustic" / "kept")
    assert "kept/0/bundle.json is missing" in refused("say", "Hi", "--voice", new, "--out=a.wav")


def test_a_blend_makes_a_voice_of_one(duet, people, tmp_path):
    old, corpora = Bundle.load(duet / "acoustic"), [people / "ann", people / "cy"]
    card, new = started("parallel", old, corpora, tmp_path, blend=True)
    assert card.speakers == () and "speakers/vectors" not in new
    np.testing.assert_array_equal(new["out/kernel"], old.weights["out/kernel"])


@pytest.mark.parametrize("name", ["parallel", "tacotron", "duration"])
def test_a_full_table_grows_and_a_new_symbol_starts_as_its_nearest(runs, tmp_path, name):
    old = Bundle.load(runs(name) / "bundle")
    table, count = next(key for key in old.weights if key.endswith("/embedding")), len(old.symbols)
    old = dataclasses.replace(old, weights=old.weights | {table: old.weights[table][:count]})
    corpus = write_corpus(tmp_path / "in", {"a": "Loch.", "b": "Low."}, silence=0.3)
    card, new = started(name, old, [corpus], tmp_path, **{"model.vocab_size": count})
    assert card.symbols.names[count:] == ("x",)
    wanted = old.weights[table][[*range(count), old.symbols.id_of("k")]]
    np.testing.assert_array_equal(new[table], wanted)


def test_a_voice_names_its_speakers(duet):
    assert json.loads((duet / "acoustic" / "bundle.json").read_text())["speakers"] == ["ann", "bob"]


@pytest.mark.parametrize(
    ("runs", "changes", "wanted"),
    [
        ({}, {}, False),
        ({}, {"gpt.blend": True}, True),
        ({"teacher": {"blend": True}}, {}, True),
        ({"gpt": {}}, {}, True),  # It began before there was such a setting.
        ({"earlier/1/gpt": {}, "earlier/1/teacher": {"blend": True}}, {}, False),
        ({"earlier/1/gpt": {"blend": True}}, {}, True),
    ],
)
def test_a_voices_models_all_blend_or_none_does(tmp_path, runs, changes, wanted):
    request = Request(Source([tmp_path]), tmp_path / "voice", changes=changes)
    run = Run.load(ROOT / "tests" / "fixtures" / "v2" / "run")
    for name, config in runs.items():
        (request.run_folder(name) / "bundle").mkdir(parents=True)
        dataclasses.replace(run, folder=request.run_folder(name), config=config).save()
    data = types.SimpleNamespace(speakers=["ann", "bob"])
    trainer = VoiceTrainer(find_recipe("gpt").stages, request, data, None)
    assert trainer._speaker_settings()["blend"] is wanted
