"""Rules for money, percentages and units."""

import re

from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.en.abbreviations import STOP
from jaxtts.text.languages.en.numbers import NUMBER
from jaxtts.text.languages.rule import START, Match, after, any_of, before, rule, table

_CURRENCIES = table("$ US$ USD: dollar; £ GBP: pound; € EUR: euro; ¥ JPY: yen; ₹ INR: rupee")
_CURRENCIES |= table("A$ AU$ AUD: Australian dollar; C$ CA$ CAD: Canadian dollar")
_SMALL_CHANGE = {"dollar": "cent", "euro": "cent", "pound": "penny"}
_SCALES = table("k K: thousand; m M mn: million; b B bn: billion; T tn: trillion")
_SCALE_WORDS = f"(?i:{any_of(set(_SCALES.values()))})"
_UNITS = table(
    """%: percent; ‰: per mille; ¢: cent; °: degree; °C: degree Celsius; °F: degree Fahrenheit;
    km kms: kilometer; m: meter; cm: centimeter; mm: millimeter; μm: micrometer; nm: nanometer;
    mi: mile; yd yds: yard; ft: foot; in: inch; ha: hectare; px: pixel;
    kg kgs: kilogram; g: gram; mg: milligram; μg mcg: microgram; lb lbs: pound; oz: ounce;
    l L: liter; ml mL: milliliter; dl dL: deciliter; gal: gallon; qt: quart;
    tsp: teaspoon; tbsp Tbsp: tablespoon; cal: calorie; kcal: kilocalorie;
    ns: nanosecond; μs: microsecond; ms: millisecond; s sec secs: second; min mins: minute;
    h hr hrs: hour; wk wks: week; mo mos: month; yr yrs: year;
    mph MPH: mile per hour; kph kmh: kilometer per hour; mpg: mile per gallon;
    rpm RPM: revolution per minute; bpm: beat per minute; fps: frame per second;
    psi: pound per square inch; ppm: part per million; kPa: kilopascal; dB: decibel;
    Hz: hertz; kHz: kilohertz; MHz: megahertz; GHz: gigahertz; kJ: kilojoule; hp: horsepower;
    V: volt; kV: kilovolt; mA: milliamp; mAh: milliamp hour; Ω: ohm;
    W: watt; kW: kilowatt; MW: megawatt; GW: gigawatt; kWh: kilowatt hour;
    kB KB: kilobyte; MB: megabyte; GB: gigabyte; TB: terabyte;
    KiB: kibibyte; MiB: mebibyte; GiB: gibibyte;
    kbps: kilobit per second; Mbps: megabit per second; Gbps: gigabit per second"""
)
_UNITS |= _CURRENCIES | {"fl oz": "fluid ounce", "fl. oz": "fluid ounce"}
_UNITS |= {"° C": _UNITS["°C"], "° F": _UNITS["°F"]}
_SHAPES = table("sq ^2 2: square; cu ^3 3: cubic")
_PLURALS = table("foot: feet; inch: inches; penny: pence")
_PERIODS = "second|minute|hour|day|night|week|month|year|person|gallon|share"


def _inflect(name: str, is_singular: bool) -> str:
    """Makes a unit's name plural, at the last word before any "per"."""
    if is_singular or name.endswith(("percent", "mille", "hertz", "horsepower", "yen")):
        return name
    noun = r"\w+(?= per | Celsius| Fahrenheit|$)"
    return re.sub(noun, lambda word: _PLURALS.get(word[0], f"{word[0]}s"), name, count=1)


def _is_attributive(match: Match) -> bool:
    """As in "a five dollar bill"."""
    return before(match).lower() in ("a", "an") and bool(after(match))


@rule(
    rf"(?<![A-Za-z])({any_of(_CURRENCIES)})(?<!\d.)\s?({NUMBER})(?:[-–]\1?({NUMBER})(?![%/]\d))?"
    rf"(?:[\s-]?({_SCALE_WORDS}|bn)\b|({any_of(_SCALES)})\b)?"
)
def money(match: Match) -> str:
    """$1,234.50, £5m, $2.5 million, $5-10."""
    name, low, high = _CURRENCIES[match[1]], match[2], match[3]
    scale = match[4] or match[5] or ""
    whole, _, decimals = low.partition(".")
    if scale or high or len(decimals) > 2 or decimals and name not in _SMALL_CHANGE:
        amounts = " to ".join(numbers.amount(amount) for amount in (low, high) if amount)
        return f"{amounts}|{_SCALES.get(scale, scale)} {_inflect(name, _is_attributive(match))}"
    parts = [
        (whole.lstrip("0"), name),
        (decimals.ljust(2, "0").lstrip("0"), _SMALL_CHANGE.get(name, "")),
    ]
    return " ".join(
        f"{numbers.amount(count)} {_inflect(unit, count == '1' or _is_attributive(match))}"
        for count, unit in [part for part in parts if part[0]] or [("0", name)]
    )


@rule(rf"{START}({NUMBER})(k|bn|(?<=[\d.]\d)[MB])\b(?<!\d\dB)")
def scale(match: Match) -> str:
    """10k and 9.1M, but not 4K or seat 12B."""
    return f"{numbers.amount(match[1])} {_SCALES[match[2]]}"


@rule(rf"{START}([1-9])(?:'|\s?ft\.?)\s?(1[01]|\d)(?:\"|”|''|\s?in\b{STOP}|(?![\w']))")
def height(match: Match) -> str:
    """5'11" and 5 ft 4 in."""
    if "in" in match[0]:
        feet, inches = _inflect("foot", match[1] == "1"), _inflect("inch", match[2] == "1")
        return f"{match[1]}|{feet}|{match[2]}|{inches}"
    return f"{match[1]}|foot|{match[2]}"


@rule(rf'{START}({NUMBER})"')
def inches(match: Match) -> str | None:
    """55" wide, where no quotation is open."""
    earlier = match.string[max(match.start() - 1000, 0) : match.start()]
    if re.search(r'(?<![^\s(\[])"[^"]*$', earlier):
        return None
    return f"{match[1]} {_inflect('inch', match[1] == '1' or _is_attributive(match))}"


@rule(
    rf"{START}(\d\d?/\d\d?|{NUMBER}|(?:half|thirds?|quarters?|eighths?|[mb]illion)(?=\s))([\s-]?)"
    rf"(?:(sq|cu)\.?\s?)?({any_of(_UNITS)})(\^[23]|(?<=m)[23])?(?:(?<!\w)|(?![\w'&]|\.\w|-\d))"
    rf"((?<=[a-z]){STOP})?"
)
def unit(match: Match) -> str | None:
    """5 km, 15%, 20°C, 6 sq. ft., 1/2 tsp, a 5-kg bag."""
    count, gap, shape, short, exponent, stop = match.groups("")
    short = " ".join(short.split())
    if short == "s" and not gap and "." not in count:  # The 80s.
        return None
    if short == "in" and gap and not (stop or shape):  # "5 in 10".
        return None
    if count.isalpha() and len(short) == 1:
        return None
    name = f"{_SHAPES.get(shape or exponent, '')} {_UNITS[short]}"
    if "/" in count:
        article = "an" if name.strip().startswith(("inch", "ounce", "hour")) else "a"
        return f"{count}|{'' if count == '1/2' else 'of'} {article} {name}"
    is_singular = count == "1" or gap == "-" or _is_attributive(match)
    return f"{count if count.isalpha() else numbers.amount(count)}|{_inflect(name, is_singular)}"


@rule(rf"(?<=\w\s)/({any_of(_UNITS)}|{_PERIODS})(\^2)?\b")
def rate(match: Match) -> str:
    """The end of 50 km/h or $5/month, once the start has been read."""
    return f"per {_UNITS.get(match[1], match[1])} {'squared' if match[2] else ''}"
