import collections
import itertools
import textwrap

import pytest

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.studio.prompt_files import find_prompts
from jaxtts.studio.prompts import Sounds, english_prompts, in_order_of_coverage
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import is_phone
from tests.support import ROOT

ENGLISH = Tokenizer()
SENTENCES = ["We left early, before the rain.", "Did Dr. Li see it?", "It was gone by then!"]


def rows(form):
    return "\n".join(form.format(n=n, text=text) for n, text in enumerate(SENTENCES, start=1))


def prompts_in(text, folder):
    (folder / "a.txt").write_text(text, "utf-8")
    return find_prompts(folder / "a.txt", "auto", ENGLISH)


def test_the_first_minutes_hold_every_english_sound_three_times():
    """A slow reader says 100 words a minute. The sounds are those of three whole corpora."""
    prompts = in_order_of_coverage(english_prompts(), ENGLISH)
    totals = itertools.accumulate(len(prompt.split()) for prompt in prompts)
    first = [prompt for prompt, words in zip(prompts, totals, strict=True) if words <= 500]
    heard = collections.Counter(phone for prompt in first for phone in ENGLISH(prompt).phones)
    sounds = filter(is_phone, Bundle.load(shipped.ALIGNER).symbols.names)
    assert {sound: heard[sound] for sound in sounds if heard[sound] < 3} == {}
    endings = collections.Counter(prompt[-1] for prompt in first)
    assert endings["?"] >= 8 and endings["!"] >= 5 and len(set(prompts)) == 400


def test_no_prompt_is_a_sentence_that_voices_are_scored_on():
    files = list((ROOT / "benchmarks").glob("sentences_*.txt"))
    scored = {line for path in files for line in path.read_text("utf-8").splitlines()}
    assert scored and scored.isdisjoint(english_prompts())


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(SENTENCES),
        "\n\n".join([*SENTENCES, SENTENCES[0].upper(), "…"]),
        rows("a_{n}\t{text}"),
        rows("{n}|{text}"),
        rows("{text}\ta{n}"),
        rows('"{text}"'),
        rows("a{n};{text}"),
        "id,text,remark\n" + rows('{n},"{text}",slowly'),
        "My prompts\n" + rows('"a{n}"\t"{text}"'),
        rows('( arctic_a000{n} "{text}" )'),
        rows("utt_{n} {text}"),
        rows('{{"id": "a{n}", "text": "{text}"}}'),
        "List 1\n" + rows("{n}. {text}"),
        rows("•\t{text}"),
        textwrap.fill(" ".join(SENTENCES), 22).replace("early", "ear-\nly"),
        "\n".join(f"\x1b[32m{sentence}\x1b[0m" for sentence in SENTENCES),
        " ".join(SENTENCES * 4),
    ],
)
def test_tables_lists_and_prose_give_the_same_prompts(text, tmp_path):
    assert prompts_in(text, tmp_path) == SENTENCES


@pytest.mark.parametrize(
    "lines",
    [
        ["good morning", "see you later", "thank you"],
        ["1,000 people came.", "2,500 did not.", "COVID-19 was over.", "3.5 is enough."],
        ['"Hello," she said.', '"Well," he said, "no."'],
    ],
)
def test_plain_lines_stay_as_they_are(lines, tmp_path):
    assert prompts_in("\n".join(lines), tmp_path) == lines


def test_a_sentence_is_never_cut_at_its_comma(tmp_path):
    with pytest.raises(InputError, match="line 1: 3 columns, not 2"):
        prompts_in(rows("a{n},{text}"), tmp_path)


def test_new_sounds_come_first_in_any_language():
    prompts, german = (
        ["Na, na.", "Na, na, na.", "Zwölf Boxkämpfer jagen."],
        Tokenizer("espeak", "de"),
    )
    assert in_order_of_coverage(prompts, german)[0] == prompts[2]
    sounds = Sounds(map(german, prompts))
    assert sounds.missing(map(german, prompts[:2]))["œ"] == "Zwölf"
    assert not sounds.missing(map(german, prompts))
