import dataclasses
import json

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.bundle.networks import get_weights
from jaxtts.layers import Mode, length_mask
from jaxtts.models import DurationModel, Tacotron, TacotronConfig
from jaxtts.models.tacotron import Mels, previous_frames
from jaxtts.recipes import duration, tacotron
from tests.support import shared, vectors

TINY = TacotronConfig(encoder_width=8, prenet_width=8, decoder_width=8, postnet_width=8)


def count(network, *prefixes):
    weights = get_weights(network, nnx.Param)
    return sum(x.size for name, x in weights.items() if name.startswith(prefixes or ""))


def test_paper_presets_have_viettts_parameter_counts():
    wanted = json.loads(shared("reference/models/parameter_counts.json").read_text())
    paper, rngs = tacotron.PRESETS["paper"], lambda: nnx.Rngs(0)
    acoustic = nnx.eval_shape(lambda: Tacotron(paper.model, paper.audio.n_mels, rngs=rngs()))
    timing = nnx.eval_shape(lambda: DurationModel(duration.PRESETS["paper"].model, rngs=rngs()))
    assert count(timing) == wanted["viettts_duration"]["total"]
    assert count(acoustic) == wanted["viettts_acoustic"]["total"]
    assert wanted["viettts_acoustic"]["parts"] == {
        **{part: count(acoustic, part) for part in ("postnet", "prenet", "encoder")},
        "mel_projection": count(acoustic, "projection"),
        "decoder_lstms": count(acoustic, "lower", "upper"),
    }


def test_the_loss_and_the_decoders_input_match_viettts():
    reference = vectors("models/viettts")
    target = reference["loss_target_mel"]
    mels = Mels(reference["loss_pred_before_postnet"], reference["loss_pred_after_postnet"], None)
    frames = tacotron.PRESETS["paper"].audio.frame_count(reference["loss_wav_lengths"])
    terms = tacotron.mel_terms(mels, target, length_mask(frames, 12)).values()
    loss = sum(term.weight * term.total / term.size for term in terms)
    assert loss == pytest.approx(reference["loss_value"], rel=1e-5)
    np.testing.assert_allclose(previous_frames(target), reference["loss_decoder_input"], atol=1e-5)


@pytest.mark.parametrize(("upsampling", "stride"), [("gaussian", 1), ("span", 1), ("span", 3)])
def test_speaking_equals_teacher_forcing_on_its_own_output(upsampling, stride):
    """So validation, `gta` and synthesis follow one rule, for zoneout and for all else."""
    config = dataclasses.replace(TINY, upsampling=upsampling, frames_per_step=stride)
    text = np.array([[1, 5, 2, 7]]), np.ones((1, 4), bool), np.array([[3, 4.5, 0, 6.5]])
    mask = length_mask(np.array([14]), 17)

    @jax.jit
    def both():
        network = Tacotron(config, 6, rngs=nnx.Rngs(0))
        network.scale.fit(np.random.RandomState(0).normal(-5, 2, (50, 6)))
        spoken = network.generate(*text, mask, Mode.seeded(0))
        other = network.generate(*text, mask, Mode.seeded(1))
        return spoken, other, network(*text, spoken.before_postnet, mask, Mode.seeded(0))

    spoken, other_seed, forced = (mels.after_postnet[0, :14] for mels in both())
    np.testing.assert_allclose(forced, spoken, atol=1e-4)
    assert np.abs(spoken - other_seed).max() > 1e-3  # The prenet's dropout stays on.
