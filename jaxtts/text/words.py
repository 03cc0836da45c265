"""A word of a text, on its way from how it is written to how it is said."""

import dataclasses

from jaxtts.text.layout import Span


@dataclasses.dataclass(frozen=True, slots=True)
class WrittenWord:
    """A word as it was typed, without the punctuation around it."""

    text: str
    plain: tuple[str, ...]  # What to say: letters only, unless the language has no number rules.
    pause: str | None  # A punctuation token.
    span: Span  # Its start and end in the text, with its quotes and punctuation.
    core: Span  # Without them.
    ends_paragraph: bool = False
    sounds: tuple[tuple[str, ...], ...] = ()  # For each plain word, any that the user gave.
