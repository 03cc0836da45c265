"""Simple LaTeX in words. Digits and signs are left for the rules."""

import re

from jaxtts.text.languages.rule import table

_COMMANDS = table(
    r"""leq le leqslant: is less than or equal to; geq ge geqslant: is greater than or equal to;
    neq ne: is not equal to; lt: is less than; gt: is greater than; approx sim: is about;
    times cdot ast: times; div: divided by; pm: plus or minus; infty: infinity; to rightarrow: to;
    Rightarrow implies: implies; iff: if and only if; in: in; sum: the sum of; prod: the product of;
    int: the integral of; lim: the limit; sin: sine; cos: cosine; tan: tangent;
    ln: the natural log of; ldots cdots dots: and so on; circ degree: degrees; %: percent;
    forall: for all; cup: union; cap: intersection; equiv: is equivalent to;
    propto: is proportional to; varepsilon: epsilon"""
)
_SILENT = """left right text textbf mathrm mathbf mathit mathbb mathcal operatorname quad qquad big
    Big displaystyle boxed limits"""
_SIGNS = table(
    """-: minus; +: plus; =: equals; *: times; /: over; <: is less than; >: is greater than;
    !: factorial; ': prime; %: percent"""
)
_POWERS = {"2": "squared", "3": "cubed", "degrees": "degrees"}
_ROOTS = {"2": "square", "3": "cube"}
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\d+(?:\.\d+)?|[A-Za-z]+|\S", re.DOTALL)
_DEEPEST = 20


def read(formula: str) -> str:
    tokens = _TOKEN.findall(formula.replace("<=", r"\leq ").replace(">=", r"\geq "))[::-1]
    words = []
    while tokens:
        words.append(_term(tokens, 0))
    return " ".join(" ".join(words).split())


def _term(tokens: list[str], depth: int) -> str:
    """Takes one token, with its arguments, from the end of the list."""
    token = tokens.pop() if tokens else ""
    if depth > _DEEPEST:
        return token

    def argument() -> str:
        return _term(tokens, depth + 1).strip()

    if token == "{":
        words = []
        while tokens and tokens[-1] != "}":
            words.append(argument())
        del tokens[-1:]
        return " ".join(words)
    if token == "^":
        return _POWERS.get(power := argument(), f"to the power of {power}")
    if token == "_":
        return f"sub {argument()}"
    if token in (r"\frac", r"\dfrac", r"\tfrac"):
        top, bottom = argument(), argument()
        is_simple = top.isdecimal() and bottom.isdecimal()
        return f"{top}/{bottom}" if is_simple else f"{top} over {bottom}"
    if token == r"\sqrt":
        degree = [tokens.pop() for _ in range(3)][1] if tokens[-3::2] == ["]", "["] else "2"
        return f"the {_ROOTS.get(degree, f'{degree}th')} root of {argument()}"
    if token.startswith("\\"):
        return "" if token[1:] in _SILENT.split() else _COMMANDS.get(token[1:], token[1:].lower())
    if token.isalpha() and len(token) <= 2 and token.isascii() and token not in ("if", "or"):
        return " ".join(f"-{letter}" for letter in token.upper())
    if token == "(" and tokens[-2:-1] == [")"]:  # f(x)
        return "of"
    return _SIGNS.get(token, "" if token in "()[]}&" else token)
