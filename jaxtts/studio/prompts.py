"""The sentences to read, in the order that covers a language's sounds soonest."""

import collections
import heapq
import importlib.resources
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.tables import sample_evenly
from jaxtts.errors import InputError
from jaxtts.io.spreadsheet import without_pipes
from jaxtts.text.cleanup import FILLER, without_markup
from jaxtts.text.normalize import normalize
from jaxtts.text.phrases import split_phrases
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import SENTENCE_ENDS, Utterance, is_phone

ENOUGH = 3  # Times that each sound should be heard.
MOST_PROMPTS = 3000

_LONGEST_LINE = 200  # Bytes, as a Chinese character says more than a letter.
_MOST_PHONES = 250  # More may not fit in a clip.
_ID = re.compile(r"^[\w.-]+[\t|]")  # As in a corpus's list, or Piper's prompts.
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")  # With a terminal's colours.
_STOP = r"""[.?!。？！।؟]["'”’»)]*"""
_MISSING_WORTH, _TUNE_WORTH = 10.0, 4.0
_PAUSE_PHONES = 10  # The time between two takes, in phones.


def english_prompts() -> list[str]:
    file = importlib.resources.files("jaxtts.studio").joinpath("prompts_en.txt")
    return file.read_text("utf-8").splitlines()


def prompt_key(text: str) -> str:
    """What is left of a prompt when a list or a spreadsheet has changed its punctuation."""
    return re.sub(r"""[\s!-/:-@\[-`{-~“”‘’]""", "", text).casefold()


def find_prompts(text: str, path: Path, tokenizer: Tokenizer) -> list[str]:
    """A list has one on each line. Prose is divided into its sentences."""
    text = _CONTROLS.sub("", text)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if all(map(_ID.match, lines)):
        lines = [re.split(r"[\t|]", line)[-1] for line in lines]
    elif _is_prose(lines):
        prose = without_markup(text, []).replace(FILLER, "")  # This joins a hyphenated word too.
        paragraphs = (" ".join(part.split()) for part in re.split(r"\n\s*\n", prose))
        lines = [sentence for part in paragraphs for sentence in _sentences(part, tokenizer)]
    found = (p for line in sample_evenly(lines, MOST_PROMPTS) for p in _divided(line, tokenizer))
    distinct: dict[str, str] = {}
    for prompt in found:
        distinct.setdefault(prompt_key(prompt), without_pipes(prompt))
    sample = sample_evenly(list(distinct.values()), MOST_PROMPTS)
    prompts = [prompt for prompt in sample if 0 < len(tokenizer(prompt).phones) <= _MOST_PHONES]
    if not prompts:
        raise InputError(f"{path} has nothing to read. Write a sentence on each line.")
    return prompts


def _is_prose(lines: Sequence[str]) -> bool:
    """Whether its sentences run on from line to line."""
    pairs = itertools.pairwise(lines)
    run_on = sum(not re.search(f"{_STOP}$", line) and later[0].islower() for line, later in pairs)
    stops = sum(len(re.findall(rf"{_STOP}(?!\S)", line)) for line in lines)
    return run_on > len(lines) / 4 and stops > len(lines) / 8


def _divided(line: str, tokenizer: Tokenizer) -> Iterable[str]:
    return [line] if len(line.encode()) <= _LONGEST_LINE else _sentences(line, tokenizer)


def _sentences(text: str, tokenizer: Tokenizer) -> Iterator[str]:
    for words in split_phrases(normalize(text, tokenizer.language).words):
        yield text[words[0].span[0] : words[-1].span[1]]


def in_order_of_coverage(prompts: Sequence[str], tokenizer: Tokenizer) -> list[str]:
    """Each next prompt is the one that adds most for its length.

    A sound is worth much until it has been heard enough, and then ever less. Pairs of sounds count
    too, and so do the tunes of a statement, a question and an exclamation.
    """
    utterances = list(map(tokenizer, prompts))
    units = [
        {*u.phones, *itertools.pairwise(u.phones), *SENTENCE_ENDS.intersection(u.tokens)}
        for u in utterances
    ]
    heard = collections.Counter[object]()

    def worth(unit: object) -> float:
        if unit in SENTENCE_ENDS:
            return _TUNE_WORTH / (1 + heard[unit]) ** 0.5
        is_missing = isinstance(unit, str) and heard[unit] < ENOUGH
        return _MISSING_WORTH if is_missing else 1 / (1 + heard[unit]) ** 2

    def entry(number: int) -> tuple[float, int]:
        length = len(utterances[number].phones) + _PAUSE_PHONES
        return -round(sum(map(worth, units[number])) / length, 9), number

    # A prompt's worth only falls, so only the best needs to be worked out again.
    waiting, order = sorted(map(entry, range(len(prompts)))), []
    while waiting:
        fresh = entry(heapq.heappop(waiting)[1])
        if waiting and waiting[0] < fresh:
            heapq.heappush(waiting, fresh)
        else:
            order.append(prompts[fresh[1]])
            heard.update(units[fresh[1]])
    return order


class Sounds:
    """Those that the prompts hold, each with the first word that has it."""

    def __init__(self, prompts: Iterable[Utterance]) -> None:
        self._offered, self._examples = collections.Counter[str](), dict[str, str]()
        for prompt in prompts:
            for token, owner in zip(prompt.tokens, prompt.owners, strict=True):
                if is_phone(token):
                    self._offered[token] += 1
                    self._examples.setdefault(token, prompt.words[owner])

    def missing(self, recorded: Iterable[Utterance]) -> dict[str, str]:
        heard = collections.Counter(phone for take in recorded for phone in take.phones)
        wanted = {sound: min(count, ENOUGH) for sound, count in self._offered.items()}
        return {
            sound: word for sound, word in self._examples.items() if heard[sound] < wanted[sound]
        }
