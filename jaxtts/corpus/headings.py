"""What a column holds, by its heading."""

import re

Roles = tuple[str | None, ...]  # What each column holds: a key of `_HEADINGS`, or nothing we use.

_HEADINGS = {
    "id": r"id|name|key|(clip|utt|utterance)(id|name)?|(audio|wav)?(file)?(name|path|id)?",
    "text": r"(raw|original)?(text|transcript|transcription|sentence)|textoriginal",
    "normalized": r"normali[sz]ed(text|transcript|transcription)?|textnormali[sz]ed",
    "speaker": r"speaker(id|name)?|clientid",
}


def role_of(heading: str) -> str | None:
    """What a column or a JSON key of this name holds."""
    word = re.sub(r"[\W_]", "", heading.lower())
    return next(
        (role for role, form in _HEADINGS.items() if word and re.fullmatch(form, word)), None
    )
