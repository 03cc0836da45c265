"""Rules for signs that stand for words."""

from jaxtts.text.languages.rule import NUMBER, START, Match, any_of, before, rule, table

_SIGNS = table(
    """&: and; +: plus; = ==: equals; @: at; %: percent; °: degrees; ×: times; ÷: divided by;
    ± +/-: plus or minus; −: minus; ≈: about; ≠ !=: is not equal to; ≤ <=: at most; ≥ >=: at least;
    §: section; §§: sections; ¶: paragraph; ©: copyright; √: the square root of; ∞: infinity;
    $: dollars; £: pounds; €: euros"""
)
_OPERATORS = table("-: minus; *: times; x: times; /: divided by")
_BEFORE_A_NUMBER = table("#: number; ~: about; <: less than; >: more than")


@rule(any_of(_SIGNS))
def sign(found: Match) -> str:
    """R&D, 1 + 1."""
    return "" if found[0] == "©" and before(found).lower() == "copyright" else _SIGNS[found[0]]


@rule(r"([#~<>])(?=\s?[$£€]?\d)|(?<=\s)([<>])(?=\s\w)|(?<=\b[CF])#(?!\w)|(?<![\w#])#(?=[A-Za-z])")
def by_place(found: Match) -> str:
    """#1, ~5, a < b, C#, #tag."""
    if mark := found[1] or found[2]:
        return _BEFORE_A_NUMBER[mark]
    return "sharp" if found.string[found.start() - 1 : found.start()].isalpha() else "hashtag"


@rule(rf"{START}({NUMBER})(\s?)([-*/x×])\2(?={NUMBER}(\s?=)?)")
def arithmetic(found: Match) -> str | None:
    """5 - 3 = 2 and 2 * 3. Outside a sum, 8x10 is a size."""
    number, gap, mark, in_a_sum = found.groups()
    if in_a_sum or mark == "*" or mark == "/" and gap:
        return f"{number}|{_OPERATORS.get(mark, 'times')}|"
    return f"{number}|by|" if mark in "x×" and number != "0" else None
