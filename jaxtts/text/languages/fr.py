"""French, with the numbers of Belgium and Switzerland."""

import re

from jaxtts.text import numbers
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import END, START, Match, Rule, after, before, rule, table
from jaxtts.text.languages.western import SMALL_ROMAN, Grammar, changed

_FEMININE = re.compile(
    r"(heure|minute|\w*seconde|livre|tonne|\w*calorie|personne|page|place|semaine|nuit|fois|femme"
    r"|fille|chambre|voiture|pomme|maison|tasse|partie|\w+(tion|sion|ée|té|ette|elle|ance|ence|ure|ère))s?"
)
# num2words gives these an s that they do not have.
_MISSPELT = {"un millions": "un million", "un milliards": "un milliard", "vingtsième": "vingtième"}
_MISSPELT |= {"centsième": "centième", r"cents(?= (?!milli)\w)": "cent"}


class FrenchGrammar(Grammar):
    leading = table(
        """M.: monsieur; MM.: messieurs; Mme Mme.: madame; Mmes: mesdames; Mlle Mlle.: mademoiselle;
        Dr Dr.: docteur; Pr Pr. Prof.: professeur; Mgr: monseigneur; St St.: saint; Ste: sainte;
        p.ex.: par exemple; c.-à-d. c-à-d: c'est-à-dire; cf.: confer; env.: environ;
        tél.: téléphone; bd bd. boul.: boulevard; ex.: exemple; max.: maximum"""
    )
    closing = table(
        """etc.: et cetera; av.J.-C.: avant Jésus-Christ; apr.J.-C. ap.J.-C.: après Jésus-Christ;
        svp s.v.p. SVP: s'il vous plaît; Cie: compagnie; rdv RDV: rendez-vous; hab.: habitants"""
    )
    labels = table(
        "n° N°: numéro; p.: page; pp.: pages; art.: article; chap.: chapitre; vol.: volume"
    )
    signs = table(
        """+: plus; =: égale; ×: fois; ÷: divisé par; ±: plus ou moins; ≤: au plus; ≥: au moins;
        ≈: environ; ≠: différent de; @: arobase; §: paragraphe; %: pour cent; °: degrés;
        ^2: au carré; √: racine de"""
    )
    millions = table("M Mio: million millions; Md Mds Mrd: milliard milliards; k: mille mille")
    fractions = table("2: demi demis; 3: tiers tiers; 4: quart quarts; 8: huitième huitièmes")
    to, over, per, cents = "à", "sur", "par", "centime centimes"

    def own_rules(self) -> list[Rule]:
        ending = "(er|re|ère|ere|nde?|e|ème|eme|è|ième)(s?)"
        return [
            rule(r"(?<![\w'])[Aa]v\.(?=\s\w)")(lambda _: "avenue"),
            rule(rf"{START}(2[0-4]|[01]?\d)(?::|\s?h\s?)([0-5]\d){END}")(_time),
            rule(rf"{START}(\d{{1,4}}|(?!Ve[rs]){SMALL_ROMAN}){ending}\b")(self._ordinal),
            rule(rf"{START}0?1(?=\s{self.months}\b)")(lambda _: "premier"),
            rule(rf"(?<=[^\W\d]\s)(?=\w\w)({SMALL_ROMAN})\b")(
                lambda match: numbers.from_roman(match[1]) if before(match).istitle() else None
            ),
        ]

    def agreeing(self, words: str, match: Match) -> str:
        words = changed(words, _MISSPELT)
        return re.sub(r"\bun$", "une", words) if _FEMININE.fullmatch(after(match)) else words

    def of(self, noun: str) -> str:
        return f"d'{noun}" if noun[0] in "aeiou" else f"de {noun}"

    def _ordinal(self, match: Match) -> str:
        digits, ending, plural = match.groups()
        digits = digits if digits.isdecimal() else numbers.from_roman(digits)
        if ending.startswith("nd"):
            return f"seco{ending}{plural}"
        if digits == "1":
            return ("premier" if ending == "er" else "première") + plural
        return changed(numbers.ordinal(digits, self.code), _MISSPELT) + plural


def _time(match: Match) -> str:
    """14h30."""
    return f"{int(match[1])}|{'heures' if int(match[1]) > 1 else 'heure'}|{int(match[2]) or ''}"


class French(Language):
    grammar = FrenchGrammar
