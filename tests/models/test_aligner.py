"""The aligner against IMS-Toucan's own outputs, at full size."""

import json
import zlib

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.analysis.ctc import search_durations, share_repeats
from jaxtts.bundle.weights import weights_of, with_weights
from jaxtts.layers import Mode, length_mask
from jaxtts.models import Aligner, TinyTTS
from jaxtts.recipes import aligner
from tests.support import shared, vectors

PAPER = aligner.PRESETS["paper"]
RENAMED = {
    **{"rnn": "lstm", "proj": "output", "in_proj": "input", "out_proj": "output"},
    **{"rnn1": "lower", "rnn2": "upper", "running_mean": "mean", "running_var": "variance"},
    **{"weight_ih": "input_kernel", "weight_hh": "hidden_kernel", "weight": "kernel"},
    **{"bias_ih": "bias", "bias_hh": "hidden_bias"},
}


def our_name(key):
    first, *middle, last = key.split(".")
    if first == "convs":
        folder = "convs" if middle[1] == "conv" else "norms"
        last = "scale" if (folder, last) == ("norms", "weight") else RENAMED.get(last, last)
        return f"{folder}/{int(middle[0]) // 2}/{last}"
    if first.startswith("rnn"):
        side = "backward" if last.endswith("reverse") else "forward"
        return f"{RENAMED[first]}/{side}/{RENAMED[last.partition('_l0')[0]]}"
    return f"{RENAMED[first]}/{RENAMED.get(last, last)}"


def filled(build, entries):
    """The network with the manifest's weights, which must be all of its parameters."""
    empty = nnx.eval_shape(build)
    weights = {name: np.zeros(x.shape, x.dtype) for name, x in weights_of(empty).items()}
    weights["scale/spread"] = np.ones(80, np.float32)
    unset = set(weights_of(empty, nnx.Param))
    for entry in (entry for entry in entries if entry["dtype"] == "float32"):
        random = np.random.RandomState(zlib.crc32(entry["key"].encode()))
        if "low" in entry:
            values = random.uniform(entry["low"], entry["high"], entry["shape"])
        else:
            values = random.standard_normal(entry["shape"]) * entry["std"] + entry["mean"]
        name = our_name(entry["key"])
        assert weights[name].shape == values.T.shape
        weights[name] = values.T.astype(np.float32)
        unset.discard(name)
    assert not unset
    return with_weights(empty, jax.device_put(weights))


@pytest.fixture(scope="module")
def networks():
    manifest = json.loads(shared("reference/legacy/toucan_aligner.manifest.json").read_text())
    parts = manifest["state_dicts"]
    return {
        "aligner": filled(lambda: Aligner(PAPER.model, 80, rngs=nnx.Rngs(0)), parts["asr_model"]),
        "tts": filled(lambda: TinyTTS(PAPER.tts, 145, 80, 0, rngs=nnx.Rngs(0)), parts["tts_model"]),
    }


@pytest.fixture(scope="module")
def reference():
    return dict(vectors("legacy/toucan_aligner"))


def mean(term):
    return term.total / term.size


def test_a_padded_batch_gives_each_clip_the_logits_that_toucan_gives_it_alone(networks, reference):
    mask = length_mask(reference["mel_lengths"], 61)
    logits = networks["aligner"](reference["mel"], mask, Mode.seeded(0, 2))
    assert np.abs(reference["logits_batch"][1, :43] - reference["logits_alone_1"]).max() > 1
    for row, (frames, tokens) in enumerate([(61, 13), (43, 10)]):
        np.testing.assert_allclose(
            logits[row, :frames], reference[f"logits_alone_{row}"], atol=2e-4
        )
        ids = reference["tokens"][row, :tokens]
        durations = search_durations(np.asarray(logits)[row, :frames][:, ids])
        np.testing.assert_array_equal(durations, reference[f"durations_{row}"])
        repaired = reference[f"durations_repaired_{row}"]
        np.testing.assert_array_equal(share_repeats(durations, ids), repaired)


def test_losses_and_tinytts_match_toucan(networks, reference):
    """From Toucan's own batched logits, into which its padding leaks."""

    def given_logits(*_):
        return reference["logits_batch"]

    given_logits.scale = networks["aligner"].scale
    batch = {"tokens": reference["tokens"], "tokens_length": reference["token_lengths"]}
    batch["speaker"] = reference["speaker_embeddings"]
    mask = length_mask(reference["mel_lengths"], 61)

    def terms_at(step, tts):
        mode = Mode(Mode.seeded(0, 2).keys, step=step)
        both = {"aligner": given_logits, "tts": tts}
        return aligner.mel_loss(both, batch, reference["mel"], mask, mode, PAPER)

    def total(tts):
        terms = terms_at(3000, tts)
        return sum(term.weight * mean(term) for term in terms.values()), terms

    (loss, terms), gradients = nnx.value_and_grad(total, has_aux=True)(networks["tts"])
    assert mean(terms["ctc"]) == pytest.approx(reference["ctc_loss"], rel=1e-4)
    assert mean(terms["reconstruction"]) == pytest.approx(reference["tts_loss"], rel=1e-4)
    assert loss == pytest.approx(reference["total_loss"], rel=1e-4)
    norms = {name: np.linalg.norm(x) for name, x in weights_of(gradients).items()}
    found = [norms[our_name(key)] for key in reference["tts_grad_names"]]
    np.testing.assert_allclose(found, reference["tts_grad_norms"], rtol=1e-3)
    weights = [terms_at(step, networks["tts"])["reconstruction"].weight for step in (0, 20_000)]
    assert weights == [0, 5]
