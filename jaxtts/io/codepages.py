"""The code pages in which each language is saved when it is not saved as Unicode."""

import codecs
import re

from charset_normalizer.utils import iana_name

from jaxtts.errors import InputError

AUTO = "auto"  # The value of --encoding when it is not given.
FOR_NUMBERS = "latin-1"  # It takes any byte, for a file in which only ASCII has a meaning.

# First the page that Windows uses for these languages, then those that may be mistaken for it.
_PAGES = {
    "de en es it nl pt": "cp1252 mac_roman",
    "bs cs hr hu pl ro sk sl sq": "cp1250 iso8859_2 cp1251",
    "ba be bg kk ky mk ru sr tt uk": "cp1251 koi8_r cp866 cp1250",
    "el": "cp1253",
    "az tr": "cp1254",
    "he": "cp1255",
    "ar fa ur": "cp1256",
    "et lt lv": "cp1257",
    "vi": "cp1258",
    "th": "cp874",
    "ja": "cp932 euc_jp",
    "ko": "cp949",
    "cmn zh": "gb18030 cp950",
    "yue": "cp950 gb18030",
}


def encoding_for(flag: str, language: str | None = None) -> str:
    """What the readers of files take: the value of --encoding, or `auto:de` for German's own."""
    if flag.startswith(AUTO):
        return f"{AUTO}:{language}" if language else flag
    code_pages(flag)
    return flag


def code_pages(encoding: str) -> list[str]:
    """The usual page, then its rivals. Any other language, or none, gets Windows-1252."""
    if encoding.startswith(AUTO):
        code = re.split("[-_]", encoding.partition(":")[2].lower())[0]
        listed = (pages for codes, pages in _PAGES.items() if code in codes.split())
        return next(listed, "cp1252").split()
    try:
        b"\0\0\0\0".decode(encoding)  # Some codecs are not for text.
        return [iana_name(codecs.lookup(encoding).name, strict=False)]
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {encoding!r}. Give --encoding a name such as cp1250, cp1251, "
            "mac-roman, gbk or shift-jis."
        ) from None
