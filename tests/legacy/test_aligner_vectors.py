"""A converted aligner against IMS-Toucan's own outputs, at full size."""

import functools

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.alignment.ctc import search_durations, share_repeats
from jaxtts.bundle.networks import get_weights, load_network, with_weights
from jaxtts.layers import Mode, length_mask
from jaxtts.legacy.convert import convert
from jaxtts.models import Aligner, AlignerConfig, TinyTTS
from jaxtts.recipes import aligner
from tests.legacy.originals import SPELLINGS, checkpoint, in_their_order
from tests.support import vectors

PAPER = aligner.PRESETS["paper"]
close = np.testing.assert_allclose


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    path = checkpoint("toucan_aligner", tmp_path_factory.mktemp("toucan"), *SPELLINGS[1])
    bundle, training = convert(path)
    assert (bundle.audio, training.step) == (PAPER.audio, 3000)
    empty = nnx.eval_shape(lambda: TinyTTS(PAPER.tts, 145, 80, 0, rngs=nnx.Rngs(0)))
    tts = with_weights(empty, jax.device_put(training.helpers["tts"]))
    return {"aligner": load_network(bundle, "aligner"), "tts": tts}


@pytest.fixture
def leaky(monkeypatch):
    monkeypatch.setattr(Aligner, "_leaks", True)


@pytest.fixture(scope="module")
def reference():
    return dict(vectors("legacy/toucan_aligner"))


def mean(term):
    return term.total / term.size


def batch_of(reference):
    batch = {"tokens": reference["tokens"], "tokens_length": reference["token_lengths"]}
    mask = length_mask(reference["mel_lengths"], 61)
    return batch | {"speaker": reference["speaker_embeddings"]}, mask


def ctc(logits, mask, batch, rows=slice(None)):
    token_mask = length_mask(batch["tokens_length"], batch["tokens"].shape[1])
    return mean(aligner.ctc_term(logits[rows], mask[rows], batch["tokens"][rows], token_mask[rows]))


def test_each_clip_of_a_padded_batch_gets_what_toucan_gives_it_alone(networks, reference):
    batch, mask = batch_of(reference)

    @nnx.jit
    def run(network):
        x, mode = reference["mel"], Mode.seeded(0, 2)
        logits = network(x, mask, mode)
        for conv, norm in zip(network.convs, network.norms, strict=True):
            x = norm(nnx.relu(conv(x, mask)), mask, mode)
        return logits, x, [ctc(logits, mask, batch, slice(row, row + 1)) for row in (0, 1)]

    logits, convolved, losses = jax.device_get(run(networks["aligner"]))
    assert np.abs(reference["logits_batch"][1, :43] - reference["logits_alone_1"]).max() > 1
    close(convolved[1, :43], reference["conv_stack_alone_1"], atol=2e-4)
    for row, (frames, tokens) in enumerate([(61, 13), (43, 10)]):
        close(logits[row, :frames], reference[f"logits_alone_{row}"], atol=2e-4)
        close(losses[row], reference[f"ctc_loss_alone_{row}"], rtol=1e-4)
        ids = reference["tokens"][row, :tokens]
        durations = search_durations(logits[row, :frames][:, ids])
        np.testing.assert_array_equal(durations, reference[f"durations_{row}"])
        repaired = reference[f"durations_repaired_{row}"]
        np.testing.assert_array_equal(share_repeats(durations, ids), repaired)


def test_logits_losses_and_gradients_when_padding_leaks(networks, reference, leaky):
    batch, mask = batch_of(reference)

    @nnx.jit
    @functools.partial(nnx.value_and_grad, has_aux=True)
    def run(both, step):
        mode = Mode(Mode.seeded(0, 2).keys, step=step)
        terms = aligner.mel_loss(both, batch, reference["mel"], mask, mode, PAPER)
        logits = both["aligner"](reference["mel"], mask, mode)
        outputs = {name: mean(terms[name]) for name in ("ctc", "reconstruction")}
        outputs |= {"logits": logits, "mel": both["tts"](logits, mask, batch["speaker"], mode)}
        outputs["weight"] = terms["reconstruction"].weight
        return sum(term.weight * mean(term) for term in terms.values()), outputs

    (loss, outputs), gradients = run(networks, 3000)
    close(outputs["logits"], reference["logits_batch"], atol=2e-4)
    close(outputs["mel"], reference["tts_prediction"], atol=2e-4)
    losses = outputs["ctc"], outputs["reconstruction"], loss
    close(losses, [reference[f"{name}_loss"] for name in ("ctc", "tts", "total")], rtol=1e-4)
    for name, prefix in (("aligner", "asr"), ("tts", "tts")):
        norms = {key: np.linalg.norm(x) for key, x in get_weights(gradients[name]).items()}
        ours = in_their_order(norms, f"{prefix}_model", reference[f"{prefix}_grad_names"])
        close(ours, reference[f"{prefix}_grad_norms"], rtol=1e-3)
    assert [run(networks, step)[0][1]["weight"] for step in (0, 20_000)] == [0, 5]


def test_batch_norm_in_training_when_padding_leaks(networks, reference, leaky):
    batch, mask = batch_of(reference)
    empty = nnx.eval_shape(lambda: Aligner(AlignerConfig(dropout=0), 80, rngs=nnx.Rngs(0)))
    network = with_weights(empty, get_weights(networks["aligner"]))

    @nnx.jit
    def run(network):
        logits = network(reference["mel"], mask, Mode.seeded(0, 2, training=True))
        return logits, ctc(logits, mask, batch)

    logits, loss = run(network)
    close(logits, reference["train_logits_batch"], atol=2e-4)
    close(loss, reference["train_ctc_loss"], rtol=1e-4)
    close([norm.mean[...] for norm in network.norms], reference["train_running_mean"], atol=1e-4)
    close([norm.variance[...] for norm in network.norms], reference["train_running_var"], atol=1e-4)
