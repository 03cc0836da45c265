"""Rules for dates, years and times of day."""

import re
from calendar import monthrange

from jaxtts.errors import InputError
from jaxtts.text import numbers
from jaxtts.text.languages.rule import (
    END,
    START,
    STOP,
    STOP_AMONG_NAMES,
    Match,
    after,
    any_of,
    before,
    letters,
    rule,
    table,
)

_YEAR_ROUND = (
    "January February March April May June July August September October November December"
)
MONTHS = _YEAR_ROUND.split()
_SHORT_MONTHS = {month[:3]: month for month in MONTHS if month != "May"} | {"Sept": "September"}
_DAYS = table(
    """Mon: Monday; Tue Tues: Tuesday; Wed: Wednesday; Thu Thur Thurs: Thursday; Fri: Friday;
    Sat: Saturday; Sun: Sunday"""
)
_NAMES = _SHORT_MONTHS | _DAYS | {name: name for name in [*MONTHS, *_DAYS.values()]}
_ALSO_WORDS = {"Jan", "Mar", "Jun", "Wed", "Sat", "Sun", "Mon"}
_MONTH = any_of(form for name in [*MONTHS, *_SHORT_MONTHS] for form in (name, name.upper()))
_DAY = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_BEFORE_A_YEAR = {"in", "since", "of", "by", "from", "until", "year", "the", "circa", "early"}
_BEFORE_A_DATE = {"on", "due", "until", "till", "through", "since", "dated", "expires", "starts"}
_NOT_PLURAL = {"was", "is", "as", "has", "his", "its", "this", "does", "onwards", "thus", "vs"}


@rule(
    rf"{START}(?<![/-])(\d\d?|\d{{4}})([-/.])(\d\d?|{_MONTH})\2(\d{{4}}|\d\d?)"
    rf"(?:T(?=\d)|{END}(?![-/]\d))"
)
def numeric_date(found: Match) -> str | None:
    """2024-01-02 and 01/02/2024 are both January 2. The day is first only where it has to be."""
    month, mark, day, year = found.groups()
    if len(month) == 4:
        year, month, day = month, day, year
    elif len(year) == 1 or len(year) == 2 and day.isdecimal() and mark == ".":  # 3.11.12
        return None
    elif not day.isdecimal() or int(month) > 12:
        day, month = month, day
    if not month.isdecimal():
        month = str(MONTHS.index(_NAMES[month.title()]) + 1)
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    return f"{MONTHS[int(month) - 1]} {numbers.ordinal(day)} {numbers.in_pairs(year)}"


@rule(rf"{START}(?<!/)(1[0-2]|0?[1-9])/{_DAY}{END}(?!/)")
def date_without_year(found: Match) -> str | None:
    """Due 4/15. It takes the word before to tell this from a fraction."""
    lead = before(found).rstrip(".,:")
    if found[0] == "9/11" or after(found) == "of":
        return None
    if lead.lower() not in _BEFORE_A_DATE and lead not in _NAMES:
        return None
    return f"{MONTHS[int(found[1]) - 1]} {numbers.ordinal(found[2])}"


@rule(rf"\b({_MONTH})(\.?)\s{_DAY}(?:\s?[-–]\s?{_DAY})?{END}(?![:%/])(?:(,?)\s(\d{{4}}){END})?")
def month_and_day(found: Match) -> str | None:
    """Jan. 3, 1999 and May 3-5."""
    month, stop, day, last, comma, year = found.groups("")
    if stop and month.title() in MONTHS:  # "It was May. 3 of us left."
        return None
    days = numbers.ordinal(day) + (f" to {numbers.ordinal(last)}" if last else "")
    return f"{_NAMES[month.title()]}|{days}{comma}|{year and numbers.in_pairs(year)}"


@rule(rf"{START}(?<![:/])(?:{_DAY}[-–])?{_DAY}\s({_MONTH})\b(?:\.(?=\s\d{{4}}))?")
def day_and_month(found: Match) -> str:
    """3 January."""
    days = " to the ".join(numbers.ordinal(day) for day in found.groups()[:2] if day)
    return f"{'the' * (before(found).lower() != 'the')} {days} of|{_NAMES[found[3].title()]}"


@rule(rf"\b({any_of(_SHORT_MONTHS)})\b{STOP}")
def short_month(found: Match) -> str | None:
    """Feb. 1999. Jan may be a person."""
    return None if found[1] in _ALSO_WORDS and not after(found).isdecimal() else _NAMES[found[1]]


@rule(rf"\b({any_of(_DAYS)})\b{STOP_AMONG_NAMES}(?=(,?\s(?:\d|{_MONTH}\b))?)")
def weekday(found: Match) -> str | None:
    """Tues. The Sun is a day only before a date or a time."""
    dated = found[2] and before(found).lower() != "the"
    return _DAYS[found[1]] if dated or found[1] not in _ALSO_WORDS else None


@rule(rf"\b({any_of(_NAMES)})\.?[-–]({any_of(_NAMES)})\b{STOP}")
def named_range(found: Match) -> str:
    """Mon-Fri."""
    return f"{_NAMES[found[1]]} to {_NAMES[found[2]]}"


@rule(
    rf"{START}(?<!:)(2[0-4]|[01]?\d)(?:(?::|\.(?=\d\d\s?[aApP]\.?[mM]\b))([0-5]\d)(?::([0-5]\d))?)?"
    rf"(?:\s?([aApP])(?:\.\s?[mM]\b{STOP_AMONG_NAMES}|[mM]\b{STOP})|(?=Z\b)|{END}(?!:\d))"
)
def time(found: Match) -> str | None:
    """10:05, 5pm, 9:00 a.m., 17:00."""
    hour, minutes, seconds, half = found.groups("")
    if not minutes and not half:
        return None
    words = numbers.cardinal(str(int(hour)))
    if minutes.strip("0"):
        words += f" {numbers.in_pairs(minutes)}"
    elif not half and after(found) != "o'clock":
        words += " o'clock" if 1 <= int(hour) <= 12 else " hundred"
    if seconds.strip("0"):
        words += f" and {int(seconds)} second{'s' * (seconds != '01')}"
    return f"{words}|{half and letters(f'{half}m')}"


@rule(
    rf"{START}(\d{{1,4}})\s?(BCE?|AD|CE|B\.C|A\.D)\b(?!\.E){STOP}"
    rf"|\b(AD|A\.D\.)\s(\d{{1,4}}){END}"
)
def era(found: Match) -> str:
    """44 BC and AD 1066."""
    if found[1]:
        return f"{numbers.year(found[1])}|{letters(found[2])}"
    return f"{letters(found[3])}|{numbers.year(found[4])}"


@rule(rf"{START}(1\d\d0|20\d0)'?s\b")
def decade(found: Match) -> str:
    """The 1990s."""
    return numbers.plural(numbers.year(found[1]))


@rule(rf"{START}(1\d\d\d|20\d\d){END}(?!%)|(?<![\w'])'(0\d){END}")
def year(found: Match) -> str | None:
    """1984 and '05, but not "1984 boxes" or 1024."""
    if found[2]:
        return numbers.in_pairs(found[2])
    noun = after(found)
    counts = noun == "people" or noun.islower() and noun.endswith("s") and noun not in _NOT_PLURAL
    doubtful = counts and not found[1].endswith("00") or int(found[1]) < 1100
    if doubtful and before(found).lower() not in _BEFORE_A_YEAR:
        return None
    return numbers.year(found[1])


def date_in_order(text: str, order: str) -> str:
    runs = re.findall(r"\d+", text)
    parts = dict(zip(order, runs, strict=False))
    is_whole = len(runs) == len(order) and max(map(len, runs)) <= 4
    month, day = (int(parts.get(name, 1)) if is_whole else 0 for name in "md")
    if not (1 <= month <= 12 and 1 <= day <= monthrange(2000, month)[1]):
        raise InputError(f"{text[:40]!r} is no date of the format {order}. Correct either.")
    said = (
        MONTHS[month - 1] * ("m" in parts),
        numbers.ordinal(str(day)) * ("d" in parts),
        numbers.in_pairs(parts["y"]) if "y" in parts else "",
    )
    return " ".join(filter(None, said))
