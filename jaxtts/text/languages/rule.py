"""What a rule is, and the pieces of pattern that rules share.

Rules rewrite a paragraph in which `GAP` stands between written words. Each written word must keep
a share of the reading, so a rule puts `|` wherever a gap may have been: "5|kilometers" serves both
"5km" and "5 km". A rule may leave digits for a later one.

Time stays linear because a pattern that repeats without bound can start only once in a run.
"""

import functools
import re
from collections.abc import Callable, Iterable

GAP = "\n"
# Where no rule names one of these, espeak-ng does. Where it cannot, English is better than nothing.
SPOKEN_SIGNS = {"+": "plus", "=": "equals", "×": "times", "÷": "divided by", "±": "plus or minus"}
SPOKEN_SIGNS |= {"<": "less than", ">": "more than", "≤": "at most", "≥": "at least", "≈": "about"}
SPOKEN_SIGNS |= {"≠": "is not", "√": "root", "@": "at", "§": "section", "%": "percent", "&": "and"}
SPOKEN_SIGNS |= {"°": "degrees", "$": "dollars", "€": "euros", "£": "pounds"}

Match = re.Match[str]
Rule = Callable[[str], str]  # Rewrites a paragraph.

START = r"(?<!\w)(?<!\d[.,])"
END = r"(?!\w|[.,]\d)"
# A reading is set off by spaces, which must not pile up or part it from its punctuation.
_SPARE_SPACE = re.compile(r" (?<![^\n\"“(\[] )| (?![^\s.,;:?!\"”)\]])(?!\.\d)| (?='s\b)")


def rule(pattern: str) -> Callable[[Callable[[Match], str | None]], Rule]:
    """Makes a rule of a function that gives the reading of a match, or None to leave it."""

    def decorator(read: Callable[[Match], str | None]) -> Rule:
        def replace(match: Match) -> str:
            reading = read(match)
            return match[0] if reading is None else _with_gaps(reading, match[0].count(GAP))

        return functools.partial(re.compile(pattern).sub, replace)

    return decorator


def apply_rules(words: list[str], rules: Iterable[Rule]) -> list[str]:
    """What to say for each written word of a paragraph. Both have their punctuation."""
    paragraph = GAP.join(words)
    for rewrite in rules:
        if (changed := rewrite(paragraph)) != paragraph:
            paragraph = _SPARE_SPACE.sub("", changed)
    return paragraph.split(GAP)


def _with_gaps(reading: str, gaps: int) -> str:
    """The reading with exactly this many gaps: at its bars, or if too few, at its spaces."""
    phrases = [" ".join(phrase.split()) for phrase in reading.split("|") if phrase.strip()]
    if len(phrases) <= gaps:
        phrases = " ".join(phrases).split()
    phrases += [""] * (gaps - len(phrases))
    return f" {GAP.join([*phrases[:gaps], ' '.join(phrases[gaps:])])} "


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these that fits. A space in one is any gap."""
    choices = (re.escape(word).replace(r"\ ", r"\s") for word in sorted(words, key=len)[::-1])
    return f"(?:{'|'.join(choices)})"


def table(text: str) -> dict[str, str]:
    """From "km kms: kilometer; mi: mile", an entry for each short form."""
    entries = (entry.split(":") for entry in text.split(";"))
    return {short: " ".join(long.split()) for shorts, long in entries for short in shorts.split()}


def before(match: Match) -> str:
    """The word before the match, with any punctuation after it."""
    words = match.string[max(match.start() - 30, 0) : match.start()].rstrip('"“([ ').split()
    return words[-1].lstrip("\"'“([") if words else ""


def after(match: Match) -> str:
    """The word after the match, or nothing if punctuation comes first."""
    word = re.match(r"\s+([\w']+)", match.string[match.end() : match.end() + 30])
    return word[1] if word else ""
