"""Rules for Roman numerals, many of which are also words or letters: I, MIX, CD, an IV."""

import re

from jaxtts.text import numbers
from jaxtts.text.languages.rule import Match, after, before, rule

_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_SMALL = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})"
_ANY = r"(?=[IVXLCM])M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
_ENDS = r"(?<=[A-Za-z])(?![\w&]|'(?!s\b)|-[a-z]|\.\w)"
_ALSO_WORDS = {"IV", "XX", "XXX", "iv", "vi", "ix", "xi", "xx", "xxx"}
_RULERS = (
    "Alexander|Alfonso|Benedict|Catherine|Charles|Clement|Constantine|Darius|Edward|Elizabeth"
    "|Ferdinand|Francis|Frederick|George|Gregory|Henry|Innocent|Ivan|James|John|Leo|Louis|Mary"
    "|Napoleon|Nicholas|Otto|Paul|Peter|Philip|Pius|Ramses|Richard|Robert|Thomas|Wilhelm|William"
)
_CROWNS = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Prince|Sultan|Pharaoh"
_NUMBERED = (
    r"chapters?|parts?|books?|volumes?|acts?|scene|section|article|title|appendix|table|figure"
    r"|plate|canto|psalm|pages?|phase|stage|type|class|level|grade|episode|world\swar|super\sbowl"
)


def _value(numeral: str) -> str:
    """A letter before a greater one is taken away."""
    values = [_VALUES[letter] for letter in numeral.upper()]
    pairs = zip(values, [*values[1:], 0], strict=True)
    return str(sum(-value if value < following else value for value, following in pairs))


@rule(
    rf"\b((?:{_CROWNS})\s[A-Z]\w{{1,20}}|(?:{_RULERS})(\s[A-Z][a-z]{{1,20}})?)\s({_SMALL}){_ENDS}"
)
def ruler(found: Match) -> str | None:
    """Henry VIII and Queen Elizabeth I, but not "tell Henry I left"."""
    name, surname, numeral = found.groups()
    if surname and (len(numeral) == 1 or re.fullmatch(f"(?i){_NUMBERED}", surname.strip())):
        return None
    if numeral == "I" and not re.match(_CROWNS, name):
        leads = not before(found)[-1:].isalpha() and re.fullmatch(
            "was|had|became|.+ed", after(found)
        )
        if not (leads or after(found) in ("", "of", "is", "in", "and", "ruled", "reigned", "died")):
            return None
    return f"{'|'.join(name.split())}|the {numbers.ordinal(_value(numeral))}"


@rule(rf"\b((?i:{_NUMBERED}))\s({_ANY}|{_SMALL.lower()}){_ENDS}")
def numbered(found: Match) -> str | None:
    """Chapter IV and World War I, but not "the book I read" or "Appendix C"."""
    noun, numeral = found.groups()
    if numeral in ("C", "L", "M", "CD", "MD", "MIX", "CV", "MC"):
        return None
    named = noun.istitle() and before(found).lower() not in ("this", "that", "the", "a")
    sure = named or noun == "CHAPTER" or noun.lower().startswith("world")
    if numeral in ("I", "i") and not sure and after(found) not in ("", "of", "is", "and"):
        return None
    return f"{'|'.join(noun.split())}|{numbers.cardinal(_value(numeral))}"


@rule(rf"(?<![\w&'])(?<!\w\.)(WW)?({_ANY}|{_SMALL.lower()}){_ENDS}")
def alone(found: Match) -> str | None:
    """Rocky II, (iv), MCMXC, WWII, and a heading that is only a numeral."""
    war, numeral = found.groups()
    if numeral in _ALSO_WORDS:
        listed = found.string.startswith(")", found.end()) and numeral.islower()
        titled = numeral.isupper() and re.fullmatch("[A-Z][a-z]{3,}", before(found))
        sure = listed or titled or found.string in (numeral, f"{numeral}.")
    else:
        sure = len(numeral) > 3 or len(numeral) > 1 and re.fullmatch(_SMALL, numeral.upper())
    if not (war or sure):
        return None
    if before(found).istitle() and after(found) in ("of", "de"):  # A ruler who is not in the list.
        return f"the {numbers.ordinal(_value(numeral))}"
    return f"{'World War' if war else ''} {numbers.cardinal(_value(numeral))}"
