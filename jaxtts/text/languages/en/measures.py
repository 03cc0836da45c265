"""Rules for percentages, units and durations."""

import re

from jaxtts.text.languages.en import numbers
from jaxtts.text.languages.en.abbreviations import STOP
from jaxtts.text.languages.en.numbers import NUMBER
from jaxtts.text.languages.rule import START, Match, after, any_of, before, rule, table

SCALES = table("k K: thousand; m M mn: million; b B bn: billion; T tn: trillion")
CURRENCIES = table("$ US$ USD: dollar; £ GBP: pound; € EUR: euro; ¥ JPY: yen; ₹ INR Rs Rs.: rupee")
CURRENCIES |= table("A$ AU$ AUD: Australian dollar; C$ CA$ CAD: Canadian dollar")

_PREFIXES = table(
    """p: pico; n: nano; μ: micro; m: milli; c: centi; d: deci; h: hecto; k: kilo; M: mega; G: giga;
    T: tera"""
)
# Each with the prefixes that people write. Other pairs are words or names, such as "pm" and "TV".
_PREFIXED = table(
    """m: meter nμmcdk; g: gram nμmk; l L: liter μmcdh; s: second pnμm; Hz: hertz mkMGT;
    W: watt μmkMGT; Wh: watt-hour mkMGT; V: volt μmk; A: amp nμmk; Ah: amp-hour m; Ω: ohm mkM;
    J: joule mkMG; N: newton mk; Pa: pascal hkMG; bar: bar m; F: farad pnμ; mol: mole nμm;
    Sv: sievert μm; eV: electronvolt kMG; bps: bit-per-second kMG; bit: bit kMG; b: bit MGT;
    B: byte kMGT; VA: volt-amp kM"""
)
_UNITS = table(
    """%: percent; ‰: per mille; ¢: cent; °: degree; °C: degree Celsius; °F: degree Fahrenheit;
    kms: kilometer; m: meter; mi: mile; nmi: nautical mile; yd yds: yard; ft: foot; in: inch;
    ha: hectare; px: pixel; dpi DPI: dot per inch; ppi: pixel per inch; MP: megapixel;
    kgs: kilogram; g: gram; mcg ug: microgram; lb lbs: pound; oz: ounce;
    l L: liter; cc: cubic centimeter; gal: gallon; qt: quart; mol: mole; IU: international unit;
    tsp: teaspoon; tbsp Tbsp: tablespoon; cal: calorie; kcal: kilocalorie;
    s sec secs: second; min mins: minute; h hr hrs: hour; wk wks: week; mo mos: month; yr yrs: year;
    mph MPH: mile per hour; kph kmh: kilometer per hour; mpg: mile per gallon; kn kt kts: knot;
    rpm RPM: revolution per minute; bpm BPM: beat per minute; wpm: word per minute;
    fps FPS: frame per second; psi PSI: pound per square inch; atm: atmosphere;
    mmHg: millimeter of mercury; inHg: inch of mercury; Pa: pascal;
    ppm: part per million; ppb: part per billion; dB: decibel; dBm: decibel milliwatt;
    dBA: A-weighted decibel; Hz: hertz; hp: horsepower; lx: lux; lm: lumen; cd: candela;
    V: volt; Ah: amp hour; Ω: ohm; W: watt; Wh: watt hour; J: joule; Nm: newton meter;
    eV: electronvolt; Bq: becquerel; Sv: sievert; rad: radian; ly: light year; °K: kelvin;
    KB: kilobyte; PB: petabyte; KiB: kibibyte; MiB: mebibyte; GiB: gibibyte; TiB: tebibyte;
    Kbps: kilobit per second"""
)
_UNITS |= {
    prefix + symbol: _PREFIXES[prefix] + entry.split()[0].replace("-", " ")
    for symbol, entry in _PREFIXED.items()
    for prefix in entry.split()[1]
}
_UNITS |= CURRENCIES | {"fl oz": "fluid ounce", "fl. oz": "fluid ounce"}
# These are units only after a space. 12A is a seat, and 4K a screen.
_SPACED_UNITS = table("A: amp; K: kelvin; N: newton; t: tonne")
_UNITS |= _SPACED_UNITS
_TIME_UNITS = table(
    """y yr yrs: year; mo: month; w wk wks: week; d: day; h hr hrs: hour; m min mins: minute;
    s sec secs: second; ms: millisecond"""
)
_TIME_PART = rf"(\d{{1,4}}(?:\.\d{{1,3}})?)\s?({any_of(_TIME_UNITS)})(?![A-Za-z])"
_BEFORE_SECONDS = (
    "for|after|every|within|wait|waited|takes?|took|lasts?|lasted|just|another|timeout"
)
_UNITS |= {"° C": _UNITS["°C"], "° F": _UNITS["°F"]}
_AFTER_AMPS = "", "at", "and", "or", "of", "to", "for", "from", "fuse", "max", "when"
_SHAPES = table("sq ^2 2: square; cu ^3 3: cubic")
_PLURALS = table("foot: feet; inch: inches; penny: pence")
_PERIODS = "second|minute|hour|day|night|week|month|year|person|gallon|share"


def inflect(name: str, is_singular: bool) -> str:
    """Makes a unit's name plural, at the last word before any "per"."""
    if is_singular or name.endswith(("percent", "mille", "hertz", "horsepower", "yen", "lux")):
        return name
    noun = r"\w+(?= per | of | Celsius| Fahrenheit|$)"
    return re.sub(noun, lambda word: _PLURALS.get(word[0], f"{word[0]}s"), name, count=1)


def is_attributive(match: Match) -> bool:
    """As in "a five dollar bill"."""
    return before(match).lower() in ("a", "an") and bool(after(match))


@rule(
    rf"{START}{_TIME_PART}(?:\s?{_TIME_PART}){{1,5}}(?![\w/^])|{START}(\d{{1,3}})([dhw])(\d\d)?\b"
)
def duration(match: Match) -> str | None:
    """5m 30s, 1h30 and 2d 6h. Alone, 5m is a length and 30s a decade."""
    parts = [(count, _TIME_UNITS[unit]) for count, unit in re.findall(_TIME_PART, match[0])]
    if match[7]:
        parts += [(match[7], "minute")]
    order = [list(_TIME_UNITS.values()).index(unit) for _, unit in parts]
    is_other = match[6] and (match[7] and match[6] != "h" or match[0] in ("2d", "3d"))
    if is_other or order != sorted(set(order)) or len(parts) == 1 and match[6] != "d":
        return None
    counts = ((re.sub(r"^0+(?=\d)", "", count), unit) for count, unit in parts)
    return "|".join(f"{numbers.amount(n)} {inflect(unit, n == '1')}" for n, unit in counts)


@rule(rf"{START}({NUMBER})(k|bn|(?<=[\d.]\d)[MB])\b(?<!\d\dB)")
def scale(match: Match) -> str:
    """10k and 9.1M, but not 4K or seat 12B."""
    return f"{numbers.amount(match[1])} {SCALES[match[2]]}"


@rule(rf"{START}([1-9])(?:'|\s?ft\.?)\s?(1[01]|\d)(?:\"|”|''|\s?in\b{STOP}|(?![\w']))")
def height(match: Match) -> str:
    """5'11" and 5 ft 4 in."""
    if "in" in match[0]:
        feet, inches = inflect("foot", match[1] == "1"), inflect("inch", match[2] == "1")
        return f"{match[1]}|{feet}|{match[2]}|{inches}"
    return f"{match[1]}|foot|{match[2]}"


@rule(rf'{START}({NUMBER})"')
def inches(match: Match) -> str | None:
    """55" wide, where no quotation is open."""
    earlier = match.string[max(match.start() - 1000, 0) : match.start()]
    if re.search(r'(?<![^\s(\[])"[^"]*$', earlier):
        return None
    return f"{match[1]} {inflect('inch', match[1] == '1' or is_attributive(match))}"


@rule(
    rf"{START}(\d\d?/\d\d?|{NUMBER}|(?:half|thirds?|quarters?|eighths?|[mb]illion)(?=\s))([\s-]?)"
    rf"(?:(sq|cu)\.?\s?)?({any_of(_UNITS)})(\^[23]|(?<=m)[23])?(?:(?<!\w)|(?![\w'&]|\.\w|-\d))"
    rf"((?<=[a-z]){STOP})?"
)
def unit(match: Match) -> str | None:
    """5 km, 15%, 20°C, 6 sq. ft., 1/2 tsp, a 5-kg bag."""
    count, gap, shape, short, exponent, stop = match.groups("")
    short = " ".join(short.split())
    is_decade = (
        not gap and "." not in count and not re.fullmatch(_BEFORE_SECONDS, before(match).lower())
    )
    if short == "s" and is_decade:  # The 80s.
        return None
    is_name = after(match)[:1].isupper() or match.string.startswith("-", match.end())
    if short in _SPACED_UNITS and (
        not gap.isspace() or is_name or short == "A" and after(match) not in _AFTER_AMPS
    ):
        return None
    if short == "in" and gap and not (stop or shape):  # "5 in 10".
        return None
    if count.isalpha() and len(short) == 1:
        return None
    name = f"{_SHAPES.get(shape or exponent, '')} {_UNITS[short]}"
    if "/" in count:
        article = "an" if name.strip().startswith(("inch", "ounce", "hour")) else "a"
        return f"{count}|{'' if count == '1/2' else 'of'} {article} {name}"
    is_singular = count == "1" or gap == "-" or is_attributive(match)
    return f"{count if count.isalpha() else numbers.amount(count)}|{inflect(name, is_singular)}"


@rule(rf"(?<=\w\s)/({any_of(_UNITS)}|{_PERIODS})(\^[23]|(?<=m)[23])?\b")
def rate(match: Match) -> str:
    """The end of 50 km/h or $5/month, once the start has been read."""
    name, shape = _UNITS.get(match[1], match[1]), _SHAPES.get(match[2], "")
    return f"per {name} squared" if shape and name == "second" else f"per {shape} {name}"
