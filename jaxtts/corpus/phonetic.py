"""Tells a transcript in phonetic symbols from one in ordinary spelling."""

import re

IPA, ARPABET = "IPA", "ARPAbet"

# Languages that espeak-ng reads spell with some of IPA's letters, but with none of the first set.
_ONLY_IPA = re.compile(r"[ˈˌːɪʊʃʒɹɾɑɐɜʌɚɝɒʁʀʎʏɕʑʂʐɡᵻɫʰʲɯɤɨʧʤ͡]|[a-z][θβχ]|[θβχ][a-z]")
_ALSO_IPA = re.compile("[əɛɔŋðæøœɣɲʔ]")
_LEAST_SHARE = 0.2  # Of the words. A text about sounds may quote a few.
_VOWEL = "A[AEHOWXY]|E[HRY]|I[HXY]|O[WY]|U[HW]"
_ARPABET = re.compile(rf"({_VOWEL})[012]?|([BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG)|SIL|SP|PAU", re.I)
_STRESSED = re.compile(rf"(?<![^\W_])(?:{_VOWEL})[012](?![^\W_])")
_SAMPA = re.compile(r"[a-z][A-Z]|[A-Za-z][@{]|@[a-z:]|[A-Za-z]:[a-z]")


def notation_of(text: str) -> str | None:
    """`IPA`, which takes in its ASCII forms, `ARPABET`, or None for ordinary spelling."""
    words = text.split()
    if _ONLY_IPA.search(text):
        marked = sum(bool(_ONLY_IPA.search(word) or _ALSO_IPA.search(word)) for word in words)
        if marked >= _LEAST_SHARE * len(words):
            return IPA
    symbols = re.findall(r"[^\W_]+", text[:2000])
    phones = list(filter(None, map(_ARPABET.fullmatch, symbols)))
    has_both = any(phone[1] for phone in phones) and any(phone[2] for phone in phones)
    is_whole = has_both and len(phones) >= max(0.9 * len(symbols), 3)
    if is_whole or (has_both and "{" in text and _STRESSED.search(text)):
        return ARPABET
    if len(words) > 3 and 2 * sum(bool(_SAMPA.search(word)) for word in words) > len(words):
        return IPA
    return None
