"""English as an American reads it aloud: one small rule for each kind of thing that is written."""

from jaxtts.text.rules import abbreviations, addresses, amounts, calendar, measures, roman, signs

# The particular comes before the general: "555-1234" is not a range, nor "$1999" a year.
ENGLISH = (
    *(addresses.web_or_mail, addresses.telephone, addresses.emergency, addresses.code),
    *(
        calendar.numeric_date,
        calendar.date_without_year,
        calendar.month_and_day,
        calendar.day_and_month,
    ),
    *(calendar.named_range, calendar.short_month, calendar.weekday),
    *(
        addresses.serial,
        addresses.state_and_zip,
        addresses.short_state,
        abbreviations.street,
        addresses.house_number,
    ),
    *(abbreviations.label, addresses.room_number, roman.ruler, roman.numbered, roman.alone),
    *(
        signs.by_place,
        amounts.negative,
        measures.money,
        signs.arithmetic,
        amounts.mixed_number,
        amounts.span,
    ),
    *(
        calendar.time,
        calendar.era,
        measures.scale,
        measures.height,
        measures.inches,
        measures.unit,
        measures.rate,
    ),
    *(
        amounts.fraction,
        amounts.ratio,
        amounts.power,
        amounts.multiple,
        amounts.version,
        amounts.ordinal,
    ),
    *(calendar.decade, calendar.year),
    *(abbreviations.title, abbreviations.short_form, abbreviations.dotted, abbreviations.initial),
    *(abbreviations.initialism, signs.sign, amounts.number),
    *(abbreviations.article, abbreviations.grade),
)
