"""German. An ordinal takes its ending from the words before it."""

import datetime
import re

from jaxtts.text import cldr, numbers
from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import END, START, Match, Rule, after, before, rule, table
from jaxtts.text.languages.western import SMALL_ROMAN, Grammar, previous

_DATIVE = r"ab|an|auf|aus|bei|bis|hinter|in|mit|nach|neben|seit|unter|von|vor|während|wegen|zu|über"
_OWNER = "(?:[mdsk]?ein|ihr|unser|euer|eur)"
_BEFORE_EN = re.compile(
    rf"am|im|vom|zum|zur|beim|de[mns]|(?:{_OWNER}|jede?|diese?)e[mnrs]|ab|bis|seit"
)
_BEFORE_E = re.compile(rf"der|die|das|ins|ans|aufs|fürs|(?:{_OWNER}|jed|dies)e|(?:jed|dies)e[rs]")
_FEMININE = re.compile(r".*(e|ung|heit|keit|schaft|ion|tät|ie|ik|uhr|zeit|liga|frau|nacht|person)")
_NEUTER = re.compile(
    r".*(mal|jahr|kind|buch|spiel|kapitel|album|tor|haus|hundert|stockwerk|geschoss|chen|ment|ende"
    r"|semester|quartal|auto|gramm|prozent|pfund|watt|volt|viertel|drittel|achtel)"
)
_BEFORE_A_YEAR = re.compile(
    "jahre?s?|seit|bis|ab|um|anno|sommer|winter|herbst|frühjahr|ende|anfang"
)
_COUNTED = {
    "Platz",
    "Stock",
    "Etage",
    "Klasse",
    "Auflage",
    "Kapitel",
    "Jahrhundert",
    "Liga",
    "Preis",
}
_NUMBERED = {
    "nummer",
    "seite",
    "absatz",
    "artikel",
    "kapitel",
    "gleis",
    "platz",
    "paragraf",
    "band",
}


class GermanGrammar(Grammar):
    leading = table(
        """z.B.: zum Beispiel; d.h.: das heißt; u.a.: unter anderem; z.T.: zum Teil; ca.: circa;
        bzw.: beziehungsweise; vgl.: vergleiche; ggf. ggfs.: gegebenenfalls; evtl.: eventuell;
        inkl.: inklusive; exkl.: exklusive; zzgl.: zuzüglich; bzgl.: bezüglich; max.: maximal;
        mind.: mindestens; sog.: sogenannte; v.a.: vor allem; i.d.R.: in der Regel;
        bspw.: beispielsweise; z.Z. z.Zt.: zurzeit; u.U.: unter Umständen; geb.: geboren;
        Dr.: Doktor; Prof.: Professor; Hr.: Herr; Hrn.: Herrn; St.: Sankt; Tel.: Telefon;
        ehem.: ehemalig; insb.: insbesondere"""
    )
    closing = table(
        """usw.: und so weiter; etc.: et cetera; u.v.m.: und vieles mehr; o.ä. o.Ä.: oder Ähnliches;
        v.Chr.: vor Christus; n.Chr.: nach Christus; Jh. Jhd.: Jahrhundert; Str.: Straße;
        MwSt.: Mehrwertsteuer; Hbf. Hbf: Hauptbahnhof; Stk.: Stück; s.o.: siehe oben;
        s.u.: siehe unten"""
    )
    labels = table(
        """Nr. N°: Nummer; S.: Seite; Abs.: Absatz; Art.: Artikel; Abb.: Abbildung; Bd.: Band;
        Kap.: Kapitel"""
    )
    signs = table(
        """+: plus; =: gleich; ×: mal; ÷: durch; ±: plus minus; ≤: höchstens; ≥: mindestens;
        ≠: ungleich; ≈: ungefähr; @: at; §: Paragraf; §§: Paragrafen; %: Prozent; °: Grad;
        ^2: hoch zwei; √: Wurzel"""
    )
    millions = table(
        "Mio. Mio Mill.: Million Millionen; Mrd. Mrd: Milliarde Milliarden; Tsd.: tausend tausend"
    )
    fractions = table("2: halb halbe; 3: Drittel Drittel; 4: Viertel Viertel; 8: Achtel Achtel")
    to, over, per, cents, is_noun_first = "bis", "durch", "pro", "Cent Cent", False

    def own_rules(self) -> list[Rule]:
        return [
            rule(r"\b(\w{3,30})str\.(?=\s\d)")(lambda match: f"{match[1]}straße"),
            rule(rf"{START}([0-3]?\d)\.([01]?\d)\.(?!\d)")(self._day_and_month),
            rule(
                rf"{START}(2[0-4]|[01]?\d)(?:(?::|\.(?=\d\d\s?Uhr))([0-5]\d)(?:\s?(?:Uhr|h)\b)?|\s?Uhr\b){END}"
            )(_time),
            rule(rf"{START}(\d{{1,3}})\.(?=\s[\"„]?\w|[-–/]\d)")(self._ordinal),
            rule(rf"(?<=[a-zß]\s)({SMALL_ROMAN})\.")(_ruler),
        ]

    def date(self, date: datetime.date) -> str:
        return cldr.long_date(date, self.code)

    def agreeing(self, words: str, match: Match) -> str:
        noun, last = after(match), previous(match)
        is_a_year = _BEFORE_A_YEAR.fullmatch(last) or re.fullmatch(self.months, last)
        if re.fullmatch(r"1[1-9]\d\d", match[0]) and (is_a_year or not noun.istitle()):
            return numbers.year(match[0], "de")
        if words != "eins" or not (noun.istitle() or noun == "halb") or last in _NUMBERED:
            return words
        is_feminine, is_dative = _is_feminine(noun), re.fullmatch(_DATIVE, last)
        return (
            ("eine" if is_feminine else "ein")
            if not is_dative
            else "einer"
            if is_feminine
            else "einem"
        )

    def _day_and_month(self, match: Match) -> str | None:
        """Am 3.5."""
        if not (
            1 <= int(match[1]) <= 31
            and 1 <= int(match[2]) <= 12
            and _BEFORE_EN.fullmatch(previous(match))
        ):
            return None
        month = cldr.months("de")[int(match[2]) - 1]
        return f"{match[1]}. {month}{'' if after(match).islower() else '.'}"

    def _ordinal(self, match: Match) -> str | None:
        """Am 3. Mai, in der 2. Klasse, sein 1. Buch. But "Er ist 3. Dann geht er." has none."""
        earlier = match.string[max(match.start() - 60, 0) : match.start()].lower()
        *_, preposition, last = [
            "",
            "",
            *re.sub(r"\d+\.\s?(und|oder|bis|[-–/])\s?$", "", earlier).split(),
        ]
        noun, is_before_month = after(match), re.fullmatch(self.months, after(match))
        if last == "der" and (re.fullmatch(_DATIVE, preposition) or _is_feminine(noun)):
            ending = "n"
        elif _BEFORE_E.fullmatch(last):
            ending = ""
        elif _BEFORE_EN.fullmatch(last) and (is_before_month or last not in ("ab", "bis", "seit")):
            ending = "n"
        elif is_before_month or re.fullmatch(_OWNER, last) or noun in _COUNTED:
            ending = "s" if _NEUTER.fullmatch(noun.lower()) else "" if _is_feminine(noun) else "r"
        else:
            return None
        return numbers.ordinal(match[1], "de") + ending


def _is_feminine(noun: str) -> bool:
    return bool(_FEMININE.fullmatch(noun.lower())) and not _NEUTER.fullmatch(noun.lower())


def _time(match: Match) -> str:
    """14:30, and 1 Uhr."""
    hour, minutes = int(match[1]), int(match[2] or 0)
    rest = numbers.cardinal(str(minutes), "de") if minutes else ""
    return f"{'ein' if hour == 1 else hour} Uhr {rest}"


def _ruler(match: Match) -> str | None:
    """Ludwig XIV."""
    if not before(match).istitle() or len(match[1]) == 1 and after(match).istitle():
        return None
    article = "die" if re.search("(a|th|e)$", before(match)) else "der"
    ordinal = numbers.ordinal(numbers.from_roman(match[1]), "de")
    return f"{article} {ordinal}{'' if after(match) else '.'}"


class German(Language):
    grammar = GermanGrammar
