"""A table for each kind. A bar in a reading stands where a written word ends."""

import json

import pytest

from jaxtts.text.normalize import normalize
from tests.support import shared

KINDS = {
    "cardinals": """
        0 and 42 = zero | and | forty two
        1,000,001 = one million one
        1,00,000 = one hundred thousand
        007 = zero zero seven
        1,2,3 = one, | two, | three
        two 6s = two | sixes
        mp3 = mp three
        ٤٢ ４２ = forty two | forty two
        10k 9.1M 4K = ten thousand | nine point one million | four k""",
    "ordinals": """
        1st 22nd 3RD = first | twenty second | third
        101st = one hundred first
        1,000th = one thousandth
        16th-century = sixteenth century""",
    "decimals": """
        2.05 = two point zero five
        .5 = point five
        3.11.7 = three point eleven point seven
        10.0.0.1 = one zero dot zero dot zero dot one""",
    "fractions": """
        3/4 = three quarters
        1/2 a cup = half | a | cup
        3 1/2 = three | and a half
        1-1/8 = one and an eighth
        2¾ = two and three quarters
        24/7 = twenty four seven
        120/80 = one hundred twenty over eighty
        scored 9/10 = scored | nine out of ten""",
    "negatives": """
        -4 −0.5 = minus four | minus zero point five
        -$5 = minus five dollars
        COVID-19 = covid nineteen""",
    "years": """
        1984 1905 1900 = nineteen eighty four | nineteen oh five | nineteen hundred
        2000 2007 2019 = two thousand | two thousand seven | twenty nineteen
        1984 boxes = one thousand nine hundred eighty four | boxes
        in 1984 prices = in | nineteen eighty four | prices
        1990s, 1800's, '80s = nineteen nineties, | eighteen hundreds, | eighties
        class of '05 = class | of | oh five
        44 BC to AD 1066 = forty four | b c | to | a d | ten sixty six""",
    "dates": """
        Jan. 3, 1999 = january | third, | nineteen ninety nine
        3 March 2001 = the third of | march | two thousand one
        the 3rd May = the | third of | may
        01/02/2024 = january second twenty twenty four
        13/02/24 = february thirteenth twenty four
        2024-01-02 = january second twenty twenty four
        2-Jan-2024 = january second twenty twenty four
        due 4/15 = due | april fifteenth
        May 3-5 = may | third to fifth
        Sat., Feb. 1999 = saturday, | february | nineteen ninety nine
        Mon-Fri = monday to friday
        Jan sat in the Sun = jan | sat | in | the | sun""",
    "times": """
        10:05 = ten oh five
        9:00 = nine o'clock
        17:00 = seventeen hundred
        5pm = five p m
        9:00 a.m. sharp = nine | a m | sharp
        10.30 AM = ten thirty | a m
        1:02:03 = one oh two and three seconds""",
    "money": """
        $1 £1.01 = one dollar | one pound one penny
        $2.5 = two dollars fifty cents
        $1,299 = one thousand two hundred ninety nine dollars
        $0 $.99 = zero dollars | ninety nine cents
        $2.5 million = two point five | million dollars
        £5m $1billion = five million pounds | one billion dollars
        5 € or 50¢ = five | euros | or | fifty cents
        USD 20 = twenty | dollars
        a $5 bill = a | five dollar | bill
        $9/month = nine dollars per month
        ¥500 = five hundred yen""",
    "percentages": """
        15% = fifteen percent
        0.5 % = zero point five | percent
        5%-10% = five percent to ten percent""",
    "units": """
        5 km = five | kilometers
        1kg = one kilogram
        6 ft. high = six | feet | high
        6 sq. ft = six | square | feet
        10 m² = ten | square meters
        -4 °F = minus four | degrees fahrenheit
        50 km/h = fifty | kilometers per hour
        60 mph = sixty | miles per hour
        3/4 tsp = three quarters | of a teaspoon
        1 1/2 lbs = one | and a half | pounds
        a 5-kg bag = a | five kilogram | bag
        5'11 = five foot eleven
        5 ft 4 in = five | feet | four | inches
        5 in 10 = five | in | ten""",
    "ranges": """
        5-10 km = five to ten | kilometers
        1914–18 = nineteen fourteen to eighteen
        1312 - 1377 = thirteen twelve | to | thirteen seventy seven
        between 5-10 = between | five and ten
        $5-10 million = five to ten | million dollars
        9am-5pm = nine a m to five p m
        500-1000 = five hundred to one thousand
        50-50 = fifty fifty
        16:9 = sixteen to nine""",
    "telephones": """
        call (555) 123-4567 = call | five five five, | one two three four five six seven
        555-0199 = five five five zero one nine nine
        1-800-555-0199 = one eight hundred five five five zero one nine nine
        +44 20 7946 = plus four four, | two zero, | seven nine four six
        dial 911 = dial | nine one one
        123-45-6789 = one two three four five six seven eight nine""",
    "places": """
        221 Baker St. is near = two twenty one | baker | street | is | near
        12 N. Elm Dr. Salem = twelve | north | elm | drive | salem
        Visit St. Louis = visit | saint | louis
        Salem, MA 01970 = salem, | massachusetts | zero one nine seven zero
        Macon, Ga., too = macon, | georgia, | too
        PIN 1984 = pin | one nine eight four
        Room 101 = room | one oh one""",
    "roman numerals": """
        Henry VIII's wife = henry | the eighth's | wife
        Queen Elizabeth I ruled = queen | elizabeth | the first | ruled
        Gaston IV de Foix = gaston | the fourth | de | foix
        chapter IV = chapter | four
        World War I began = world | war | one | began
        Rocky II, MCMXC = rocky | two, | one thousand nine hundred ninety
        the book I read = the | book | i | read
        tell Henry I left = tell | henry | i | left
        MIX an IV = mix | an | i v
        Malcolm X, Appendix C = malcolm | x, | appendix | c""",
    "abbreviations": """
        Mr Hale, Gen. Li, Gen Z = mister | hale, | general | li, | gen | z
        No. 5, pp. 3-4 = number | five, | pages | three to four
        No. I said no = no. | i | said | no
        e.g. Rome, i.e. here = for example | rome, | that is | here
        Roe v. Wade = roe | versus | wade
        Smith & Co. Ltd. closed = smith | and | company | limited | closed
        Li et al. say = li | et | al | say""",
    "initialisms": """
        FBI, NASA, EU, CDs = f b i, | nasa, | e u, | c d's
        U.S. Army = u s | army
        J. R. R. Tolkien = j | r | r | tolkien
        Ph.D. student = p h d | student
        IT IS THE END OF US ALL = it | is | the | end | of | us | all
        an A- today = an | a minus | today""",
    "web and mail": """
        www.example.com/help = w w w dot example dot com slash help
        http://a.io/?b=12 = h t t p colon slash slash a dot i o slash question mark b equals one two
        Jo.Li@example.org = jo dot li at example dot org
        notes.txt = notes dot t x t""",
    "signs": """
        R&D, C++, C# = r and d, | c plus plus, | c sharp
        #1 ~5 <7 = number one | about five | less than seven
        5 - 3=2 = five | minus | three equals two
        8x10 3x = eight by ten | three times
        10² 2^8 = ten squared | two to the power of eight""",
}


def read(text, language="en-us"):
    words = normalize(text, language).words
    return " | ".join(" ".join(word.plain).lower() + (word.pause or "")[1:2] for word in words)


@pytest.mark.parametrize("kind", KINDS)
def test_english_alone_and_inside_punctuation(kind):
    for row in KINDS[kind].strip().splitlines():
        text, spoken = row.strip().split(" = ")
        assert read(text) == spoken
        for opening, closing in ("()", "“”", '""', "[]"):
            assert read(f"so: {opening}{text}{closing}, yes") == f"so: | {spoken}, | yes"
        assert read(f"{text}. Then") == f"{spoken}. | then"


def test_a_straight_quote_is_inches_unless_it_closes_a_quotation():
    assert read('55" wide') == "fifty five inches | wide"
    assert read('"I am 55" he said') == "i | am | fifty five | he | said"


@pytest.mark.parametrize(
    ("language", "text", "spoken"),
    [
        ("de", "1.200,05", "eintausendzweihundert komma null fünf"),
        ("de", "-3.5", "minus drei komma fünf"),
        ("de", "1,200", "eins komma zwei null null"),
        ("de", "am 3. Mai, z. B. Dr. Li", "am | dritten | mai, | zum | beispiel | doktor | li"),
        ("de-CH", "12'000", "zwölftausend"),
        ("fr", "12\u202f000,5", "douze | mille virgule cinq"),
        ("es-419", "1,200.5", "mil doscientos punto cinco"),
        ("vi", "-2,05", "âm hai phẩy không năm"),
        ("ja", "1,200.5", "千二百 点 五"),
        ("nb", "12", "tolv"),
        ("sw", "٢٥", "25"),
    ],
)
def test_other_languages(language, text, spoken):
    assert read(text, language) == spoken


def test_written_words_that_are_said_as_one_are_kept_as_one():
    (word,) = normalize("12 000", "de").words
    assert (word.text, word.plain, word.span) == ("12 000", ("zwölftausend",), (0, 6))


def test_what_the_old_cleaner_got_wrong():
    def words(text):
        return text.replace("metres", "meters").translate(str.maketrans("-,|", "   ")).split()

    cases = json.loads(shared("reference/models/english_cleaners.json").read_text())["cases"]
    faults = [case for case in cases if case["upstream_fault"]]
    assert len(faults) > 10
    assert [words(read(case["text"])) for case in faults] == [
        words(case["suggested"]) for case in faults
    ]
