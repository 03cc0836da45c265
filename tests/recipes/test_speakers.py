"""Every recipe keeps its speakers apart, and keeps an earlier model for those that it lacks."""

import dataclasses
import functools
import math
import shutil
import types

import jax
import numpy as np
import pytest

from jaxtts.bundle.bundle import Bundle, Card
from jaxtts.bundle.networks import get_weights
from jaxtts.data.codes import SyntheticSpeech
from jaxtts.data.prepared import PreparedData
from jaxtts.errors import InputError
from jaxtts.layers import Mode
from jaxtts.recipes import custom
from jaxtts.recipes.catalog import configure, find_recipe, make_training_data
from jaxtts.recipes.gpt_data import make_speech
from jaxtts.recipes.recipe import TrainingData
from jaxtts.recipes.speakers import SpeakerSettings, assign_speakers
from jaxtts.synthesis.acoustic.custom import _run_script
from jaxtts.synthesis.options import Controls
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.training.warm_start import kept_models
from tests.support import ROOT, TINY

NAMES = "ann", "bob"
SETTINGS = TINY | {"gpt": TINY["gpt"] | {"model.speaker_prefix": False}}


@pytest.fixture(scope="module")
def duet(coded, tmp_path_factory):
    """The practice data, as if two people had read it by turns."""
    data = PreparedData(shutil.copytree(coded.folder, tmp_path_factory.mktemp("duet") / "data"))
    data.clips = [dataclasses.replace(c, speaker=NAMES[n % 2]) for n, c in enumerate(data.clips)]
    return data


def task_of(name, data):
    return find_recipe(name).task(
        configure(find_recipe(name), None, SETTINGS[name]), make_training_data(data)
    )


@pytest.fixture(scope="module")
def tasks(duet):
    return functools.cache(lambda name: task_of(name, duet))


def bundle_of(task):
    weights = get_weights(next(iter(task.networks.values())))
    return Bundle(task.card, jax.device_get(weights), {}, task.card.kind)


def with_speakers(bundle, names, rows=(0, 1)):
    vectors = {"speakers/vectors": bundle.weights["speakers/vectors"][list(rows)]}
    card = dataclasses.replace(bundle.card, speakers=names)
    return dataclasses.replace(bundle, card=card, weights=bundle.weights | vectors)


def mels(parts):
    speak, tokens = parts.acoustic_class(parts.bundles), parts.acoustic.tokenizer("Hello.").tokens
    return [
        speak(tokens, Controls.uniform(len(tokens))._replace(speaker=row)).mel for row in (0, 1)
    ]


@pytest.mark.parametrize(
    ("known", "present", "options", "names", "absent"),
    [
        ("", "default", {}, "", ""),
        ("", "bob ann", {}, "ann bob", ""),
        ("", "ann bob", {"blend": True}, "", ""),
        ("", "ann bob", {"resumes": True}, "", ""),  # A run that began as a blend.
        ("bob cy", "ann dee", {}, "bob cy ann dee", "bob cy"),
        ("bob cy", "ann cy", {}, "bob cy ann", "bob"),
        ("bob cy", "bob cy", {}, "bob cy", ""),
        ("bob cy", "default", {"speaker_name": "dee"}, "dee bob cy", "bob cy"),
        ("bob cy", "default", {"speaker_name": "cy"}, "bob cy", "bob"),
    ],
)
def test_who_a_model_speaks_as_and_who_is_absent(data, known, present, options, names, absent):
    clips = [dataclasses.replace(data.clips[0], speaker=name) for name in present.split()]
    options = {**options}
    resumes = options.pop("resumes", False)
    dataset = TrainingData(data, None, clips, clips, tuple(known.split()), resumes)
    dataset = assign_speakers(SpeakerSettings(**options), dataset)
    assert (" ".join(dataset.speakers), " ".join(dataset.absent_speakers)) == (names, absent)


def test_each_absent_speaker_keeps_the_model_that_last_learned_them():
    def after(old, step, *absent):
        kept = kept_models(old, types.SimpleNamespace(_absent=absent, _keeps_init=False))
        return Bundle(old.card, {}, {"step": step}, kept=kept)

    second = after(Bundle(Card("parallel", {}), {}, {"step": 1}), 2, "ann", "bob")
    third = after(second, 3, "ann", "cy")
    assert [third.for_speaker(n).origin["step"] for n in ("ann", "bob", "cy")] == [1, 3, 2]
    assert [old.origin["step"] for old in after(third, 4, "ann").kept] == [1]


@pytest.mark.parametrize("name", ["duration", "tacotron", "gpt"])
def test_training_tells_the_model_who_speaks(tasks, duet, name):
    task, speakers = tasks(name), {clip.id: clip.speaker for clip in duet.clips}
    batch = task.training.batch(range(6), task.training.sizes(range(6)))
    assert task.card.speakers == NAMES
    actual = [NAMES[row] for row in batch["speaker_index"]]
    assert actual == [speakers[clip] for clip in task.training.ids[:6]] and len(set(actual)) == 2

    def loss(batch):
        return task.phases[0].loss(task.networks, batch, Mode.seeded(0, 6))

    jax.eval_shape(loss, batch)
    with pytest.raises(InputError, match="not told who speaks"):
        jax.eval_shape(loss, batch | {"speaker_index": None})


def test_tacotron_speaks_as_each_and_finds_their_durations_by_name(tasks):
    tacotron, duration = bundle_of(tasks("tacotron")), bundle_of(tasks("duration"))
    ann, bob = mels(VoiceModels({"acoustic": tacotron, "duration": duration}))
    assert not np.array_equal(ann[:10], bob[:10])
    turned = mels(
        VoiceModels(
            {"acoustic": tacotron, "duration": with_speakers(duration, NAMES[::-1], (1, 0))}
        )
    )
    np.testing.assert_array_equal(turned[1], bob)
    with pytest.raises(InputError, match="do not both speak as bob, cy"):
        VoiceModels({"acoustic": tacotron, "duration": with_speakers(duration, ("ann", "cy"))})


def test_gpt_speaks_as_each_and_a_kept_one_has_the_vae_of_its_codes(tasks, runs, tmp_path):
    gpt, dvae = bundle_of(tasks("gpt")), Bundle.load(runs("dvae") / "bundle")
    louder = gpt.weights | {"speakers/vectors": 30 * gpt.weights["speakers/vectors"]}
    assert not np.array_equal(
        *mels(VoiceModels({"acoustic": dataclasses.replace(gpt, weights=louder), "dvae": dvae}))
    )

    def tuned(by):
        return dataclasses.replace(dvae, weights=dvae.weights | {"room": dvae.weights["room"] + by})

    new_dvae = dataclasses.replace(tuned(1), kept=(tuned(2), dvae))
    card = dataclasses.replace(gpt.card, model=gpt.card.model | {"dvae": new_dvae.identity})
    new = dataclasses.replace(gpt, card=card, kept=(dataclasses.replace(gpt, kept_for=("ann",)),))
    VoiceModels({"acoustic": new, "dvae": new_dvae}).save(tmp_path)
    parts = VoiceModels.load(tmp_path)
    actual = [parts.for_speaker(name).bundles["dvae"].identity for name in NAMES]
    assert actual == [dvae.identity, new_dvae.identity] and len(parts.bundles["dvae"].kept) == 1
    with pytest.raises(InputError, match="codes of another VAE"):
        VoiceModels({"acoustic": new, "dvae": tuned(1)})


def test_made_speech_is_read_by_turns_and_a_blend_is_refused(tasks, duet, runs):
    dvae = Bundle.load(runs("dvae") / "bundle")
    try:
        made = make_speech(bundle_of(tasks("parallel")), dvae, duet, 4, math.inf)
        assert SyntheticSpeech.find(duet, dvae.identity).speakers == NAMES
        lines = task_of("gpt", duet).training
        rows = [lines.load(lines.ids.index(f"made-{n}"))["speaker_index"] for n in range(4)]
        assert rows == [0, 1, 0, 1]
        dataclasses.replace(made, speakers=()).save(duet)
        with pytest.raises(InputError, match="blends its speakers"):
            task_of("gpt", duet)
    finally:
        shutil.rmtree(duet.folder / "annotations" / "made")


def test_a_model_of_your_own_stops_on_several_speakers(duet):
    script = _run_script(ROOT / "experiments" / "new_model.py")
    with pytest.raises(InputError, match="has several speakers, and ConvModel speaks as one"):
        custom.acoustic_task(
            script.ConvModel, script.Settings(), custom.Data(make_training_data(duet))
        )
