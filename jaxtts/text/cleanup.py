"""Cleans a text of markup, of a typesetter's hyphens, and of variant forms of characters."""

import html
import re
import unicodedata

FILLER = "\u00ad"  # A soft hyphen, which splits no word and is never read.

_BLOCKS = {"p", "div", "li", "tr", "title", "blockquote", *(f"h{level}" for level in range(1, 7))}
_OTHER_HTML = """a abbr article aside b body br button caption center cite code dd del dl dt em
figcaption figure font footer form head header hr html i img input ins kbd link main mark meta nav
ol pre q s script section small span strong style sub sup table tbody td th thead u ul"""
_HTML = _BLOCKS | set(_OTHER_HTML.split())
_MARKUP = re.compile(
    r"(?P<hidden><!--[^<>]{0,2000}-->|<(?P<code>script|style)\b[^<>]{0,500}>[^<]*+</(?P=code)>)"
    r"|</?(?P<tag>[A-Za-z][A-Za-z\d:-]{0,30})(?:\s[^<>=]{1,50}=[^<>]{1,2000}|\s)?/?>"
    r"|<[!?](?i:doctype|xml)[^<>]{0,500}>"
    r"|(?<=\])(?P<link>\((?:https?:|[./#]|[\w-]{1,50}[./]\w)[^\s()]{0,2000}\))"
    r"|(?<=\S)\[\d{1,3}\]|\[\^[\w-]{1,40}\]"  # A footnote's mark.
    r"|\x1b\[[\d;]{0,30}[A-Za-z]"
    r"|(?P<entity>&#?\w{1,10};)"
)
_WORD = re.compile(r"(?<![\w\u0300-\u036f])(?:[^\W\d_]|[\u0300-\u036f])++")
_BROKEN = re.compile(rf"({_WORD.pattern})([-‐{FILLER}][ \t]*+(?:\r\n?|\n)[ \t]*+)({_WORD.pattern})")

_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("’‘ʼ´′", "'")
    | dict.fromkeys("\u00ad\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff")
    | dict.fromkeys("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
    | dict.fromkeys("。।॥۔։።٫", ".")
    | dict.fromkeys("、،٬", ",")
    | dict.fromkeys("‐‑‒", "-")
    | {"؟": "?", "؛": ";", "″": '"', "―": "—", "⁄": "/", "˚": "°"}
)
# Unicode's own folding would make 31/2 of 3½, 102 of 10², and AcmeTM of Acme™.
_BEFORE_FOLDING = [
    (re.compile("(?<=\\d)(?=[¼-¾⅐-⅞])"), " "),
    (re.compile("[⁻⁰¹²³⁴-⁹]+"), r"^\g<0>"),
    (re.compile("º(?=[CF]\\b)"), "°"),
    (re.compile("\\b([nN])\\.?º"), r"\1°"),
    (re.compile("№"), "N°"),
]
_FOLDABLE = re.compile("[^™℠]{1,200}")  # Folding a long run of accents is quadratic.


def without_markup(text: str, left_out: list[str], only_html: bool = False) -> str:
    """Blanks markup with `FILLER`, so no other character moves, and adds it to `left_out`.

    A transcript's "<cough>" is not said, but "press <enter>" in a text to speak is: `only_html`.
    """

    def blank(match: re.Match[str]) -> str:
        kept = ""
        if match["entity"]:
            kept = html.unescape(match[0])
        elif tag := (match["tag"] or match["code"] or "").lower():
            if only_html and tag not in _HTML:
                return match[0]
            left_out.append(f"<{tag}>")
            kept = "\u2029" if tag in _BLOCKS else " " if tag in ("br", "td", "th") else ""
        else:
            left_out.append(match[0][:40])
        return kept.ljust(len(match[0]), FILLER)

    return _MARKUP.sub(blank, _dehyphenate(text))


def _dehyphenate(text: str) -> str:
    """Joins "exam-" to the "ple" on the next line, and "well-" to "known" with its hyphen."""
    if not _BROKEN.search(text):
        return text
    words = {match[0].lower() for match in _WORD.finditer(_BROKEN.sub(" ", text))}

    def join(match: re.Match[str]) -> str:
        head, gap, tail = match.groups()
        is_compound = (
            not tail[0].islower()
            or "-" in text[match.start() - 1 : match.start()] + text[match.end() : match.end() + 1]
            or {head.lower(), tail} <= words
        )
        hyphen = gap[0] if is_compound and (head + tail).lower() not in words else ""
        return head + hyphen.ljust(len(gap), FILLER) + tail

    return _BROKEN.sub(join, text)


def fold_unicode(word: str) -> str:
    """Composed letters, plain apostrophes and ASCII digits, with nothing invisible."""
    if word.isascii():
        return word
    word = word.translate(_PLAIN_FORMS)
    for pattern, change in _BEFORE_FOLDING:
        word = pattern.sub(change, word)
    word = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), word)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), word.translate(_PLAIN_FORMS))
