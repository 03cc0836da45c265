"""Dutch."""

import re

from jaxtts.text import numbers
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import END, START, Match, Rule, after, rule, table
from jaxtts.text.languages.western import Grammar, previous

_BEFORE_A_YEAR = {"in", "sinds", "van", "tot", "jaar", "rond", "vanaf", "uit", "na", "anno"}


class DutchGrammar(Grammar):
    leading = table(
        """bijv. bv.: bijvoorbeeld; o.a.: onder andere; d.w.z.: dat wil zeggen; ca.: circa;
        i.p.v.: in plaats van; m.b.t.: met betrekking tot; t.o.v.: ten opzichte van;
        t/m: tot en met; i.v.m.: in verband met; m.a.w.: met andere woorden;
        n.a.v.: naar aanleiding van; t.a.v.: ter attentie van; d.m.v.: door middel van;
        incl.: inclusief; excl.: exclusief; ong.: ongeveer; max.: maximaal; evt.: eventueel;
        nl.: namelijk; zgn.: zogenaamde; dhr.: de heer; mevr. mw.: mevrouw; dr.: dokter;
        prof.: professor; ir.: ingenieur; St.: Sint; tel.: telefoon"""
    )
    closing = table(
        """enz.: enzovoort; etc.: et cetera; e.d.: en dergelijke; a.u.b.: alstublieft;
        z.s.m.: zo spoedig mogelijk; jl.: jongstleden; a.s.: aanstaande; v.Chr.: voor Christus;
        n.Chr.: na Christus; p.p.: per persoon"""
    )
    labels = table(
        "nr. N°: nummer; blz.: bladzijde; p. pag.: pagina; art.: artikel; hfst.: hoofdstuk"
    )
    signs = table(
        """+: plus; =: is; ×: keer; ÷: gedeeld door; ±: ongeveer; ≤: hoogstens; ≥: minstens;
        ≈: ongeveer; ≠: is niet; @: apenstaartje; §: paragraaf; %: procent; °: graden; ^2: kwadraat;
        √: wortel"""
    )
    millions = table("mln. mln: miljoen miljoen; mld. mld: miljard miljard")
    fractions = table("2: half halve; 3: derde derde; 4: kwart kwart; 8: achtste achtste")
    to, over, per, cents, is_noun_first = "tot", "op", "per", "cent cent", False

    def own_rules(self) -> list[Rule]:
        clock = r"(2[0-4]|[01]?\d)(?::|u|\.(?=\d\d\s?u(?:ur)?\b))([0-5]\d)(?:\s?u(?:ur)?\b)?"
        return [
            rule(rf"{START}{clock}{END}")(
                lambda match: f"{int(match[1])} uur {int(match[2]) or ''}"
            ),
            rule(rf"{START}(\d{{1,4}})(?:e|de|ste)\b")(lambda m: numbers.ordinal(m[1], "nl")),
        ]

    def agreeing(self, words: str, match: Match) -> str:
        is_a_year = previous(match) in _BEFORE_A_YEAR or re.fullmatch(self.months, previous(match))
        if not re.fullmatch(r"1[1-9]\d\d", match[0]) or after(match) and not is_a_year:
            return words
        rest = match[0][2:].lstrip("0")
        return (
            f"{numbers.cardinal(match[0][:2], 'nl')}honderd{rest and numbers.cardinal(rest, 'nl')}"
        )


class Dutch(Language):
    grammar = DutchGrammar
