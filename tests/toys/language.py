"""The smallest language: Esperanto, with one rule before the default ones."""

from jaxtts.text.languages.generic import Language
from jaxtts.text.languages.rule import rule


@rule(r"(\d+)\s?%")
def percent(match):
    return f"{match[1]}|procentoj"


class Esperanto(Language):
    def __init__(self, code):
        super().__init__(code)
        self.rules = [percent, *self.rules]
