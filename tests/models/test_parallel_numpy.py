import jax
import numpy as np
import pytest

from jaxtts.audio.spec import HIFIGAN
from jaxtts.bundle.networks import get_weights, jit_with_network, with_weights
from jaxtts.layers import Mode
from jaxtts.models import ParallelConfig, ParallelModel
from jaxtts.models.parallel_numpy import NumpyParallel, blank_weights
from jaxtts.recipes.recipe import initialized

CONFIG = ParallelConfig(20, 16, 2, 3, 8, 1)


@pytest.mark.parametrize(("speakers", "speaker"), [(0, 0), (3, 2)])
def test_numpy_speaks_as_flax_does(speakers, speaker):
    random = np.random.RandomState(0)
    model = initialized(
        lambda rngs: ParallelModel(CONFIG, HIFIGAN, speakers=speakers, rngs=rngs), 0
    )
    weights = {
        name: np.asarray(x + random.normal(0, 0.1, x.shape), "f4")
        for name, x in jax.tree.map(np.asarray, get_weights(model)).items()
    }
    blank = blank_weights(CONFIG, HIFIGAN.n_mels, speakers)
    assert jax.tree.map(np.shape, blank) == jax.tree.map(np.shape, weights)
    tokens, durations = random.randint(20, size=(17, 3)), random.uniform(0, 14, 17).astype("f4")
    durations[4] = 0
    count = int(durations.sum())

    def speak(model):
        masks, mode, who = np.ones((1, count), bool), Mode.seeded(0), np.array([speaker])
        x, prosody = model.encode(tokens[None], masks[:, :17], mode, who)
        timed = prosody._replace(durations=durations[None])
        return prosody.durations, *model.decode(x, timed, masks[:, :17], 0 * who, masks, mode, who)

    twin = NumpyParallel(CONFIG, weights, speaker)
    encoded, predicted = twin.encode(tokens)
    frames = twin.decode(encoded, predicted._replace(durations=durations), count)
    outputs = predicted.durations, *frames
    for actual, wanted in zip(
        outputs, jit_with_network(speak, with_weights(model, weights))(), strict=True
    ):
        np.testing.assert_allclose(actual, wanted[0], rtol=1e-4, atol=1e-4)
