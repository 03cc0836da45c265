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

# Log odds against a language that a text under so many bytes may have, and still be in it. One
# English word can look like Latin or Somali.
_MOST_LOG_ODDS = {16: 6.0, 120: 4.0, math.inf: 1.0}
_FOREIGN_SENTENCE, _FOREIGN_CORPUS = 6.0, 8.0  # Log odds that rule a language out.
_SENTENCE_BYTES = 30

_LEAST_PROBABILITY = 0.9  # Of the likeliest language.
_LEAST_AGREEMENT = 0.8  # The share of the sentences that must each look like it.
_FEWEST_FOREIGN, _LEAST_FOREIGN_SHARE = 2, 0.005  # Fewer sentences than this are quotations.

# From py3langid's codes and common ones to espeak's.
_CODES = {"no": "nb", "nn": "nb", "zh": "cmn", "wuu": "cmn", "gug": "gn", "gom": "kok"}
_CODES |= {"ary": "ar", "arz": "ar", "hbo": "he"}
_DIALECTS = [{"bs", "hr", "sr"}, {"id", "ms"}, {"cmn", "yue"}, {"el", "grc"}]
# espeak reads these too, but py3langid takes each for its neighbour.
_LOOKALIKES = {"am": "ti", "my": "shn", "qu": "quc"}

_NO_WORDS = re.compile(r"\[[^\[\]]{0,200}\]|<[^<>]{0,200}>|\{[^{}]{0,200}\}|\S{0,50}[\d@/]\S*")
_LAST_LATIN = "\u024f"
_IPA = re.compile("[ˈˌːɪʊɹʌɑ]")


class DetectedLanguages:
    """The languages of an even sample of the texts, as codes such as `de` or `en-us`.

    A front end that does not need espeak takes any language, and never loads espeak.
    """

    def __init__(self, texts: Sequence[str], needs_espeak: bool = True) -> None:
        self.needs_espeak = needs_espeak
        sample = texts[:: math.ceil(len(texts) / _MOST_TEXTS) or 1]
        plain = list(dict.fromkeys(filter(None, map(_common_words, sample))))
        spread = plain[:: math.ceil(sum(map(len, plain)) / _POOLED_CHARACTERS) or 1]
        self._pooled = " ".join(spread)
        self._scores = _classify(self._pooled)
        self._sentences = [_classify(text) for text in plain if _size(text) >= _SENTENCE_BYTES]
        self.best = next(iter(self._scores), "")

    @property
    def candidates(self) -> list[str]:
        likely = [code for code, p in self._scores.items() if p > 0.05][:3] or [self.best]
        return [*likely, *filter(None, [_LOOKALIKES.get(self.best)])]

    @property
    def is_sure(self) -> bool:
        """A language that py3langid lacks looks like different ones in different sentences."""
        if _size(self._pooled) < _SENTENCE_BYTES or self.best in _LOOKALIKES:
            return False
        foreign_share = sum(self.other_languages(self.best).values())
        agree = self.share(self.best) >= _LEAST_AGREEMENT * (1 - foreign_share)
        is_likely = self._scores[self.best] >= _LEAST_PROBABILITY
        return is_likely and (agree or len(self._sentences) < 10)

    def fits(self, language: str) -> bool:
        """Whether the texts may well be in it, which is true where there is no evidence."""
        return _fits(self._pooled, self._scores, language)

    def contradicts(self, language: str) -> bool:
        return _log_odds_against(self._scores, language) >= _FOREIGN_CORPUS and self.is_sure

    def share(self, language: str) -> float:
        """The share of the sentences that look most like this language."""
        same = sum(next(iter(scores)) in _dialects(language) for scores in self._sentences)
        return same / max(len(self._sentences), 1)

    def other_languages(self, language: str) -> dict[str, float]:
        """The share of each other language of espeak's that several sentences are plainly in."""
        if not self.needs_espeak:
            return {}
        counts = collections.Counter(
            next(iter(scores))
            for scores in self._sentences
            if _log_odds_against(scores, language) >= _FOREIGN_SENTENCE
        )
        total = len(self._sentences)
        least = max(_FEWEST_FOREIGN, _LEAST_FOREIGN_SHARE * total)
        shares = ((code, count / total) for code, count in counts.most_common() if count >= least)
        return {code: share for code, share in shares if espeak.language_name(code)}


def foreign_language(text: str, language: str, candidates: Iterable[str]) -> str | None:
    """The one of `candidates` that this text is in, if it is not in `language`."""
    words = _common_words(text)
    scores = _classify(words)
    if _fits(words, scores, language):
        return None
    return next((other for other in candidates if _log_odds_against(scores, other) < 1), None)


def _common_words(text: str) -> str:
    """Without names, numbers and tags, which are alike in every language. Empty for IPA."""
    words = [] if _IPA.search(text) else _NO_WORDS.sub(" ", text[:2000]).split()
    words = [word for word in (re.sub(r"^\W+", "", word) for word in words) if word]
    common = [word for word in words if not word[0].isupper() or word.isupper()]
    return " ".join(common or words).lower()


def _fits(text: str, scores: dict[str, float], language: str) -> bool:
    letters = list(filter(str.isalpha, text))
    if is_english(language) and 2 * sum(letter > _LAST_LATIN for letter in letters) > len(letters):
        return False  # In a script that py3langid lacks, every language is as likely.
    most = next(limit for size, limit in _MOST_LOG_ODDS.items() if _size(text) < size)
    return _log_odds_against(scores, language) < most


def _log_odds_against(scores: dict[str, float], language: str) -> float:
    """How much likelier the likeliest language is. 0 if py3langid lacks this one or its script."""
    same = [scores[code] for code in _dialects(language) if code in scores]
    if not same or re.search("latn|shaw", language):
        return 0.0
    return math.log(max(scores.values()) / max(*same, 1e-30))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _dialects(language: str) -> set[str]:
    code = re.split("[-_]", language.lower())[0]
    code = _CODES.get(code, code)
    return next((group for group in _DIALECTS if code in group), {code})


def _classify(text: str) -> dict[str, float]:
    """Each language's probability, the likeliest first."""
    scores: dict[str, float] = collections.defaultdict(float)
    for code, p in _identifier().rank(f" {text} ") if text else ():
        scores[_CODES.get(code, code)] += p
    return dict(sorted(scores.items(), key=lambda pair: -pair[1]))


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
