"""Portuguese, of Portugal and of Brazil."""

import re

from jaxtts.text import cldr, numbers
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import END, START, Match, Rule, after, before, rule, table
from jaxtts.text.languages.western import SMALL_ROMAN, Grammar, changed, previous

_FEMININE = re.compile(
    r"(?!(dia|mapa|problema|idioma|tema|programa|sistema|planeta|\w*grama|para|era|da|na)s?$)"
    r"\w+(as?|ção|ções|dades?|agem|agens)|vez(es)?|noites?|mulher(es)?|partes?|maçãs?"
)
_AS_FEMININE = {r"\bum(?!.* [mb]ilh)": "uma", r"dois(?!.* [mb]ilh)": "duas"}
_AS_FEMININE |= {r"entos(?!.* [mb]ilh)": "entas"}


class PortugueseGrammar(Grammar):
    leading = table(
        """Sr.: senhor; Sra. Sr.a: senhora; Srta.: senhorita; Srs.: senhores; Dr.: doutor;
        Dra. Dr.a: doutora; Prof.: professor; Profa. Prof.a: professora; Eng.: engenheiro;
        Sta.: santa; Sto.: santo; Exmo.: excelentíssimo; Exma.: excelentíssima; p.ex.: por exemplo;
        ex.: exemplo; aprox.: aproximadamente; tel.: telefone; av.: avenida; apto.: apartamento;
        máx.: máximo; mín.: mínimo; obs.: observação"""
    )
    closing = table(
        """etc.: et cetera; a.C.: antes de Cristo; d.C.: depois de Cristo; Ltda. Lda.: limitada;
        Cia.: companhia; séc.: século"""
    )
    labels = table(
        "n° N° núm.: número; p. pág.: página; pp. págs.: páginas; art.: artigo; cap.: capítulo"
    )
    signs = table(
        """+: mais; =: igual a; ×: vezes; ÷: dividido por; ±: mais ou menos; ≤: no máximo;
        ≥: no mínimo; ≈: cerca de; ≠: diferente de; @: arroba; §: parágrafo; %: por cento; °: graus;
        ^2: ao quadrado; √: raiz de"""
    )
    millions = table("M mi: milhão milhões; bi: bilhão bilhões; mil: mil mil")
    fractions = table("2: meio meios; 3: terço terços; 4: quarto quartos; 8: oitavo oitavos")
    to, over, per = "a", "sobre", "por"

    def __init__(self, code: str) -> None:
        super().__init__(code if "-" in code else "pt-pt")  # CLDR's plain pt is Brazil's.
        self._is_brazilian = cldr.own_currency(self.code) == "BRL"
        self.cents = "centavo centavos" if self._is_brazilian else "cêntimo cêntimos"

    def own_rules(self) -> list[Rule]:
        return [
            rule(rf"{START}(2[0-4]|[01]?\d)[:h]([0-5]\d)(?:min|\s?h\b|\shoras)?{END}")(_time),
            rule(rf"{START}(\d{{1,3}})\.?([oa]s?|°(?!\s?[CF]\b))(?!\w)")(self._ordinal),
            rule(rf"{START}0?1(?=\sde\s{self.months}\b)")(
                lambda _: "primeiro" if self._is_brazilian else "um"
            ),
            rule(rf"(?<=[^\W\d]\s)({SMALL_ROMAN})\b(?!\.\s?\w\.|-)")(self._roman),
        ]

    def agreeing(self, words: str, match: Match) -> str:
        return changed(words, _AS_FEMININE) if _FEMININE.fullmatch(after(match)) else words

    def of(self, noun: str) -> str:
        return f"de {noun}"

    def small_change(self, cents: int) -> str:
        return f"e {cents} {self.cents.split()[cents > 1]}"

    def _ordinal(self, match: Match) -> str | None:
        """2.º and 3ª. Many type a degree sign for º."""
        if match[2] == "°" and previous(match) not in ("o", "no", "do", "ao", "em", "dia", "seu"):
            return None
        return changed(numbers.ordinal(match[1], self.code), {"o": match[2].replace("°", "o")})

    def _roman(self, match: Match) -> str | None:
        """Século XXI and Pedro II."""
        digits, name = numbers.from_roman(match[1]), before(match)
        if not (
            previous(match).startswith("século")
            or name.istitle()
            and name.isalpha()
            and len(name) > 3
        ):
            return None
        if int(digits) > 10:
            return digits
        return changed(
            numbers.ordinal(digits, self.code), {"o": "a" if name.endswith(("a", "bel")) else "o"}
        )


def _time(match: Match) -> str:
    """14h30."""
    hour, minutes = int(match[1]), int(match[2])
    return f"{hour} {'horas' if hour > 1 else 'hora'} {f'e {minutes}' if minutes else ''}"


class Portuguese(Language):
    grammar = PortugueseGrammar
