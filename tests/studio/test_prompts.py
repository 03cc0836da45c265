import collections
import itertools
import textwrap
from pathlib import Path

import pytest

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.studio.prompts import Sounds, english_prompts, find_prompts, in_order_of_coverage
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import is_phone
from tests.support import ROOT

ENGLISH = Tokenizer()
SENTENCES = ["We left early, before the rain.", "Did Dr. Li see it?", "It was gone by then!"]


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
        "\n".join(f"a_{n}\t{sentence}" for n, sentence in enumerate(SENTENCES)),
        "\n".join(f"{n}|{sentence}" for n, sentence in enumerate(SENTENCES)),
        textwrap.fill(" ".join(SENTENCES), 22).replace("early", "ear-\nly"),
        "\n".join(f"\x1b[32m{sentence}\x1b[0m" for sentence in SENTENCES),
        " ".join(SENTENCES * 4),
    ],
)
def test_lists_and_prose_give_the_same_prompts(text):
    assert find_prompts(text, Path("a.txt"), ENGLISH) == SENTENCES


def test_lines_with_no_stops_stay_apart():
    lines = ["good morning", "see you later", "thank you"]
    assert find_prompts("\n".join(lines), Path("a.txt"), ENGLISH) == lines


def test_new_sounds_come_first_in_any_language():
    prompts, german = (
        ["Na, na.", "Na, na, na.", "Zwölf Boxkämpfer jagen."],
        Tokenizer("espeak", "de"),
    )
    assert in_order_of_coverage(prompts, german)[0] == prompts[2]
    sounds = Sounds(map(german, prompts))
    assert sounds.missing(map(german, prompts[:2]))["œ"] == "Zwölf"
    assert not sounds.missing(map(german, prompts))
