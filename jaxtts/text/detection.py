"""Which language some texts are in, by py3langid's naive Bayes over runs of bytes."""

import collections
import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from jaxtts.text import espeak
from jaxtts.text.numbers import is_english

_MOST_TEXTS = 2000
_POOLED_CHARACTERS = 20_000

# A doubt is how much likelier another language is, as a natural logarithm. The first table has the
# most that a text under so many bytes may leave: one English word can look like Latin or Somali.
_MOST_DOUBT = {16: 6.0, 120: 4.0, math.inf: 1.0}
_FOREIGN_DOUBT, _PLAIN_DOUBT = 6.0, 8.0  # For one sentence, and for all the texts.
_SENTENCE_BYTES = 30

_SURE = 0.9  # The least probability of the likeliest language.
_AGREEING = 0.8  # The least share of the sentences that must each look like it.
_FEWEST_FOREIGN, _LEAST_FOREIGN_SHARE = 2, 0.005  # Fewer sentences than this are quotations.

# From py3langid's codes and common ones to espeak's.
_CODES = {"no": "nb", "nn": "nb", "zh": "cmn", "wuu": "cmn", "gug": "gn", "gom": "kok"}
_CODES |= {"ary": "ar", "arz": "ar", "hbo": "he"}
_KIN = [{"bs", "hr", "sr"}, {"id", "ms"}, {"cmn", "yue"}, {"el", "grc"}]
# espeak reads these too, but py3langid takes each for its neighbour.
_LOOKALIKES = {"am": "ti", "my": "shn", "qu": "quc"}

_NO_WORDS = re.compile(r"\[[^\[\]]{0,200}\]|<[^<>]{0,200}>|\{[^{}]{0,200}\}|\S{0,50}[\d@/]\S*")
_LAST_LATIN = "\u024f"
_IPA = re.compile("[ˈˌːɪʊɹʌɑ]")


class Survey:
    """What an even sample of the texts says. Languages are codes such as `de` or `en-us`.

    A front end that does not need espeak takes any language, and never loads espeak.
    """

    def __init__(self, texts: Sequence[str], needs_espeak: bool = True) -> None:
        self.needs_espeak = needs_espeak
        sample = texts[:: math.ceil(len(texts) / _MOST_TEXTS) or 1]
        plain = list(dict.fromkeys(filter(None, map(_telling_words, sample))))
        spread = plain[:: math.ceil(sum(map(len, plain)) / _POOLED_CHARACTERS) or 1]
        self._pooled = " ".join(spread)
        self._odds = _odds(self._pooled) if self._pooled else {}
        self._sentences = [_odds(text) for text in plain if _size(text) >= _SENTENCE_BYTES]
        self.best = next(iter(self._odds), "")

    @property
    def candidates(self) -> list[str]:
        likely = [code for code, chance in self._odds.items() if chance > 0.05][:3] or [self.best]
        return [*likely, *filter(None, [_LOOKALIKES.get(self.best)])]

    @property
    def is_sure(self) -> bool:
        """A language that py3langid lacks looks like one of its own here and another there."""
        is_enough = _size(self._pooled) >= _SENTENCE_BYTES and self.best not in _LOOKALIKES
        is_even = self.share(self.best) >= _AGREEING * (1 - self.foreign_share(self.best))
        return (
            is_enough and self._odds[self.best] >= _SURE and (is_even or len(self._sentences) < 10)
        )

    def fits(self, language: str) -> bool:
        """Whether the texts may well be in it, which they may if there is no telling."""
        return _fits(self._pooled, self._odds, language)

    def contradicts(self, language: str) -> bool:
        return _doubt(self._odds, language) >= _PLAIN_DOUBT and self.is_sure

    def share(self, language: str) -> float:
        """Of the sentences, those that look most like it."""
        own = sum(next(iter(odds)) in _kin(language) for odds in self._sentences)
        return own / max(len(self._sentences), 1)

    def foreign_share(self, language: str) -> float:
        return sum(self.others(language).values())

    def others(self, language: str) -> dict[str, float]:
        """The share of each other language of espeak's that several sentences are plainly in."""
        if not self.needs_espeak:
            return {}
        total = len(self._sentences)
        foreign = (odds for odds in self._sentences if _doubt(odds, language) >= _FOREIGN_DOUBT)
        tops = filter(espeak.language_name, (next(iter(odds)) for odds in foreign))
        least = max(_FEWEST_FOREIGN, _LEAST_FOREIGN_SHARE * total)
        return {
            code: n / total for code, n in collections.Counter(tops).most_common() if n >= least
        }


def foreign_language(text: str, language: str, others: Iterable[str]) -> str | None:
    """The one of the `others` that this text is in, if it is not in `language`."""
    odds = _odds(words) if (words := _telling_words(text)) else {}
    if _fits(words, odds, language):
        return None
    return next((other for other in others if _doubt(odds, other) < 1), None)


def _telling_words(text: str) -> str:
    """Without names, numbers and tags, which are alike in every language. IPA tells nothing."""
    words = [] if _IPA.search(text) else _NO_WORDS.sub(" ", text[:2000]).split()
    words = [word for word in (re.sub(r"^\W+", "", word) for word in words) if word]
    common = [word for word in words if not word[0].isupper() or word.isupper()]
    return " ".join(common or words).lower()


def _fits(text: str, odds: dict[str, float], language: str) -> bool:
    letters = list(filter(str.isalpha, text))
    if is_english(language) and 2 * sum(letter > _LAST_LATIN for letter in letters) > len(letters):
        return False  # In a script that py3langid lacks, every language is as likely.
    most = next(doubt for size, doubt in _MOST_DOUBT.items() if _size(text) < size)
    return _doubt(odds, language) < most


def _doubt(odds: dict[str, float], language: str) -> float:
    """Zero for a language that py3langid lacks, or one in a script that is not its own."""
    own = [odds[code] for code in _kin(language) if code in odds]
    if not own or re.search("latn|shaw", language):
        return 0.0
    return math.log(max(odds.values()) / max(*own, 1e-30))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _kin(language: str) -> set[str]:
    code = re.split("[-_]", language.lower())[0]
    code = _CODES.get(code, code)
    return next((group for group in _KIN if code in group), {code})


def _odds(text: str) -> dict[str, float]:
    """Each language's probability, the likeliest first."""
    odds: dict[str, float] = collections.defaultdict(float)
    for code, chance in _identifier().rank(f" {text} "):
        odds[_CODES.get(code, code)] += chance
    return dict(sorted(odds.items(), key=lambda pair: -pair[1]))


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
