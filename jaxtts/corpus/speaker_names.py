"""Compares speakers' names, and tells a person's name from that of a session or a split."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from jaxtts.corpus.vocabulary import GIVEN_NAMES, NOT_A_PERSON, PERSON_WORD, ROLES

# Such as `speaker_2`, piper-recording-studio's `user_CODE`, VCTK's `p225`, and `f1`.
_NUMBERED = re.compile(rf"{PERSON_WORD.pattern}(?:\d+| \d+| [a-z])|user .+|[ps]\d{{3,}}|[fm] ?\d+")


def normalize_name(name: str) -> str:
    """One form for a name in any letter case and Unicode form, and with any stray spaces."""
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name[:300]).casefold())
    return " ".join(re.sub("[\u200b\u2060\ufeff]", "", plain).split())


def find_speaker(name: str, speakers: Sequence[str]) -> str | None:
    """The speaker that `name` means, in any spelling, and with or without the corpus prefix."""
    if name in speakers:
        return name
    if whole := [
        speaker for speaker in speakers if normalize_name(speaker) == normalize_name(name)
    ]:
        return whole[0]
    ends = [
        speaker
        for speaker in speakers
        if normalize_name(speaker.rpartition("/")[2]) == normalize_name(name)
    ]
    return ends[0] if len(ends) == 1 else None


@functools.lru_cache(maxsize=4096)
def person_part(name: str) -> str:
    """What is left without sessions, dates and the like: `ann` of `Ann_day2`, none of `day2`."""
    whole = normalize_name(name)
    rest = NOT_A_PERSON.sub(" ", whole)
    if rest == whole or whole.startswith("user_"):
        return whole
    rest = " ".join(re.findall(r"[^\s_.,()-]+", rest))
    return rest if re.search(r"[^\W\d]", rest) else ""


def is_person(name: str) -> bool:
    """Whether a `person_part` is plainly somebody's. Any other may be too."""
    return name in GIVEN_NAMES or _is_code(name)


def is_generic(name: str) -> bool:
    """A name such as `0` or `narrator`, which means somebody else in each corpus."""
    is_role = bool(ROLES.fullmatch(name)) or not person_part(name)
    return is_role or len(name) < 2 or not re.search(r"[^\W\d]", name) or _is_code(name)


def is_split(name: str) -> bool:
    """Hugging Face's folders, which are neither people nor sessions."""
    return name in ("data", "train", "test", "dev", "eval", "val", "valid", "validation")


def _is_code(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(re.sub("[_#-]+", " ", name)))
