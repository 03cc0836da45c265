"""The homographs, and the ways to say each. They are listed in `readings.tsv`."""

import csv
import functools
from pathlib import Path
from typing import NamedTuple

# What a word can be in its sentence. Those that end in s are plurals, and verbs after "she".
ROLES = "noun", "nouns", "verb", "verbs", "past", "adjective", "name"


class Reading(NamedTuple):
    name: str  # As in WikipediaHomographData, for its words.
    roles: tuple[str, ...]
    phonemes: str  # In espeak-ng's own letters, so each accent has its vowels. (j) is not American.
    cues: frozenset[str]  # Words that speak for it, anywhere nearby. They are model-written.

    def for_espeak(self, is_american: bool) -> str:
        return f"[[{self.phonemes.replace('(j)', '' if is_american else 'j')}]]"


@functools.cache
def homographs() -> dict[str, list[Reading]]:
    table: dict[str, list[Reading]] = {}
    with Path(__file__).with_name("readings.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", restval=""):
            roles, cues = tuple(row["roles"].split(",")), frozenset(row["cues"].split())
            reading = Reading(row["reading"], roles, row["phonemes"], cues)
            table.setdefault(row["word"], []).append(reading)
    return table
