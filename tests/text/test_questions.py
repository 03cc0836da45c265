import pytest

from jaxtts.text.languages.generic import language_for
from jaxtts.text.normalize import normalize
from jaxtts.text.questions import Tune, tune_of, with_falling_questions_as_statements
from jaxtts.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("language", "text", "tune"),
    [
        ("en-us", "Do you know where it is?", Tune.RISING),
        ("en-us", "He sold the house?", Tune.RISING),
        ("en-us", "When you are ready, won't you ring?", Tune.RISING),
        ("en-us", '"Is it far, Tom?"', Tune.RISING),
        ("en-us", "Really?!", Tune.RISING),
        ("en-us", "Who’s there?", Tune.PLAIN),
        ("en-us", "But for whom, sir?", Tune.PLAIN),
        ("en-us", "Did you say so, and if so, why?", Tune.PLAIN),
        ("en-us", "Is it far.", Tune.PLAIN),
        ("en-us", "What a day!", Tune.LIVELY),
        ("de", "Und warum nicht?", Tune.PLAIN),
        ("de", "Was kostet das?", Tune.PLAIN),
        ("en-us", "Was that all?", Tune.RISING),
        ("nl", "Kom je morgen?", Tune.RISING),
        ("es", "¿De dónde eres?", Tune.PLAIN),
        ("fr-fr", "Qu'est-ce que c'est ?", Tune.PLAIN),
    ],
)
def test_only_a_question_that_asks_for_yes_or_no_rises(language, text, tune):
    words = [(word.text, word.pause) for word in normalize(text, language).words]
    assert tune_of(words, language_for(language)) is tune


def test_in_training_a_question_mark_stays_only_where_the_voice_rises():
    utterance = Tokenizer()("Why, Ann? Is it late? How so?")
    changed = with_falling_questions_as_statements(utterance, language_for("en-us"))
    assert [token for token in changed.tokens if token in ("<.>", "<?>")] == ["<.>", "<?>", "<.>"]
    assert changed.phones == utterance.phones
