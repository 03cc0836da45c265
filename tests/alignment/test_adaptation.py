import numpy as np
import pytest
import scipy.special
import scipy.stats

from jaxtts.alignment.hmm.adaptation import estimate_fmllr, map_adapt_means
from jaxtts.alignment.hmm.gmm import AlignedFrames, Gmm, reestimate


@pytest.fixture
def model():
    random = np.random.RandomState(0)
    mean, variance = random.normal(0, 4, (6, 2, 3)), random.uniform(0.5, 2, (6, 2, 3))
    return Gmm(mean, variance, np.tile([0.3, 0.7], (6, 1)))


def drawn(model, count):
    random = np.random.RandomState(1)
    pdfs, gaussians = random.randint(6, size=count), (random.rand(count) < 0.7).astype(int)
    deviation = np.sqrt(model.variance[pdfs, gaussians])
    return AlignedFrames(random.normal(model.mean[pdfs, gaussians], deviation), pdfs)


def test_likelihoods_are_scipys_but_for_a_constant(model):
    features, pdfs = drawn(model, 5).features, np.array([4, 1, 4])
    normal = scipy.stats.norm(model.mean[pdfs], np.sqrt(model.variance[pdfs]))
    logs = normal.logpdf(features[:, None, None]).sum(axis=-1) + np.log(model.weight[pdfs])
    wanted = scipy.special.logsumexp(logs, axis=-1) + 1.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(model(features, pdfs), wanted, atol=1e-6)


def test_one_gaussian_grows_into_the_two_that_made_the_frames(model):
    frames = drawn(model, 30_000)
    grown = Gmm.single(np.zeros((6, 3)), np.ones((6, 3)))
    grown = reestimate(grown, frames).split()
    for _ in range(30):
        grown = reestimate(grown, frames)
    in_order = np.take_along_axis(grown.mean, grown.weight.argsort(axis=1)[..., None], axis=1)
    np.testing.assert_allclose(in_order, model.mean, atol=0.3)


def test_the_transform_undoes_a_distortion_as_far_as_there_are_frames_to_show_it(model):
    def left_over(count):
        frames, matrix = drawn(model, count), np.eye(3) + 0.1 * np.tri(3)
        distorted = frames.features @ matrix + 0.5
        transform = estimate_fmllr(model, AlignedFrames(distorted, frames.pdfs))
        undone = distorted @ transform[:, :3].T + transform[:, 3]
        return np.abs(undone - frames.features).mean() / np.abs(distorted - frames.features).mean()

    assert left_over(20_000) < 0.15 and 0.8 < left_over(10) < 1


def test_only_the_means_that_have_frames_move(model):
    frames = drawn(model, 6000)
    shifted = AlignedFrames(frames.features[frames.pdfs == 2] + 0.5, frames.pdfs[frames.pdfs == 2])
    moves = map_adapt_means(model, shifted).mean - model.mean
    assert moves[2].mean() == pytest.approx(0.5, abs=0.1) and not np.delete(moves, 2, 0).any()
