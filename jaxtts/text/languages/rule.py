"""What a rule is, and the pieces of pattern that rules share.

Rules rewrite a paragraph in which `GAP` stands between written words. Each written word must keep
a share of the reading, so a rule puts `|` wherever a gap may have been: "5|kilometers" serves both
"5km" and "5 km". A rule may leave digits for a later one.

Time stays linear because a pattern that repeats without bound can start only once in a run.
"""

import dataclasses
import re
from collections.abc import Callable, Iterable

GAP = "\n"

Match = re.Match[str]
Reader = Callable[[Match], str | None]  # None leaves the text as it is.

START = r"(?<!\w)(?<!\d[.,])"
END = r"(?!\w|[.,]\d)"
NUMBER = r"(?:(?:\d{1,3}(?:,\d\d){0,6}(?:,\d{3})+(?!\d)|\d++)(?:\.\d++)?|(?<!\.)\.\d++)"

_OPENS = r"[\"'“«(\[]{0,3}"
_CLOSES = r"[\"'”»)\]]{0,3}"
_FIRST_WORDS = (
    "A|An|The|This|That|These|Those|There|Here|I|You|He|She|It|We|They|My|Your|His|Her|Its|Our"
    "|Their|And|But|So|Or|Yet|Then|Now|If|When|While|As|After|Before|In|On|At|For|To|By|With|From"
    "|What|Who|Why|How|Where|Which|Is|Are|Was|Were|Do|Does|Did|Don|Can|Could|Would|Please|No|Not"
    "|Yes|Some|Many|Most|All|Each|Every|Everyone|Nobody|However|Although|Because|Let|See|Call|Thank"
)
# These take an abbreviation's full stop, unless it ends the sentence too. Names often follow
# the first kind ("U.S. Army"), so it takes more than a capital to end a sentence there.
STOP_AMONG_NAMES = rf"(?:\.(?!{_CLOSES}(?:\Z|\s{_OPENS}(?:{_FIRST_WORDS})(?![\w.]))))?"
STOP = rf"(?:\.(?!{_CLOSES}(?:\Z|\s{_OPENS}[A-Z])))?"
# A reading is set off by spaces, which must not pile up or part it from its punctuation.
_SPARE_SPACE = re.compile(r" (?<![^\n\"“(\[] )| (?![^\s.,;:?!\"”)\]])(?!\.\d)| (?='s\b)")


@dataclasses.dataclass(frozen=True)
class Rule:
    pattern: re.Pattern[str]
    read: Reader

    def __call__(self, paragraph: str) -> str:
        return self.pattern.sub(self._replacement, paragraph)

    def _replacement(self, found: Match) -> str:
        reading = self.read(found)
        return found[0] if reading is None else _shared(reading, found[0].count(GAP))


def rule(pattern: str) -> Callable[[Reader], Rule]:
    return lambda read: Rule(re.compile(pattern), read)


def rewritten(words: list[str], rules: Iterable[Rule]) -> list[str]:
    """What to say for each written word of a paragraph. Both have their punctuation."""
    paragraph = GAP.join(words)
    for rewrite in rules:
        if (changed := rewrite(paragraph)) != paragraph:
            paragraph = _SPARE_SPACE.sub("", changed)
    return paragraph.split(GAP)


def _shared(reading: str, gaps: int) -> str:
    """The reading with exactly so many gaps: at its bars, and then at its spaces."""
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


def before(found: Match) -> str:
    """The word before the match, with any punctuation after it."""
    words = found.string[max(found.start() - 30, 0) : found.start()].rstrip('"“([ ').split()
    return words[-1].lstrip("\"'“([") if words else ""


def after(found: Match) -> str:
    """The word after the match, or nothing if punctuation comes first."""
    word = re.match(r"\s+([\w']+)", found.string[found.end() : found.end() + 30])
    return word[1] if word else ""


def letters(word: str) -> str:
    """Letters to be said by name. The hyphens keep "A" from being taken for the article."""
    return "".join(f"-{letter}" for letter in word.upper() if letter.isalpha())
