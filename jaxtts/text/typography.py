"""One form for characters that are typed in many."""

import re
import unicodedata

_SAME = str.maketrans(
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
]
_FOLDABLE = re.compile("[^™℠]{1,200}")  # Folding a long run of accents is quadratic.


def folded(word: str) -> str:
    """Composed letters, plain apostrophes and ASCII digits, with nothing invisible."""
    if word.isascii():
        return word
    word = word.translate(_SAME)
    for pattern, change in _BEFORE_FOLDING:
        word = pattern.sub(change, word)
    word = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), word)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), word.translate(_SAME))
