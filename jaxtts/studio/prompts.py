"""The sentences to read, in the order that covers a language's sounds soonest."""

import collections
import heapq
import importlib.resources
import itertools
import re
from collections.abc import Iterable, Sequence

from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import SENTENCE_ENDS, Utterance, is_phone

ENOUGH = 3  # Times that each sound should be heard.

_MISSING_WORTH, _TUNE_WORTH = 10.0, 4.0
_PAUSE_PHONES = 10  # The time between two takes, in phones.


def english_prompts() -> list[str]:
    file = importlib.resources.files("jaxtts.studio").joinpath("prompts_en.txt")
    return file.read_text("utf-8").splitlines()


def prompt_key(text: str) -> str:
    """What is left of a prompt when a list or a spreadsheet has changed its punctuation."""
    return re.sub(r"""[\s!-/:-@\[-`{-~“”‘’]""", "", text).casefold()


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
