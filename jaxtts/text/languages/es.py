"""Spanish. A number agrees with its noun, whose ending mostly tells its gender."""

import re

from jaxtts.text import cldr, numbers
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import END, START, Match, Rule, after, before, rule, table
from jaxtts.text.languages.western import SMALL_ROMAN, Grammar, changed, previous

_FEMININE = re.compile(
    r"(?!(día|mapa|problema|idioma|tema|programa|sistema|planeta)s?$)\w+(as?|ión|iones|dad|dades)|ve(z|ces)|noches?|mujer(es)?|clases?|calles?|partes?"
)
_NO_NOUN = re.compile(
    r"|de|del|y|o|a|al|en|es|con|por|para|que|más|menos|entre|hasta|era|está|se|las?|los|el"
)
_BEFORE_A_NOUN = {"veintiuno": "veintiún", "uno": "un"}
_AS_FEMININE = {"uno$": "una", r"ientos(?!.* mill)": "ientas"}
_AS_ORDINAL = {
    "décimoprimero": "undécimo",
    "décimosegundo": "duodécimo",
    "décimo (\\w+)": r"decimo\1",
}


class SpanishGrammar(Grammar):
    leading = table(
        """Sr.: señor; Sra.: señora; Srta.: señorita; Sres.: señores; Dr.: doctor; Dra.: doctora;
        Dña.: doña; Prof.: profesor; Profa.: profesora; Lic.: licenciado; Ing.: ingeniero;
        Sta.: santa; Sto.: santo; p.ej.: por ejemplo; aprox.: aproximadamente; tel.: teléfono;
        av. avda.: avenida; dpto. depto.: departamento; máx.: máximo; mín.: mínimo"""
    )
    closing = table(
        """etc.: etcétera; ud. Vd.: usted; uds. Vds.: ustedes; EE.UU. EEUU: Estados Unidos;
        a.C.: antes de Cristo; d.C.: después de Cristo; Cía.: compañía; izq.: izquierda;
        dcha.: derecha; a.m.: a eme; p.m.: pe eme"""
    )
    labels = table(
        "n° N° núm.: número; p. pág.: página; pp. págs.: páginas; art.: artículo; cap.: capítulo"
    )
    signs = table(
        """+: más; =: igual a; ×: por; ÷: entre; ±: más o menos; ≤: como máximo; ≥: como mínimo;
        ≈: aproximadamente; ≠: distinto de; @: arroba; §: párrafo; %: por ciento; °: grados;
        ^2: al cuadrado; √: raíz de"""
    )
    millions = table("M mill.: millón millones")
    fractions = table("2: medio medios; 3: tercio tercios; 4: cuarto cuartos; 8: octavo octavos")
    to, over, per, before_cents = "a", "sobre", "por", "con"

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self._is_american = cldr.own_currency(code) != "EUR"
        self.cents = "centavo centavos" if self._is_american else "céntimo céntimos"

    def own_rules(self) -> list[Rule]:
        return [
            rule(rf"{START}(2[0-4]|[01]?\d):([0-5]\d)(?:\s?(hs?|horas)\b)?{END}")(_time),
            rule(rf"{START}(\d{{1,3}})\.?(er|°(?!\s?[CF]\b)|(?:e?r|d|t|m|v|n)?[oa]s?)(?!\w)")(
                _ordinal
            ),
            rule(rf"{START}0?1(?=\sde\s{self.months}\b)")(
                lambda _: "primero" if self._is_american else "uno"
            ),
            rule(rf"(?<=[^\W\d]\s)({SMALL_ROMAN})\b(?!\.\s?\w\.|-)")(_roman),
        ]

    def agreeing(self, words: str, match: Match) -> str:
        words, noun = (
            re.sub(r"uno(?= mil)", "un", words).replace("veintiun ", "veintiún "),
            after(match),
        )
        if (
            _NO_NOUN.fullmatch(noun)
            or not noun.islower()
            or re.fullmatch(r"1[5-9]\d\d", match[0])
            and noun[-1] != "s"
        ):
            return words
        if _FEMININE.fullmatch(noun) and not noun.startswith("mill"):
            return changed(words, _AS_FEMININE)
        return changed(words, _BEFORE_A_NOUN)

    def of(self, noun: str) -> str:
        return f"de {noun}"


def _time(match: Match) -> str:
    """14:30."""
    hour = changed(numbers.cardinal(str(int(match[1])), "es"), _AS_FEMININE)
    if minutes := int(match[2]):
        return f"{hour} y {numbers.cardinal(str(minutes), 'es')}"
    return f"{hour}|horas" if match[3] else hour


def _ordinal(match: Match) -> str | None:
    """2.ª, 1.er and 3ro. Many type a degree sign for º."""
    ending, noun = match[2], after(match)
    if ending == "°" and previous(match) not in ("el", "del", "al", "su", "mi", "en"):
        return None
    words = changed(numbers.ordinal(match[1], "es"), _AS_ORDINAL)
    if "a" in ending:
        words = changed(words, {"o": "a"})
    elif ending == "er" or not _NO_NOUN.fullmatch(noun) and not ending.endswith("s"):
        words = changed(words, {"(primer|tercer)o": r"\1"})
    return words + "s" * ending.endswith("s")


def _roman(match: Match) -> str | None:
    """Siglo XXI, Felipe VI and Isabel II."""
    digits, name = numbers.from_roman(match[1]), before(match)
    if previous(match).startswith("siglo") or name.istitle() and int(digits) > 10:
        return digits
    if not name.istitle() or not name.isalpha() or len(name) < 4:
        return None
    words = numbers.ordinal(digits, "es")
    return changed(words, {"o": "a"}) if name.endswith(("a", "bel")) else words


class Spanish(Language):
    grammar = SpanishGrammar
