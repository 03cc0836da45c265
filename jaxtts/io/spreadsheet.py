"""Rows of the lists that jaxtts writes, in which text stays text when a spreadsheet opens them."""

import csv
import io
from collections.abc import Iterable

_FORMULA_SIGNS = "=", "+", "-", "@"


class Pipes(csv.excel):
    """The dialect of LJ Speech, in which a quotation mark is part of the text."""

    delimiter, quotechar, quoting = "|", None, csv.QUOTE_NONE


def csv_row(cells: Iterable[str], dialect: type[csv.Dialect] = csv.excel) -> str:
    """One line, without its end."""
    line = io.StringIO()
    csv.writer(line, dialect).writerow(map(as_text, cells))
    return line.getvalue().removesuffix(dialect.lineterminator)


def without_pipes(text: str) -> str:
    """On one line, and fit for a cell in that dialect, which has no way to escape its separator."""
    return " ".join(text.replace("|", " ").split())


def as_text(cell: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_SIGNS) else cell
