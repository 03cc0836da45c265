import dataclasses

import jax
import numpy as np
import pytest
from flax import nnx

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.bundle.networks import load_network
from jaxtts.data.token_prosody import TokenProsody
from jaxtts.layers import Mode
from jaxtts.recipes import parallel, prosody_lessons
from jaxtts.text.folding import fold_marks
from jaxtts.training.task import Phase, Task

TOKENS = ["<sil>", "n", "<stress>", "oʊ", "<end>", "<,>"]
TOKENS += ["m", "<stress>", "iː", "<end>", "<?>", "<sil>"]


@pytest.fixture(scope="module")
def bundle():
    return Bundle.load(shipped.VOICE / "acoustic")


def test_a_lesson_times_words_and_inner_pauses_and_has_no_question_mark(bundle):
    ends = [0.3, 0.35, 0.4, 0.6, 0.6, 0.8, 0.9, 0.95, 1.2, 1.25, 1.6, 1.6]
    sentence = TokenProsody(TOKENS, ends, list(range(12)))
    lesson = prosody_lessons._lesson(bundle.card, "bf_emma", sentence)
    assert lesson.words.tolist() == [0, 1, 1, 2, 3, 3, 0, 0]
    seconds = lesson.word_frames[1:6] / bundle.audio.frame_rate
    assert seconds == pytest.approx([0.3, 0.3, 0.2, 0.4, 0.4])
    assert lesson.hz.tolist() == [0, 1, 3, 5, 6, 8, 10, 11]
    assert bundle.symbols.names[lesson.tokens[6, 0]] == "<.>"
    assert bundle.card.speakers[lesson.speaker] == "bf_emma"


def test_the_loss_is_the_distance_from_the_models_own_prosody(bundle, monkeypatch):
    monkeypatch.setattr(parallel, "loss", lambda *_: {})
    model, tokens = load_network(bundle, "parallel"), [*TOKENS[:-2], "<.>", "<sil>"]
    rows, places = fold_marks(list(map(bundle.symbols.names.index, tokens)), bundle.symbols)
    encode = nnx.jit(lambda model, x: model.encode(x, x[..., 0] > 0, Mode.seeded(0), np.array([2])))
    frames, octaves, _ = jax.device_get(encode(model, rows[None])[1])
    seconds, hz = np.zeros((2, len(tokens)))
    seconds[places], hz[places] = frames[0] / bundle.audio.frame_rate, 2 ** octaves[0]
    own = TokenProsody(tokens, list(seconds.cumsum()), list(hz))
    other = dataclasses.replace(own, ends=list(2 * seconds.cumsum()), hz=list(hz * 2**0.25))

    def errors(sentence):
        task = Task({}, [Phase(None, {})], None, None, bundle.card)
        task = prosody_lessons.with_lessons(task, {bundle.card.speakers[2]: [sentence]})
        loss = nnx.jit(lambda model: task.phases[0].loss({"parallel": model}, {}, Mode.seeded(0)))
        return {name: float(term.total / term.size) for name, term in loss(model).items()}

    assert errors(own) == pytest.approx({"lesson_pitch": 0, "lesson_duration": 0}, abs=1e-4)
    assert errors(other)["lesson_pitch"] == pytest.approx(0.25, abs=1e-3)
    assert errors(other)["lesson_duration"] == pytest.approx(np.log(2) ** 2, rel=0.2)
