"""A language's names and formats, from Unicode's CLDR. Babel is imported only when needed."""

import datetime
import functools
import re
from typing import Any

from jaxtts.text.languages.rule import table

_ALIASES = {"cmn": "zh", "hak": "zh"}  # From espeak's codes.
_AMERICAN = {"en", "en-us"}  # The default language needs no look-up.
_WITH_US_ACCENT = {"US", "CA", "PH", "PR", "GU", "AS", "VI", "UM", "MP", "LR"}
_WITH_SPAINS_ACCENT = {"ES", "GQ", "IC", "EA", "PH"}

# Signs that are understood everywhere. A language's own come first.
_CURRENCY_SIGNS = table(
    """$ US$: USD; €: EUR; £: GBP; ¥: JPY; ₹ ₨: INR; ₩: KRW; ₽: RUB; ₺: TRY; ₴: UAH; ₪: ILS; ₦: NGN;
    ₱: PHP; ฿: THB; ₫: VND; ₸: KZT; ₡: CRC; ₵: GHS; ₲: PYG; ₭: LAK; ₮: MNT; ₼: AZN; ₾: GEL; ৳: BDT;
    R$: BRL; A$ AU$: AUD; C$ CA$: CAD; NZ$: NZD; HK$: HKD; S$: SGD; NT$: TWD; MX$: MXN; CN¥: CNY;
    zł: PLN; Kč: CZK"""
)
# Other codes, such as ALL, TOP and CUP, are also words in capitals.
_CURRENCY_CODES = """USD EUR GBP JPY CHF CNY INR KRW BRL MXN CAD AUD NZD HKD SGD SEK NOK DKK PLN CZK
    HUF RUB UAH ZAR NGN KES EGP AED SAR ILS THB VND IDR MYR PHP PKR ARS CLP COP TWD"""
CURRENCIES = {name: name for name in _CURRENCY_CODES.split()} | _CURRENCY_SIGNS
_UNITS = table(
    """%: concentr-percent; ‰: concentr-permille; °: angle-degree; °C: temperature-celsius;
    °F: temperature-fahrenheit; km: length-kilometer; m: length-meter; cm: length-centimeter;
    mm: length-millimeter; μm: length-micrometer; nm: length-nanometer; ha: area-hectare;
    km^2 km2: area-square-kilometer; m^2 m2: area-square-meter; cm^2 cm2: area-square-centimeter;
    m^3 m3: volume-cubic-meter; cm^3 cm3: volume-cubic-centimeter; l L: volume-liter;
    dl dL: volume-deciliter; cl cL: volume-centiliter; ml mL: volume-milliliter; t: mass-tonne;
    kg: mass-kilogram; g: mass-gram; mg: mass-milligram; μg: mass-microgram; h: duration-hour;
    min: duration-minute; s: duration-second; ms: duration-millisecond;
    km/h: speed-kilometer-per-hour; m/s: speed-meter-per-second; mph: speed-mile-per-hour;
    W: power-watt; kW: power-kilowatt; MW: power-megawatt; GW: power-gigawatt;
    kWh: energy-kilowatt-hour; kJ: energy-kilojoule; kcal: energy-kilocalorie; V: electric-volt;
    mA: electric-milliampere; Ω: electric-ohm; Hz: frequency-hertz; kHz: frequency-kilohertz;
    MHz: frequency-megahertz; GHz: frequency-gigahertz; hPa: pressure-hectopascal;
    mbar: pressure-millibar; lx: light-lux; kB KB: digital-kilobyte; MB: digital-megabyte;
    GB: digital-gigabyte; TB: digital-terabyte"""
)


@functools.cache
def locale(code: str) -> Any:
    """Babel's nearest to a code such as `en-gb-scotland`, or None."""
    import babel

    base, *rest = re.split("[-_]", code.lower())
    base = _ALIASES.get(base, base)
    for name in (f"{base}_{rest[0].upper()}" if rest else base, base):
        if re.fullmatch(r"[a-z]{2,3}(_\w{2,3})?", name) and babel.localedata.exists(name):
            return babel.Locale.parse(name)
    return None


def sample_words(code: str) -> list[str]:
    """Some hundreds of the language's own words: its names for places, languages and money."""
    if not (known := locale(code)):
        return []
    names = known.territories, known.languages, known.currencies, known.scripts
    text = " ".join(name for kind in names for name in kind.values())
    return sorted({word for word in text.lower().split() if word.isalpha()})


def has_region(code: str) -> bool:
    """Whether it names another region than the language's usual one."""
    known = "-" in code and locale(code)
    return bool(known and known.territory and known.territory != _usual_region(known.language))


def nearest_accent(code: str) -> str | None:
    """For a region that espeak-ng lacks."""
    if not has_region(code):
        return None
    language, region = locale(code).language, locale(code).territory
    if language == "en":
        return "en-us" if region in _WITH_US_ACCENT else "en-gb"
    return "es-419" if language == "es" and region not in _WITH_SPAINS_ACCENT else None


def _usual_region(language: str) -> str:
    from babel.core import get_global

    if language == "pt":  # CLDR takes it for Brazil's, and espeak-ng for Portugal's.
        return "PT"
    return get_global("likely_subtags").get(language, "").rpartition("_")[2]


@functools.cache
def is_day_first(code: str) -> bool:
    if code.lower() in _AMERICAN or not locale(code):
        return False
    pattern = locale(code).date_formats["medium"].pattern
    return pattern.find("d") < pattern.find("M")


def has_decimal_comma(code: str) -> bool:
    from babel.numbers import get_decimal_symbol

    return not locale(code) or get_decimal_symbol(locale(code)) != "."


def long_date(date: datetime.date, code: str) -> str:
    """With the month's name, and with digits for the rest."""
    from babel.dates import format_date

    return format_date(date, "long", locale(code))


def months(code: str, width: str = "wide") -> list[str]:
    return [name for _, name in sorted(locale(code).months["format"][width].items())]


def word_for_and(code: str) -> str:
    return locale(code).list_patterns["standard"]["2"].format("", "").strip(" ,、،")


@functools.cache
def units(code: str) -> dict[str, str]:
    """The units that the language has names for, by their symbols, its own included."""
    known = {}
    for symbol, unit in _UNITS.items():
        short, long = (_unit_text(unit, 5, code, length) for length in ("short", "long"))
        if long and long != symbol:
            known[symbol] = unit
            if (own := short.replace("5", "").strip()) != long and not re.search(r"\s", own):
                known.setdefault(own.replace("²", "^2").replace("³", "^3").rstrip("."), unit)
    return {symbol: unit for symbol, unit in known.items() if symbol}


def with_unit(unit: str, count: float, code: str) -> str:
    """The unit's name in the right form for this count, with {} where the number goes."""
    return re.sub(r"\d[\d.,]*", "{}", _unit_text(unit, count, code, "long"), count=1)


def _unit_text(unit: str, count: float, code: str, length: Any) -> str:
    if (unit, locale(code).language) == ("concentr-percent", "zh"):  # CLDR has only the sign.
        return f"百分之{count}"
    from babel.units import UnknownUnitError, format_unit

    try:
        return format_unit(count, unit, length, "0.#", locale(code))
    except UnknownUnitError:
        return ""


@functools.cache
def currencies(code: str) -> dict[str, str]:
    """ISO's code for each sign. In Mexico, $ is a peso."""
    from babel.numbers import get_currency_symbol

    own = own_currency(code)
    return CURRENCIES | ({get_currency_symbol(own, locale(code)).rstrip("."): own} if own else {})


@functools.cache
def own_currency(code: str) -> str | None:
    from babel.numbers import get_territory_currencies

    region = locale(code).territory or _usual_region(locale(code).language)
    return next(iter(get_territory_currencies(region)), None)


def currency_name(currency: str, count: float, code: str) -> str:
    from babel.numbers import get_currency_name

    return get_currency_name(currency, count, locale(code))
