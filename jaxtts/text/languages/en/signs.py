"""Rules for signs that stand for words."""

from jaxtts.text.languages.en.numbers import NUMBER
from jaxtts.text.languages.rule import START, Match, any_of, before, rule, table

_SIGNS = table(
    """&: and; +: plus; = ==: equals; @: at; %: percent; °: degrees; ×: times; ÷: divided by;
    ± +/-: plus or minus; −: minus; ≈: about; ≠ !=: is not equal to; ≤ <=: at most; ≥ >=: at least;
    §: section; §§: sections; ¶: paragraph; ©: copyright; √: the square root of; ∞: infinity;
    N° n°: number; →: to; ‰: per mille"""
)
_OPERATORS = table("-: minus; *: times; x: times; /: divided by")
_BEFORE_A_NUMBER = table("#: number; ~: about; <: less than; >: more than")


@rule(any_of(_SIGNS))
def sign(match: Match) -> str:
    """R&D, 1 + 1."""
    return "" if match[0] == "©" and before(match).lower() == "copyright" else _SIGNS[match[0]]


@rule(r"([#~<>])(?=\s?[$£€]?\d)|(?<=\s)([<>])(?=\s\w)|(?<=\b[CF])#(?!\w)|(?<![\w#])#(?=[A-Za-z])")
def by_context(match: Match) -> str:
    """#1, ~5, a < b, C#, #tag."""
    if mark := match[1] or match[2]:
        return _BEFORE_A_NUMBER[mark]
    return "sharp" if match.string[match.start() - 1 : match.start()].isalpha() else "hashtag"


@rule(rf"{START}({NUMBER})(\s?)([-*/x×])\2(?={NUMBER}(\s?=)?)")
def arithmetic(match: Match) -> str | None:
    """5 - 3 = 2 and 2 * 3. Outside a sum, 8x10 is a size."""
    number, gap, mark, in_a_sum = match.groups()
    if in_a_sum or mark == "*" or mark == "/" and gap:
        return f"{number}|{_OPERATORS.get(mark, 'times')}|"
    return f"{number}|by|" if mark in "x×" and number != "0" else None
