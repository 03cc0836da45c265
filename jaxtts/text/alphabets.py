"""Which letters espeak can read in a language. It names the others: "Chinese letter, …"."""

import dataclasses
import functools
import unicodedata

from anyascii import anyascii

from jaxtts.text.numbers import base
from jaxtts.text.words import WrittenWord

# As Unicode's names of letters begin. Every language reads Latin letters too.
_LANGUAGES = {
    "LATIN": """af an az bs ca cs cy da de en eo es et eu fi fr ga gd gn haw hr ht hu id is it kl la
    lb lt lv mi ms mt nl no pl pt ro sk sl sq sv sw tk tn tr vi""",
    "CYRILLIC": "ba be bg cv ky kz mk ru sr tt uk",
    "GREEK": "el grc",
    "ARABIC": "ar fa sd ug ur",
    "HEBREW": "he",
    "DEVANAGARI": "hi kok mr ne",
    "CJK IDEOGRAPHIC": "cmn hak yue zh",
}
_SCRIPTS = {code: names for names, codes in _LANGUAGES.items() for code in codes.split()}
_LAST_COMMON_LATIN = "\u017f"


def readable(word: WrittenWord, language: str, left_out: set[str]) -> WrittenWord:
    """The word without its parts in other scripts, which are added to `left_out`."""
    code = base(language)
    if code not in _SCRIPTS or all(part.isascii() for part in word.plain):
        return word
    kept = []
    for part in word.plain:
        is_symbol = len(part) == 1 and _script(part) == "GREEK"  # "Alpha" is the right reading.
        scripts = {_script(letter) for letter in part if unicodedata.category(letter) != "Lm"}
        if not is_symbol and scripts - {"", "LATIN", *_SCRIPTS[code].split()}:
            left_out.add(part)
        elif code == "en" and not is_symbol and max(part) > _LAST_COMMON_LATIN:  # Nguyễn.
            kept.append(anyascii(part))
        else:
            kept.append(part)
    return dataclasses.replace(word, plain=tuple(filter(None, kept)))


@functools.lru_cache(maxsize=4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0] if letter.isalpha() else ""
