"""Gives espeak-ng its own phonemes for the words that it would misread."""

import dataclasses
import re
from collections.abc import Sequence

from jaxtts.text import espeak
from jaxtts.text.homographs.readings import homographs
from jaxtts.text.words import WrittenWord

# By the word with each run of a letter cut to two, since people stretch them.
_INTERJECTIONS = {
    "ss?hh?": "SS",
    "mmh?": "'Vmm",
    "hh?mm?": "h'@mm",
    "mm?hh?mm?": "@mh'@m",
    "grr": "gr'3:",
    "brr": "br'3:",
    "pss?t": "pst",
    "pff?t?": "pf",
    "zz": "zz",
    "aww?": "'O:",
    "eww?": "'i:u:",
    "aa?hh?": "'A:",
    "oohh?": "'u:",
    "ohh": "'oU",
    "uhh": "'V",
    "umm": "'Vm",
    "aa?rr?gg?hh?": "'A@g",
    "ugg?hh?": "'Vg",
}
_ANY_INTERJECTION = re.compile("|".join(f"({pattern})" for pattern in _INTERJECTIONS))
_STRETCHED = re.compile(r"([a-z])\1{2,}")


def for_espeak(words: Sequence[WrittenWord], code: str) -> list[WrittenWord]:
    plain = [list(map(_respelled, word.plain)) for word in words]
    if any(part.lower() in homographs() for word in words for part in word.plain):
        from jaxtts.text.homographs.classifier import contexts, load_classifier

        is_american = espeak.voice_code(code).startswith("en-us")
        for index, part, context in contexts(words):
            if context.word in homographs():
                plain[index][part] = load_classifier()(context).for_espeak(is_american)
    pairs = zip(words, plain, strict=True)
    return [dataclasses.replace(word, plain=tuple(parts)) for word, parts in pairs]


def _respelled(part: str) -> str:
    if part == "A":  # The rules have lowered the article.
        return "A-"
    lower = part.lower()
    if match := _ANY_INTERJECTION.fullmatch(_STRETCHED.sub(r"\1\1", lower)):
        return f"[[{list(_INTERJECTIONS.values())[(match.lastindex or 1) - 1]}]]"
    if _STRETCHED.search(lower) and re.search("[aeiou]", lower):  # "Nooo" and "goood".
        return re.sub(r"([a-z])\1{2,}(?=(.?))", _unstretched, lower)
    # The rules have parted the letters that are spelled. espeak would spell other capitals too.
    return lower if len(part) > 1 and part.isupper() else part


def _unstretched(run: re.Match[str]) -> str:
    is_double = run[1] in "eo" if run[2] else run[1] in "el"
    return run[1] * (2 if is_double else 1)
