from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.text import espeak
from jaxtts.text.homographs.classifier import load_classifier
from jaxtts.text.homographs.readings import ROLES, homographs
from jaxtts.text.homographs.train import Example, read_labelled, train_classifier
from jaxtts.text.tokenizer import Tokenizer
from tests.support import shared


def test_each_reading_sounds_different_and_needs_no_new_symbol():
    known = set(Bundle.load(shipped.VOICE / "acoustic").symbols.names)
    for word, readings in homographs().items():
        said = {espeak.pronounce([r.for_espeak(True)], "en-us")[0] for r in readings}
        assert len(said) == len(readings), word
        assert set().union(*said) <= known, word
        assert all(set(reading.roles) <= set(ROLES) for reading in readings)


def test_the_shipped_classifier_on_its_held_out_tenth():
    examples = [e for e in read_labelled(shared("text/homographs/train.tsv")) if not e.tenth]
    right = sum(load_classifier()(e.context()).name == e.reading for e in examples)
    assert right / len(examples) >= 0.95


def test_a_role_is_learned_from_other_words_and_survives_saving(tmp_path):
    plain = ["Bring the box.", "We bring it.", "We send it.", "I saw the door.", "Take the car."]
    examples = [Example("They use it.", 5, "use_vrb"), Example("See the use.", 8, "use_nou")]
    train_classifier(examples, plain).save(tmp_path)
    for new in (
        Example("We record it.", 3, "record_vrb"),
        Example("Get the record.", 8, "record_nou"),
    ):
        assert load_classifier(tmp_path)(new.context()).name == new.reading


def test_a_sentence_is_read_alike_alone_and_among_others():
    alone, among = Tokenizer()("Wind it up."), Tokenizer()("A strong cold gust blew. Wind it up.")
    assert among.tokens[-len(alone.tokens) + 1 :] == alone.tokens[1:] and "aɪ" in alone.tokens
