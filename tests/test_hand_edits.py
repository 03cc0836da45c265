"""Any hand edit of a stored JSON file gives the right result, or one line that says where it is.

The fixtures have no checksums. Each is also stored afresh, which gives it some.
"""

import copy
import json
import random
import re
import shutil
from pathlib import Path

import pytest

import jaxtts
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle, Training
from jaxtts.data.annotations import Alignments, left_out, measure_contours
from jaxtts.data.codes import Codes, SyntheticSpeech
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.pipeline.clock import Clock
from jaxtts.recipes.catalog import find_recipe, stored_settings
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.training.run import Run
from tests.support import ROOT

V1, V2, V3 = (ROOT / "tests" / "fixtures" / name for name in ("v1", "v2", "v3"))
DELETED = object()
VALUES = [DELETED, None, 7, "x", ["x"], {"x": 1}, -1, 10**9, 10**30]


def places(value, above=()):
    """Every key, and the first item of every list."""
    keys = value if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        yield (*above, key)
        yield from places(value[key], (*above, key))


def edited(record, place, value):
    inner = record = copy.deepcopy(record)
    for key in place[:-1]:
        inner = inner[key]
    if value is DELETED:
        del inner[place[-1]]
    else:
        inner[place[-1]] = value
    return record


def sweep(path, use, share=1.0):
    """Yields the key, the value and what `use` gave or raised, for a seeded share of all edits."""
    text, chance = path.read_text("utf-8"), random.Random(0)
    for place in places(record := json.loads(text)):
        for value in (value for value in VALUES if chance.random() < share):
            path.write_text(json.dumps(edited(record, place, value)))
            try:
                outcome = use()
            except jaxtts.InputError as error:
                outcome = error
            except Exception as error:
                raise AssertionError(f"{path}: {place} = {value}") from error
            yield place, value, outcome
    path.write_text(text, "utf-8")


def says_where(error, path, place):
    names = [key for key in place if isinstance(key, str)]
    return path.name in str(error) and any(name in str(error) for name in names)


def spoken(folder):
    return jaxtts.load_voice(folder).say("Ab.").wave.tobytes()


@pytest.mark.parametrize("name", ["voice.json", "acoustic/bundle.json"])
def test_an_edited_voice_speaks_as_before_or_is_refused(tmp_path, name):
    VoiceModels.load(V3 / "speakers").save(tmp_path)
    right = spoken(tmp_path)
    for place, value, outcome in sweep(tmp_path / name, lambda: spoken(tmp_path), 0.5):
        assert outcome == right or says_where(outcome, tmp_path / name, place), (place, value)


@pytest.mark.parametrize("name", ["voice.json", "acoustic/bundle.json"])
def test_without_checksums_only_a_value_that_could_be_true_is_believed(tmp_path, name):
    folder = shutil.copytree(V3 / "speakers", tmp_path / "voice")
    right = spoken(folder)
    for place, value, outcome in sweep(folder / name, lambda: spoken(folder), 0.5):
        if isinstance(outcome, Exception):
            assert str(folder) in str(outcome), (place, value)
        else:
            assert outcome == right or value in (7, DELETED), (place, value)


@pytest.mark.parametrize(
    ("voice", "part"),
    [
        (V1 / "voice", "acoustic"),
        (V1 / "voice", "duration"),
        (V2 / "generator-voice", "vocoder"),
        (V3 / "voice", "acoustic"),
        (V3 / "voice", "dvae"),
    ],
)
def test_every_edit_of_any_networks_settings_is_named(tmp_path, voice, part):
    VoiceModels.load(voice).save(tmp_path)
    path, right = tmp_path / part / "bundle.json", Bundle.load(voice / part).identity
    for place, value, outcome in sweep(path, lambda: Bundle.load(path.parent).identity, 0.2):
        if place[0] != "text":
            assert outcome == right or says_where(outcome, path, place), (place, value)


def test_a_language_that_espeak_lacks_is_refused(tmp_path):
    path = shutil.copytree(shipped.VOICE, tmp_path / "voice") / "acoustic" / "bundle.json"
    text, right = path.read_text("utf-8"), spoken(None)
    path.write_text(text.replace('"en-us"', '"en_US"'), "utf-8")
    assert spoken(tmp_path / "voice") == right
    path.write_text(text.replace('"en-us"', '"x"'), "utf-8")
    with pytest.raises(jaxtts.InputError, match="bundle.json is damaged: .* `language` 'x'"):
        spoken(tmp_path / "voice")


def test_names_and_words_may_be_edited(tmp_path):
    VoiceModels.load(V3 / "speakers").save(tmp_path)
    path, right = tmp_path / "acoustic" / "bundle.json", spoken(tmp_path)
    path.write_text(path.read_text("utf-8").replace('"ann"', '"Anna"'), "utf-8")
    assert jaxtts.load_voice(tmp_path).speakers[0] == "Anna" and spoken(tmp_path) == right


def test_edited_data_gives_the_same_waves_or_is_refused(tmp_path):
    corpus = Source([V1 / "listed" / "corpus"], Tokenizer("characters"), sample_rate=8000)
    path = prepare(corpus, tmp_path).folder / "data.json"

    def last_clip():
        data = PreparedData(tmp_path)
        waves = [data.wave(clip, 8000).tobytes() for clip in data.clips]
        return data.tokenizer.kind, waves[-1]

    right = last_clip()
    for place, value, outcome in sweep(path, last_clip):
        assert outcome == right or says_where(outcome, path, place), (place, value)


@pytest.fixture
def annotated(tmp_path):
    folder = shutil.copytree(V1 / "data", tmp_path / "data")
    shutil.copytree(V3 / "annotations", folder / "annotations", dirs_exist_ok=True)
    shutil.copytree(V2 / "contours", folder / "annotations" / "pitch-stored")
    shutil.copy(V1 / "suspects.json", folder / "annotations")
    return PreparedData(folder)


def test_the_annotations_of_other_data_are_not_used(annotated):
    dvae = Codes.load(annotated).dvae
    annotated.identity = "another"
    for load in Alignments.load, Codes.load, lambda data: SyntheticSpeech.find(data, dvae):
        with pytest.raises(jaxtts.InputError, match="was made for other data"):
            load(annotated)
    assert not left_out(annotated)


def test_edited_codes_and_made_speech_are_refused(annotated):
    dvae = Codes.load(annotated).dvae
    for name, load in [
        ("codes/codes.json", lambda: Codes.load(annotated)),
        ("made/made.json", lambda: SyntheticSpeech.find(annotated, dvae)),
    ]:
        path = annotated.folder / "annotations" / name
        assert sum(isinstance(outcome, Exception) for *_, outcome in sweep(path, load, 0.3)) > 9
        load().save(annotated)
        right = repr(load())
        for place, value, outcome in sweep(path, load, 0.3):
            assert repr(outcome) == right or says_where(outcome, path, place), (place, value)


def test_edited_pitch_is_found_again(annotated):
    def contours():
        measured = measure_contours(annotated, "stored", lambda clips: map(right.get, "ab"))
        return {name: contour.hz.tolist() for name, contour in measured.items()}

    path, right = annotated.folder / "annotations" / "pitch-stored" / "pitch.json", {}
    right |= measure_contours(annotated, "stored", None)
    wanted = contours()
    assert all(outcome == wanted for *_, outcome in sweep(path, contours))


def test_the_other_records_open_or_say_where_they_are_wrong(annotated, tmp_path):
    notes, clock = annotated.folder / "annotations", shutil.copy(V1 / "clock.json", tmp_path)
    run, bundle = (shutil.copytree(V2 / name, tmp_path / name) for name in ("run", "hifigan"))
    Training.find(bundle).save(bundle)
    for path, use in [
        (notes / "alignment.json", lambda: Alignments.load(annotated).clips),
        (notes / "suspects.json", lambda: left_out(annotated)),
        (Path(clock), lambda: Clock(Path(clock), None, 30, 0).has_finished("duration")),
        (bundle / "training.json", lambda: Training.find(bundle)),
        (run / "run.json", lambda: stored_settings(find_recipe("parallel"), Run.load(run))),
    ]:
        refusals = [row for row in sweep(path, use, 0.3) if isinstance(row[2], Exception)]
        assert refusals and all(str(path.parent) in str(error) for *_, error in refusals)
        assert all(
            says_where(error, path, at)
            for at, value, error in refusals
            if value == ["x"] and at[0] != "config"
        )


@pytest.mark.parametrize("name", ["../../x", "a/../../x", "/x", "..\\x", "C:/x", "..", "", "a\0"])
def test_an_id_cannot_lead_out_of_a_folder(annotated, refused, tmp_path, name):
    for file in ("annotations/alignment.json", "annotations/codes/codes.json", "data.json"):
        path = annotated.folder / file
        text = path.read_text("utf-8").replace('"a": ', f"{json.dumps(name)}: ")
        path.write_text(text.replace('"id": "a"', f'"id": {json.dumps(name)}'), "utf-8")
    for load in (Alignments.load, Codes.load):
        with pytest.raises(jaxtts.InputError, match="a name that stays in its folder"):
            load(annotated)
    assert "data.json is damaged at `clips[0]`" in refused(
        "align", annotated.folder, "-o", tmp_path / "a" / "b"
    )
    assert not list(tmp_path.rglob("*.TextGrid"))


@pytest.mark.parametrize("name", ["..a", "a..b/c.", "ann/take 1:2", "a:1", "=é\n"])
def test_odd_ids_that_stay_inside_are_kept(annotated, name):
    path = annotated.folder / "data.json"
    path.write_text(path.read_text("utf-8").replace('"id": "a"', f'"id": {json.dumps(name)}'))
    assert PreparedData(annotated.folder).clips[0].id == name


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("voice.json", "parts", ["acoustic", "../x"]),
        ("acoustic/bundle.json", "files", {"../x": ""}),
    ],
)
def test_a_voice_names_nothing_outside_its_folder(refused, tmp_path, name, key, value):
    path = shutil.copytree(V3 / "speakers", tmp_path / "voice") / name
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {key: value}))
    error = refused("say", "Ab.", "--voice", tmp_path / "voice", "--out", tmp_path / "a.wav")
    assert str(path) in error and key in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_voice_that_an_editor_saved_again_still_speaks(tmp_path, encoding):
    VoiceModels.load(V3 / "speakers").save(tmp_path)
    right = spoken(tmp_path)
    for path in tmp_path.rglob("*.json"):
        text = json.dumps(json.loads(path.read_bytes()), indent=4, sort_keys=True)
        path.write_text(text.replace(".0,", ","), encoding, newline="\r\n")
    assert spoken(tmp_path) == right


@pytest.mark.parametrize("depth", [900, 100_000])
@pytest.mark.parametrize("key", ['"width": ', '"sample_rate": ', '"lexicon": '])
def test_a_deeply_nested_record_is_refused(tmp_path, key, depth):
    path = shutil.copytree(V3 / "speakers", tmp_path / "voice") / "acoustic" / "bundle.json"
    nest = "[" * depth + "]" * depth
    path.write_text(re.sub(f"{key}[^,\n]*", key + nest, path.read_text("utf-8")), "utf-8")
    with pytest.raises(jaxtts.InputError, match="bundle.json is damaged"):
        spoken(tmp_path / "voice")


def test_a_huge_record_is_refused_unread(tmp_path):
    with (tmp_path / "voice.json").open("wb") as file:
        file.truncate(1 << 36)  # It takes no room.
    with pytest.raises(jaxtts.InputError, match="over the limit of 64 MB"):
        jaxtts.load_voice(tmp_path)
