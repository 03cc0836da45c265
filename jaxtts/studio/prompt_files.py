"""Finds the sentences in a user's file of prompts: a table with ids, a list, or prose."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxtts.corpus.list_formats import read_list
from jaxtts.corpus.tables import sample_evenly, unquote
from jaxtts.errors import InputError
from jaxtts.io.spreadsheet import without_pipes
from jaxtts.io.textfile import TextFileError, read_text
from jaxtts.studio.prompts import prompt_key
from jaxtts.text.cleanup import FILLER, without_markup
from jaxtts.text.normalize import normalize
from jaxtts.text.phrases import split_phrases
from jaxtts.text.tokenizer import Tokenizer

MOST_MB = 2

_MOST_PROMPTS = 3000
_LONGEST_LINE = 200  # Bytes, as a Chinese character says more than a letter.
_MOST_PHONES = 250  # More may not fit in a clip.
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")  # With a terminal's colours.
_STOP = r"""[.?!。？！।؟]["'”’»)]*"""
_ID = r"(?=[\w./-]{0,99}\d)[\w./-]{1,100}"
_ROW = re.compile(
    rf"""[^\t|]++[\t|]  # Piper's prompts, LJ Speech, or cells that were copied.
    |"?{_ID}"?\s*[,;](?!\d{{3}}\b)  # CSV, which "1,000 of them" is not.
    |\(\s*\S+\s+["“]|\{{\s*"  # Festvox and JSON.
    |(?=\S*[_-]\d){_ID}\s  # Kaldi.""",
    re.VERBOSE,
)
_ITEM = re.compile(r"(?:\(?\d{1,5}[.):]|[-*•])\s+")  # A list's number or bullet.


def find_prompts(path: Path, encoding: str, tokenizer: Tokenizer) -> list[str]:
    """They hold only what is to be read aloud, since they become the takes' texts."""
    text = _CONTROLS.sub("", read_text(path, encoding, MOST_MB))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if _are_most(_ITEM, lines):
        lines = [line[item.end() :] for line in lines if (item := _ITEM.match(line))]
    elif _are_most(_ROW, lines):
        lines = [_CONTROLS.sub("", cell) for cell in _texts_of_table(path, encoding)]
    elif _is_prose(lines):
        prose = without_markup(text, []).replace(FILLER, "")  # This joins a hyphenated word too.
        paragraphs = (" ".join(part.split()) for part in re.split(r"\n\s*\n", prose))
        lines = [sentence for part in paragraphs for sentence in _sentences(part, tokenizer)]
    else:
        lines = [unquote(line, "\t") for line in lines]  # A spreadsheet's one column.
    found = (p for line in sample_evenly(lines, _MOST_PROMPTS) for p in _divided(line, tokenizer))
    distinct: dict[str, str] = {}
    for prompt in found:
        distinct.setdefault(prompt_key(prompt), without_pipes(prompt))
    sample = sample_evenly(list(distinct.values()), _MOST_PROMPTS)
    prompts = [prompt for prompt in sample if 0 < len(tokenizer(prompt).phones) <= _MOST_PHONES]
    if not prompts:
        raise InputError(f"{path} has nothing to read. Write a sentence on each line.")
    return prompts


def _are_most(start: re.Pattern[str], lines: Sequence[str]) -> bool:
    return sum(bool(start.match(line)) for line in lines) > len(lines) / 2


def _texts_of_table(path: Path, encoding: str) -> Iterator[str]:
    """It is read as a corpus's list is, whose ids name recordings that are yet to be made."""
    for row in read_list(path, lambda field: bool(re.fullmatch(_ID, field)), encoding=encoding):
        if row.fault and row.text and row.name:
            raise TextFileError(path, row.line, f"{row.fault}.")
        yield row.text


def _is_prose(lines: Sequence[str]) -> bool:
    """Whether its sentences run on from line to line."""
    pairs = itertools.pairwise(lines)
    run_on = sum(not re.search(f"{_STOP}$", line) and later[0].islower() for line, later in pairs)
    stops = sum(len(re.findall(rf"{_STOP}(?!\S)", line)) for line in lines)
    return run_on > len(lines) / 4 and stops > len(lines) / 8


def _divided(line: str, tokenizer: Tokenizer) -> Iterable[str]:
    return [line] if len(line.encode()) <= _LONGEST_LINE else _sentences(line, tokenizer)


def _sentences(text: str, tokenizer: Tokenizer) -> Iterator[str]:
    for words in split_phrases(normalize(text, tokenizer.language).words):
        yield text[words[0].span[0] : words[-1].span[1]]
