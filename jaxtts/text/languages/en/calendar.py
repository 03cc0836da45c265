"""Rules for dates, years and times of day."""

import functools
import re
from calendar import monthrange

from jaxtts.errors import InputError
from jaxtts.text import cldr
from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.en.abbreviations import STOP, STOP_AMONG_NAMES
from jaxtts.text.languages.en.capitals import letters
from jaxtts.text.languages.rule import END, START, Match, Rule, after, any_of, before, rule, table

_MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September"]
_MONTHS += ["October", "November", "December"]
_SHORT_MONTHS = {month[:3]: month for month in _MONTHS if month != "May"} | {"Sept": "September"}
_DAYS = table(
    """Mon: Monday; Tue Tues: Tuesday; Wed: Wednesday; Thu Thur Thurs: Thursday; Fri: Friday;
    Sat: Saturday; Sun: Sunday"""
)
_NAMES = _SHORT_MONTHS | _DAYS | {name: name for name in [*_MONTHS, *_DAYS.values()]}
_ALSO_WORDS = {"Jan", "Mar", "Jun", "Wed", "Sat", "Sun", "Mon"}
_MONTH = any_of(form for name in [*_MONTHS, *_SHORT_MONTHS] for form in (name, name.upper()))
_DAY = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_BEFORE_A_YEAR = {"in", "since", "of", "by", "from", "until", "year", "the", "circa", "early"}
_BEFORE_A_DATE = {"on", "due", "until", "till", "through", "since", "dated", "expires", "starts"}
_NOT_PLURAL = {"was", "is", "as", "has", "his", "its", "this", "does", "onwards", "thus", "vs"}


def numeric_dates(code: str) -> list[Rule]:
    """They follow the region's order, unless only the other gives a date."""
    whole = (
        rf"{START}(?<![/-])(\d\d?|\d{{4}})([-/.])(\d\d?|{_MONTH})\2(\d{{4}}|\d\d?)"
        rf"(?:T(?=\d)|{END}(?![-/]\d))"
    )
    return [
        rule(whole)(functools.partial(_numeric_date, code)),
        rule(rf"{START}(?<!/)(\d\d?)/{_DAY}{END}(?!/)")(functools.partial(_without_year, code)),
    ]


def _month_and_day(first: str, second: str, code: str) -> tuple[str, str]:
    is_day_first = int(first) > 12 or cldr.is_day_first(code) and int(second) <= 12
    return (second, first) if is_day_first else (first, second)


def _date(month: str, day: str, code: str) -> str | None:
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    month, day = _MONTHS[int(month) - 1], numbers.ordinal(day)
    return f"the {day} of {month}" if cldr.is_day_first(code) else f"{month} {day}"


def _numeric_date(code: str, match: Match) -> str | None:
    """2024-01-02 and 01/02/2024."""
    month, mark, day, year = match.groups()
    if len(month) == 4:
        year, month, day = month, day, year
    elif len(year) == 1 or len(year) == 2 and day.isdecimal() and mark == ".":  # 3.11.12
        return None
    elif day.isdecimal():
        month, day = _month_and_day(month, day, code)
    else:
        day, month = month, day
    if not month.isdecimal():
        month = str(_MONTHS.index(_NAMES[month.title()]) + 1)
    date = _date(month, day, code)
    return date and f"{date} {numbers.in_pairs(year)}"


def _without_year(code: str, match: Match) -> str | None:
    """Due 4/15. It takes the word before to tell this from a fraction."""
    lead = before(match).rstrip(".,:")
    if match[0] == "9/11" or after(match) == "of":
        return None
    if lead.lower() not in _BEFORE_A_DATE and lead not in _NAMES:
        return None
    return _date(*_month_and_day(match[1], match[2], code), code)


@rule(rf"\b({_MONTH})(\.?)\s{_DAY}(?:\s?[-–]\s?{_DAY})?{END}(?![:%/])(?:(,?)\s(\d{{4}}){END})?")
def month_and_day(match: Match) -> str | None:
    """Jan. 3, 1999 and May 3-5."""
    month, stop, day, last, comma, year = match.groups("")
    if stop and month.title() in _MONTHS:  # "It was May. 3 of us left."
        return None
    days = numbers.ordinal(day) + (f" to {numbers.ordinal(last)}" if last else "")
    return f"{_NAMES[month.title()]}|{days}{comma}|{numbers.in_pairs(year) if year else ''}"


@rule(rf"{START}(?<![:/])(?:{_DAY}[-–])?{_DAY}\s({_MONTH})\b(?:\.(?=\s\d{{4}}))?")
def day_and_month(match: Match) -> str:
    """3 January."""
    days = " to the ".join(numbers.ordinal(day) for day in match.groups()[:2] if day)
    article = "" if before(match).lower() == "the" else "the"
    return f"{article} {days} of|{_NAMES[match[3].title()]}"


@rule(rf"\b({any_of(_SHORT_MONTHS)})\b{STOP}")
def short_month(match: Match) -> str | None:
    """Feb. 1999. Jan may be a person."""
    return None if match[1] in _ALSO_WORDS and not after(match).isdecimal() else _NAMES[match[1]]


@rule(rf"\b({any_of(_DAYS)})\b{STOP_AMONG_NAMES}(?=(,?\s(?:\d|{_MONTH}\b))?)")
def weekday(match: Match) -> str | None:
    """Tues. The Sun is a day only before a date or a time."""
    dated = match[2] and before(match).lower() != "the"
    return _DAYS[match[1]] if dated or match[1] not in _ALSO_WORDS else None


@rule(rf"\b({any_of(_NAMES)})\.?[-–]({any_of(_NAMES)})\b{STOP}")
def named_range(match: Match) -> str:
    """Mon-Fri."""
    return f"{_NAMES[match[1]]} to {_NAMES[match[2]]}"


@rule(
    rf"{START}(?<!:)(2[0-4]|[01]?\d)(?:(?::|\.(?=\d\d\s?[aApP]\.?[mM]\b))([0-5]\d)(?::([0-5]\d))?)?"
    rf"(?:\s?([aApP])(?:\.\s?[mM]\b{STOP_AMONG_NAMES}|[mM]\b{STOP})|(?=Z\b)|{END}(?!:\d))"
)
def time(match: Match) -> str | None:
    """10:05, 5pm, 9:00 a.m., 17:00."""
    hour, minutes, seconds, am_pm = match.groups("")
    if not minutes and not am_pm:
        return None
    words = numbers.cardinal(str(int(hour)))
    if minutes.strip("0"):
        words += f" {numbers.in_pairs(minutes)}"
    elif not am_pm and after(match) != "o'clock":
        words += " o'clock" if 1 <= int(hour) <= 12 else " hundred"
    if seconds.strip("0"):
        words += f" and {int(seconds)} {'second' if seconds == '01' else 'seconds'}"
    return f"{words}|{letters(am_pm + 'm') if am_pm else ''}"


@rule(
    rf"{START}(\d{{1,4}})\s?(BCE?|AD|CE|B\.C|A\.D)\b(?!\.E){STOP}"
    rf"|\b(AD|A\.D\.)\s(\d{{1,4}}){END}"
)
def era(match: Match) -> str:
    """44 BC and AD 1066."""
    if match[1]:
        return f"{numbers.year(match[1])}|{letters(match[2])}"
    return f"{letters(match[3])}|{numbers.year(match[4])}"


@rule(rf"{START}(1\d\d0|20\d0)'?s\b")
def decade(match: Match) -> str:
    """The 1990s."""
    return numbers.plural(numbers.year(match[1]))


@rule(rf"{START}(1\d\d\d|20\d\d){END}(?!%)|(?<![\w'])'(0\d){END}")
def year(match: Match) -> str | None:
    """1984 and '05, but not "1984 boxes" or 1024."""
    if match[2]:
        return numbers.in_pairs(match[2])
    noun = after(match)
    is_plural = noun.islower() and noun.endswith("s") and noun not in _NOT_PLURAL
    is_count = (is_plural or noun == "people") and not match[1].endswith("00")
    is_amount = is_count or int(match[1]) < 1100
    if is_amount and before(match).lower() not in _BEFORE_A_YEAR:
        return None
    return numbers.year(match[1])


def date_in_order(text: str, order: str) -> str:
    runs = re.findall(r"\d+", text)
    parts = dict(zip(order, runs, strict=False))
    is_whole = len(runs) == len(order) and max(map(len, runs)) <= 4
    month, day = (int(parts.get(name, 1)) if is_whole else 0 for name in "md")
    if not (1 <= month <= 12 and 1 <= day <= monthrange(2000, month)[1]):
        raise InputError(f"{text[:40]!r} is no date of the format {order}. Correct either.")
    words = {"m": _MONTHS[month - 1], "d": numbers.ordinal(str(day))}
    words["y"] = numbers.in_pairs(parts["y"]) if "y" in parts else ""
    return " ".join(words[name] for name in "mdy" if name in parts)
