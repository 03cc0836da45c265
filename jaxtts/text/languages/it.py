"""Italian."""

import re

from jaxtts.text import numbers
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import END, START, Match, Rule, after, before, rule, table
from jaxtts.text.languages.western import SMALL_ROMAN, Grammar, previous

_ARTICLE = re.compile(r"il|l|al|del|dal|nel|sul|un|suo|mio|tuo|loro|nostro|arrivato|classificato|")
_NO_NOUN = re.compile(r"|di|del|e|o|a|al|da|in|è|con|per|su|che|più|meno|la|il")


class ItalianGrammar(Grammar):
    leading = table(
        """sig.ra: signora; sig.na: signorina; sig.: signor; sigg.: signori; dott.ssa: dottoressa;
        dott. dr.: dottor; prof.ssa: professoressa; prof.: professor; avv.: avvocato;
        ing.: ingegner; arch.: architetto; on.: onorevole; p.es.: per esempio; es.: esempio;
        ca.: circa; cfr.: confronta; tel.: telefono; p.za p.zza: piazza; v.le: viale; c.so: corso"""
    )
    closing = table("ecc. etc.: eccetera; a.C.: avanti Cristo; d.C.: dopo Cristo; sec.: secolo")
    labels = table(
        "n. n° N° nr.: numero; p. pag.: pagina; pp. pagg.: pagine; art.: articolo; cap.: capitolo"
    )
    signs = table(
        """+: più; =: uguale; ×: per; ÷: diviso; ±: più o meno; ≤: al massimo; ≥: almeno; ≈: circa;
        ≠: diverso da; @: chiocciola; §: paragrafo; %: per cento; °: gradi; ^2: al quadrato;
        √: radice di"""
    )
    millions = table("mln mln.: milione milioni; mld mld.: miliardo miliardi")
    fractions = table("2: mezzo mezzi; 3: terzo terzi; 4: quarto quarti; 8: ottavo ottavi")
    to, over, per, cents, before_cents = "a", "su", "al", "centesimo centesimi", "e"

    def own_rules(self) -> list[Rule]:
        return [
            rule(rf"{START}(2[0-4]|[01]?\d)([:.])([0-5]\d){END}")(_time),
            rule(rf"{START}(\d{{1,3}})\.?([oa^]|°(?!\s?[CF]\b))(?!\w)")(self._ordinal),
            rule(rf"{START}0?1(?=\s{self.months}\b)")(lambda _: "primo"),
            rule(rf"(?<![\w.-])({SMALL_ROMAN})\b(?![-']|\.\w)")(_roman),
        ]

    def agreeing(self, words: str, match: Match) -> str:
        words, noun = re.sub(r"(?<=\w)tre$", "tré", words), after(match)
        if words != "uno" or _NO_NOUN.fullmatch(noun) or not noun.islower():
            return words
        if noun.endswith(("a", "zione", "notte")):
            return "un" if noun[0] in "aeiou" else "una"
        return "uno" if re.match("s[^aeiou]|z|gn|ps", noun) else "un"

    def of(self, noun: str) -> str:
        return f"di {noun}"

    def _ordinal(self, match: Match) -> str | None:
        """4° piano and 2ª classe, but not "fa 30° oggi"."""
        is_ordinal = _ARTICLE.fullmatch(previous(match)) or re.fullmatch(self.months, after(match))
        if match[2] == "°" and not is_ordinal:
            return None
        return numbers.ordinal(match[1], "it")[:-1] + ("a" if match[2] in "a^" else "o")


def _time(match: Match) -> str | None:
    """14:30, and "alle 14.30"."""
    if match[2] == "." and previous(match) not in ("ore", "alle", "dalle", "le", "delle", ""):
        return None
    hour, minutes = int(match[1]), int(match[3])
    return f"{'una' if hour == 1 else hour} {f'e {minutes}' if minutes else ''}"


def _roman(match: Match) -> str | None:
    """XX secolo and Paolo VI. "I" is also an article."""
    name = before(match)
    is_named = name.istitle() and name.isalpha() and len(name) > 3 and not after(match).isupper()
    if not (is_named or "secolo" in (after(match), name)):
        return None
    words = numbers.ordinal(numbers.from_roman(match[1]), "it")
    return f"{words[:-1]}a" if is_named and name.endswith("a") else words


class Italian(Language):
    grammar = ItalianGrammar
