import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.networks import get_weights
from jaxtts.data.annotations import Alignments, frame_labeller
from jaxtts.data.examples import Examples
from jaxtts.data.mel_examples import audio_windows
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.layers import Mode
from jaxtts.recipes import dvae
from jaxtts.recipes.catalog import configure, make_training_data
from jaxtts.recipes.corpus_statistics import pitch_contours
from jaxtts.training.step import networks_with
from tests.support import TINY, write_corpus


@pytest.fixture(scope="module")
def unaligned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buzz")
    return prepare(
        Source([write_corpus(folder / "corpus", {"a": "Ah."}, seconds=2)]), folder / "data"
    )


def test_a_window_played_at_another_speed_keeps_its_pitch_true(unaligned):
    contours = pitch_contours(unaligned, None)
    windows = audio_windows(unaligned, unaligned.clips, HIFIGAN, 100, contours, 7, None, 0.2)
    examples, pitches = Examples._of(["a"], windows), []
    batch = examples.batch([0] * 6, examples.sizes([0]), seed=[0])
    for example in ({name: rows[n] for name, rows in batch.items()} for n in range(6)):
        pitches.append(np.abs(np.fft.rfft(example["wave"], 4 * 22050)).argmax() / 4)
        assert np.median(example["hz"]) == pytest.approx(pitches[-1], rel=0.02)
        assert 2 ** np.median(example["octaves"]) == pytest.approx(pitches[-1], rel=0.02)
    assert np.ptp(pitches) > 15


def test_each_frame_is_labelled_with_the_phone_that_it_lies_in(data):
    alignments, clip = Alignments.load(data), data.clips[0]
    frames = HIFIGAN.frame_count(clip.samples)
    labels, times = (
        frame_labeller(alignments, HIFIGAN, 128)(clip, frames),
        HIFIGAN.frame_times(frames),
    )
    alignment, pairs = alignments.clips[clip.id], set()
    for (start, end, _), phone in zip(
        alignment.phone_spans(), alignment.utterance.phones, strict=True
    ):
        pairs |= {(phone, label) for label in labels[(start < times) & (times < end)]}
    assert (
        len(pairs)
        == len({label for _, label in pairs} - {0, 1})
        == len(set(alignment.utterance.phones))
    )


def test_the_recognizer_learns_only_from_true_mels_and_the_vae_only_through_it(data):
    task = dvae.task(configure(dvae.RECIPE, None, TINY["dvae"]), make_training_data(data))
    batch = task.training.batch([0, 1], task.training.sizes([0, 1]))

    def terms(parameters):
        weights = {
            name: get_weights(task.networks[name]) | part for name, part in parameters.items()
        }
        losses = task.phases[0].loss(networks_with(task, weights), batch, Mode.seeded(0, 2))
        return losses["judge"].total, losses["features"].total + losses["phones"].total

    weights = {name: get_weights(network, nnx.Param) for name, network in task.networks.items()}
    reached = [
        [name for name, part in gradient.items() if any(x.any() for x in part.values())]
        for gradient in jax.device_get(jax.jit(jax.jacrev(terms))(weights))
    ]
    assert reached == [["judge"], ["dvae"]]


def test_data_without_times_trains_without_the_judge_and_says_so(unaligned, caplog):
    task = dvae.task(configure(dvae.RECIPE, None, TINY["dvae"]), make_training_data(unaligned))
    assert list(task.networks) == ["dvae"] and "not aligned" in caplog.text
