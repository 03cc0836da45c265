"""Splits text into written words, each with the plain words to say and the pause after it."""

import dataclasses
import re
import unicodedata

from jaxtts.text.numbers import CURRENCIES, is_english, spell_numbers
from jaxtts.text.tokens import PUNCTUATION

_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "\u200b": " ", "\u00ad": None, "\ufeff": None}
    | {"\u200c": None, "\u200d": None, "\ufe0f": None}
    | dict.fromkeys("。।॥۔։።", ".")
    | dict.fromkeys("、，،", ",")
    | {"؟": "?", "؛": ";"}
)
# A space is often left out after a dash, a comma or a sentence's end.
_JOINED = re.compile(
    r"(?<=[—;?!…。।॥۔։።、，،؟？！；؛])(?=\w)|(?<=--)(?=\w)|(?<=\.\.)(?=\w)"
    r"|(?<=,)(?=[^\W\d])|(?<=[a-z]{2}\.)(?=[A-Z])|[\s\u200b]+|\Z"
)
_TITLES = {
    **{"mr": "mister", "mrs": "missus", "ms": "miz", "dr": "doctor", "prof": "professor"},
    **{"capt": "captain", "lt": "lieutenant", "sgt": "sergeant", "mt": "mount"},
}
_TITLES_WITH_STOP = {"col": "colonel", "gen": "general", "rev": "reverend", "maj": "major"}
_SHORT_FORMS = {
    **{"etc": "et cetera", "vs": "versus", "jr": "junior", "sr": "senior", "ltd": "limited"},
    **{"e.g": "for example", "i.e": "that is"},
}
_SIGNS = {"&": "and", "+": "plus", "=": "equals", "@": "at", "°": "degrees", "%": "percent"}
_SCALES = ("thousand", "million", "billion", "trillion")


@dataclasses.dataclass(frozen=True)
class Written:
    """A word as it was typed, without the punctuation around it."""

    text: str
    plain: tuple[str, ...]  # What to say: letters only, unless the language has no number rules.
    pause: str | None  # A punctuation token.
    span: tuple[int, int]  # Its start and end in the text, with its quotes and punctuation.


@dataclasses.dataclass(frozen=True)
class Normalized:
    words: tuple[Written, ...]
    left_out: tuple[str, ...]  # Characters that have no reading, such as emoji.

    def __str__(self) -> str:
        spoken = (" ".join(w.plain).lower() + (w.pause or "")[1:2] for w in self.words)
        return " ".join(spoken)


def normalize(text: str, language: str) -> Normalized:
    gaps = [(0, 0), *(gap.span() for gap in _JOINED.finditer(text))]
    spans = [(a, b) for (_, a), (b, _) in zip(gaps, gaps[1:], strict=False) if a < b]
    raws = (text[a:b].translate(_TYPOGRAPHY) for a, b in spans)
    pieces = [_peel(unicodedata.normalize("NFKC", raw)) for raw in raws]
    opening = None
    cores = ["", *(core for core, _ in pieces), ""]
    words: list[Written] = []
    left_out: list[str] = []
    for index, (core, tail) in enumerate(pieces):
        reading = core
        if is_english(language):
            reading, tail = _english(core, tail, before=cores[index], after=cores[index + 2])
        plain = _letters(spell_numbers(reading, language), left_out)
        start, end = spans[index]
        if plain:
            words.append(
                Written(core, plain, _pause(tail), (start if opening is None else opening, end))
            )
            opening = None
        elif not words or unicodedata.category(text[start]) in ("Ps", "Pi") and not _pause(tail):
            opening = start if opening is None else opening
        else:  # A lone dash or a stray full stop belongs to the word before.
            last = words[-1]
            pause = last.pause or _pause(tail.replace("-", "—"))
            words[-1] = dataclasses.replace(last, pause=pause, span=(last.span[0], end))
    return Normalized(tuple(words), tuple(dict.fromkeys(left_out)))


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in "%&@#"


def _peel(raw: str) -> tuple[str, str]:
    """The word inside its punctuation, and the punctuation after it."""
    start, end = 0, len(raw)
    while end > 0 and _is_punctuation(raw[end - 1]):
        end -= 1
    while start < end and _is_punctuation(raw[start]):
        if re.match(r"-[$£€]?\.?\d|\.\d", raw[start : start + 4]):
            break
        start += 1
    return raw[start:end], raw[end:]


def _pause(tail: str) -> str | None:
    tail = re.sub(r"[—–]|--", ",", tail)
    return next((token for mark, token in PUNCTUATION.items() if mark in tail), None)


def _english(core: str, tail: str, before: str, after: str) -> tuple[str, str]:
    """The reading of a word that depends on its neighbours, and what is left of its tail."""
    key, stopped = core.lower(), tail.startswith(".")
    name_follows = after[:1].isupper()
    unstopped = tail.removeprefix(".") if after else tail
    if core.istitle() and key in _TITLES:
        return _TITLES[key], unstopped
    if core.istitle() and key in _TITLES_WITH_STOP and stopped and name_follows:
        return _TITLES_WITH_STOP[key], unstopped
    if core == "St":
        return "saint" if name_follows else "street", unstopped
    if key in _SHORT_FORMS:
        return _SHORT_FORMS[key], tail if name_follows and key == "etc" else unstopped
    if re.fullmatch(r"[A-HJ-Z]|[A-Za-z](\.[A-Za-z])+", core) and stopped:  # Initials.
        return core.replace(".", "").upper(), unstopped
    if core[:1] in CURRENCIES and after.lower() in _SCALES and not tail:  # "$5 million".
        return core[1:], tail
    if before[:1] in CURRENCIES and key in _SCALES:
        return f"{core} {CURRENCIES[before[0]][1]}", tail
    return re.sub("[&+=@°]|(?<![0-9])%", lambda sign: f" {_SIGNS[sign[0]]} ", core), tail


def _letters(reading: str, left_out: list[str]) -> tuple[str, ...]:
    """The runs of letters and digits. Adds what else there was, bar punctuation, to `left_out`."""
    kept = []
    for character in reading:
        if unicodedata.category(character)[0] in "LMN" or character == "'":
            kept.append(character)
            continue
        kept.append(" ")
        if not (character.isspace() or _is_punctuation(character)):
            left_out.append(character)
    runs = (run.strip("'") for run in "".join(kept).split())
    return tuple(run for run in runs if any(character.isalnum() for character in run))
