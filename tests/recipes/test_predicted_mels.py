import dataclasses

import jax
import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from jaxtts import InputError
from jaxtts.audio.comb import Frames
from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.layers import Mode
from jaxtts.recipes import parallel, predicted_mels, wave_losses
from jaxtts.recipes.catalog import configure, make_training_data
from jaxtts.recipes.corpus_statistics import pitch_contours
from jaxtts.synthesis.postfilter import Postfilter
from tests.support import TINY


@pytest.fixture(scope="module")
def model(runs):
    return Bundle.load(runs("parallel") / "bundle")


def test_before_it_is_made_worse_a_mel_is_the_teacher_forced_one(data, model, monkeypatch):
    for name in "muffled", "_with_noise":
        monkeypatch.setattr(predicted_mels, name, lambda mel, *_: mel)
    dataset = make_training_data(data)
    examples = parallel.task(configure(parallel.RECIPE, None, TINY["parallel"]), dataset).validation
    network, contours = load_network(model, "parallel"), pitch_contours(data, None)
    forced = jax.jit(lambda batch: parallel.teacher_forced(network, batch, Mode.seeded(0)).mel)
    [(name, mel)] = predicted_mels.predicted_mels(model, data, dataset.validation[:1], contours)
    assert name == examples.ids[0]
    np.testing.assert_allclose(mel, forced(examples.batch([0], examples.sizes([0])))[0], atol=2e-3)


def test_only_the_cleanest_speakers_are_predicted(data, model):
    clips = [
        dataclasses.replace(c, speaker=name) for c, name in zip(data.clips, "abcd", strict=False)
    ]

    def predicted(depths, clips=clips):
        mean, width = np.full((3, 80), -4.0, "f4"), model.card.model["width"]
        tables = {"vectors": np.zeros((3, width), "f4"), "octaves": np.full(3, 7.0, "f4")}
        tables |= {"mel": mean, "room": mean - np.array(depths, "f4")[:, None]}
        weights = {**model.weights, **{f"speakers/{name}": x for name, x in tables.items()}}
        card = dataclasses.replace(model.card, speakers=("a", "b", "c"))
        three = dataclasses.replace(model, card=card, weights=weights)
        return list(
            dict(predicted_mels.predicted_mels(three, data, clips, pitch_contours(data, None)))
        )

    assert predicted([5, 2, 4]) == [clips[0].id, clips[2].id]
    assert predicted([1, 2, 1.5]) == [clips[1].id]
    with pytest.raises(InputError, match="has no speaker of"):
        predicted([5, 5, 5], clips[3:])


def test_muffling_lowers_the_formants_and_leaves_an_echo_after_the_sound():
    postfilter = Postfilter(HIFIGAN, *np.full((5, 80), -6.0))
    envelope = np.full((60, 80), -9.0)
    envelope[20:30, 38:42] = -2
    frames = Frames(envelope, np.full((60, 80), 0.8), None, None)
    muffled, periodic, *_ = predicted_mels.muffled(frames, postfilter, np.random.RandomState(0))
    assert 0.6 < periodic.min() <= periodic.max() < 0.8
    assert muffled[25, 40] < -2.5 and muffled[25, 43] > -8.8
    assert muffled[35, 40] > -7 and muffled[10, 40] < -8.8


def test_the_spread_loss_prefers_other_detail_to_none_where_the_mel_loss_does_not():
    random = np.random.RandomState(0)
    noise = random.normal(0, 0.05, (8, 8192)).astype("f4")
    swings = uniform_filter1d(random.normal(0, 20, (2, 8, 8192)).astype("f4"), 512)
    real, other = noise * np.exp(swings)

    def errors(term):
        error = jax.jit(lambda fake: term(real, fake, wave_losses.full_band(HIFIGAN), 1).total)
        return error(other), error(noise)

    assert np.less(*errors(wave_losses.spread_term)) and np.greater(*errors(wave_losses.mel_term))
