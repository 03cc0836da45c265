"""Reads a pronunciation that is written in ordinary letters, as in "KEEN-wah"."""

import re

from jaxtts.text import espeak
from jaxtts.text.corrections import VOWELS, Sounds
from jaxtts.text.normalize import normalize
from jaxtts.text.numbers import is_english
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from jaxtts.text.tokens import STRESS

_ONLY_IN_IPA = re.compile(r"[ɐ-ͯᴀ-ᶿæðøœŋθβχ:]|(?<!\w)'")
# The syllables of English respellings, in espeak-ng's own letters. It would spell "zh" or "eh".
_VOWEL_KEY = {"ah": "A:", "aw": "O:", "ay": "eI", "ee": "i:", "eh": "E", "ih": "I", "oh": "oU"}
_VOWEL_KEY |= {"oo": "u:", "ow": "aU", "oy": "OI", "uh": "V", "uu": "U", "eye": "aI", "igh": "aI"}
_VOWEL_KEY |= {"er": "3:", "ur": "3:", "ar": "A@", "or": "O@", "air": "e@", "eer": "i@3", "y": "aI"}
_VOWEL_KEY |= {"a": "a", "e": "E", "i": "I", "o": "0", "u": "V"}
_CONSONANT_KEY = {"ch": "tS", "sh": "S", "zh": "Z", "th": "T", "dh": "D", "ng": "N", "kh": "k"}
_CONSONANT_KEY |= {"j": "dZ", "y": "j", "ck": "k", "tch": "tS", "ss": "s", "ll": "l", "x": "ks"}
_CONSONANTS = "(?:t?ch|ck|[szdtk]h|[bdfgjklmnprstvwxyz])*"
_SYLLABLE = re.compile(
    rf"(h?{_CONSONANTS}?)({'|'.join(sorted(_VOWEL_KEY, key=len)[::-1])})({_CONSONANTS})"
)
_CONSONANT = re.compile("|".join(sorted(_CONSONANT_KEY, key=len)[::-1]))


def is_spelling(written: str) -> bool:
    return not _ONLY_IN_IPA.search(written) and bool(
        re.fullmatch(r"(?:[^\W\d_]|[\s'’.-])+", written)
    )


def respelled(run: str, whole: str, tokenizer: Tokenizer) -> list[Sounds]:
    """`run` is one word of `whole`. Hyphens part its syllables, and capitals mark the stressed."""
    syllables = re.findall(r"(?:[^\W\d_]|')+", run.replace("’", "'"))
    is_stressed = [syllable.isupper() and not whole.isupper() for syllable in syllables]
    is_in_syllables = len(syllables) > 1 and (any(is_stressed) or min(map(len, syllables)) > 1)
    if tokenizer.kind != "espeak" or not (is_in_syllables or any(is_stressed) and len(run) > 3):
        words = tokenizer.words(normalize(run, tokenizer.language).words, TextWarnings())
        return [sounds for word in words.values() for sounds in word.spoken]
    is_stressed = is_stressed if any(is_stressed) else [at == 0 for at in range(len(syllables))]
    tokens: list[str] = []
    for syllable, has_stress in zip(map(str.lower, syllables), is_stressed, strict=True):
        syllable = (
            _in_espeaks_letters(syllable, has_stress)
            if is_english(tokenizer.language)
            else syllable
        )
        phones = [
            t
            for t in espeak.pronounce([syllable], tokenizer.language)[0]
            if t not in STRESS.values()
        ]
        vowel = next((at for at, phone in enumerate(phones) if phone[0] in VOWELS), 0)
        tokens += [*phones[:vowel], *[STRESS["ˈ"]] * has_stress, *phones[vowel:]]
    return [tuple(tokens)]


def _in_espeaks_letters(syllable: str, is_stressed: bool) -> str:
    if not (match := _SYLLABLE.fullmatch(syllable)):
        return syllable
    onset, coda = (_CONSONANT.sub(lambda c: _CONSONANT_KEY[c[0]], match[at]) for at in (1, 3))
    vowel = _VOWEL_KEY[match[2]]
    if not is_stressed and (match[2] == "uh" or match[2] == "a" and not coda):
        vowel = "@"
    elif not coda:
        vowel = {"o": "oU", "a": "A:", "i": "i:", "u": "u:"}.get(match[2], vowel)
    return f"[[{onset}'{vowel}{coda}]]"
