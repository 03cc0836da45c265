"""What a column holds, by its heading."""

import re

from jaxtts.corpus.vocabulary import OTHER_HEADINGS, PERSON_WORD

Roles = tuple[str | None, ...]  # What each column holds: a key of `_HEADINGS`, or nothing we use.

_HEADINGS = {
    "id": r"id|name|key|(clip|utt|utterance)(id|name)?|(audio|wav)?(file)?(name|path|id)?",
    "text": r"(raw|original)?(text|transcript|transcription|sentence)|textoriginal",
    "normalized": r"normali[sz]ed(text|transcript|transcription)?|textnormali[sz]ed",
    "speaker": r"speaker(id|name)?|clientid",
}
_OF = "(?:id|name|no|nr|num|number|code|label|idx|index|nom|naam|nombre|名|名称|имя)?"
_SPEAKERS = re.compile(rf"{_OF}(?:{PERSON_WORD.pattern}|who|readby|spokenby){_OF}|sid")


def role_of(heading: str) -> str | None:
    """What a column or a JSON key of this name holds."""
    word = _bare(heading)
    return next(
        (role for role, form in _HEADINGS.items() if word and re.fullmatch(form, word)), None
    )


def heads_speakers(heading: str) -> bool:
    """Unlike `speaker`, such a heading may stand over something else: `voice` over file names."""
    return bool(_SPEAKERS.fullmatch(_bare(heading)))


def heads_other(heading: str) -> bool:
    """Whether it sorts clips by something other than who speaks."""
    words = re.split(r"[\s_.(-]+", heading)
    is_short = len(heading.split()) <= 2
    return is_short and any(OTHER_HEADINGS.fullmatch(_bare(word)) for word in [heading, *words])


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())
