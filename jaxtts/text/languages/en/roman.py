"""Rules for Roman numerals, many of which are also words or letters: I, MIX, CD, an IV."""

import re

from jaxtts.text.homographs.word_classes import is_common
from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.rule import Match, after, before, rule
from jaxtts.text.numbers import ROMAN, from_roman

_SMALL = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})"
_ANY = f"(?!D){ROMAN}"
_ENDS = r"(?<=[A-Za-z])(?![\w&]|'(?!s\b)|-[a-z]|\.\w)"
_ALSO_WORDS = {"IV", "XX", "XXX", "iv", "vi", "ix", "xi", "xx", "xxx"}
_RULERS = (
    "Alexander|Alfonso|Benedict|Catherine|Charles|Clement|Constantine|Darius|Edward|Elizabeth"
    "|Ferdinand|Francis|Frederick|George|Gregory|Henry|Innocent|Ivan|James|John|Leo|Louis|Mary"
    "|Napoleon|Nicholas|Otto|Paul|Peter|Philip|Pius|Ramses|Richard|Robert|Thomas|Wilhelm|William"
)
_CROWNS = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Prince|Sultan|Pharaoh"
_AFTER_A_RULER = "", "of", "is", "in", "and", "ruled", "reigned", "died"
_WORKS = (
    "Fantasy|Wars?|Trek|Auto|Fighter|Scrolls|Souls|Empires|Kings|Quest|Crusade|Council|Mark|Model"
    "|Series|Apple|Pentium|Rocky|Rambo|Godfather|Future|Impossible|Warfare|Creed|Gate|Kombat|Division"
)
_NUMBERED = (
    r"chapters?|parts?|books?|volumes?|acts?|scene|section|article|title|appendix|table|figure"
    r"|plate|canto|psalm|pages?|phase|stage|type|class|level|grade|episode|world\swar|super\sbowl"
)


@rule(
    rf"\b((?:{_CROWNS})\s[A-Z]\w{{1,20}}|(?:{_RULERS})(\s[A-Z][a-z]{{1,20}})?)\s({_SMALL}){_ENDS}"
)
def ruler(match: Match) -> str | None:
    """Henry VIII and Queen Elizabeth I, but not "tell Henry I left"."""
    name, surname, numeral = match.groups()
    if surname and (len(numeral) == 1 or re.fullmatch(f"(?i){_NUMBERED}", surname.strip())):
        return None
    if numeral == "I" and not re.match(_CROWNS, name):
        opens_clause = not before(match)[-1:].isalpha()
        is_subject = opens_clause and re.fullmatch("was|had|became|.+ed", after(match))
        if not is_subject and after(match) not in _AFTER_A_RULER:
            return None
    return f"{'|'.join(name.split())}|the {numbers.ordinal(from_roman(numeral))}"


@rule(rf"\b((?i:{_NUMBERED}))\s({_ANY}|{_SMALL.lower()}){_ENDS}")
def numbered(match: Match) -> str | None:
    """Chapter IV and World War I, but not "the book I read" or "Appendix C"."""
    noun, numeral = match.groups()
    if numeral in ("C", "L", "M", "CD", "MD", "MIX", "CV", "MC"):
        return None
    named = noun.istitle() and before(match).lower() not in ("this", "that", "the", "a")
    is_numeral = named or noun == "CHAPTER" or noun.lower().startswith("world")
    if numeral in ("I", "i") and not is_numeral and after(match) not in ("", "of", "is", "and"):
        return None
    return f"{'|'.join(noun.split())}|{numbers.cardinal(from_roman(numeral))}"


@rule(rf"\b((?:([A-Z][a-z]{{1,20}})\.?\s)(?:[A-Z]\.\s)?[A-Z][\w'-]{{1,20}}),?\s(II|III|IV){_ENDS}")
def suffix(match: Match) -> str | None:
    """Walter Finch III, but not Final Fantasy III."""
    last = match[1].split()[-1]
    if is_common(match[2]) or re.fullmatch(f"{_WORKS}|(?i:{_NUMBERED})", last):
        return None
    return f"{'|'.join(match[1].split())}|the {numbers.ordinal(from_roman(match[3]))}"


@rule(rf"(?<![\w&'])(?<!\w\.)(WW)?({_ANY}|{_SMALL.lower()}){_ENDS}")
def alone(match: Match) -> str | None:
    """Rocky II, (iv), MCMXC, WWII, and a heading that is only a numeral."""
    war, numeral = match.groups()
    if numeral in _ALSO_WORDS:
        listed = match.string.startswith(")", match.end()) and numeral.islower()
        titled = numeral.isupper() and re.fullmatch("[A-Z][a-z]{3,}", before(match))
        is_numeral = listed or titled or match.string in (numeral, f"{numeral}.")
    else:
        is_numeral = len(numeral) > 3 or len(numeral) > 1 and re.fullmatch(_SMALL, numeral.upper())
    if not (war or is_numeral):
        return None
    if before(match).istitle() and after(match) in ("of", "de"):  # A ruler who is not in the list.
        return f"the {numbers.ordinal(from_roman(numeral))}"
    return f"{'World War' if war else ''} {numbers.cardinal(from_roman(numeral))}"
