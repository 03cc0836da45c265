"""The report of `check`: one HTML page that holds its own plots, and in which text stays text."""

import base64
import html
import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.corpus.clips import storable
from jaxtts.data.findings import KINDS, Findings, Problem
from jaxtts.errors import InputError
from jaxtts.outputs import claim_file
from jaxtts.storage import write_text

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: 0.4rem 0.6rem; border-bottom: 1px solid #ddd }
td { overflow-wrap: anywhere; min-width: 8rem }
summary { font-size: 1.2rem; font-weight: bold; margin: 1rem 0 0.5rem; cursor: pointer }
img { max-width: 100% }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_OPEN = 20  # A longer list of problems starts folded.
_MOST_SYMBOLS = 80
_MOST_RATES = 6


def claim_page(path: Path) -> None:
    """The ending keeps a slip of the hand from replacing a transcript or a recording."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"Cannot write the report to {path}. Name a file that ends with .html.")
    try:
        claim_file(path)
    except InputError as error:
        raise InputError(str(error).replace("--out", "--report")) from None


def write_page(path: Path, corpus: str, findings: Findings) -> None:
    title = html.escape(f"Check of {corpus}")
    texts = {found.clip.id: found.text or "" for found in findings.clips}
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<style>{_STYLE}</style><h1>{title}</h1>",
        _table(findings.summary().items()),
        _plots(findings) if findings.clips else "",
        "<h2>Problems</h2>" if findings.problems else "<p>No problems.</p>",
        *(_problems(kind, problems, texts) for kind, problems in findings.by_kind().items()),
    ]
    write_text(path, storable("\n".join(page)))


def _table(rows: Iterable[Iterable[str]], header: Iterable[str] = ()) -> str:
    def line(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _problems(kind: str, problems: list[Problem], texts: dict[str, str]) -> str:
    rows = [(p.id or "", p.cause, texts.get(p.id or "", "")) for p in problems]
    return (
        f"<details{' open' * (len(rows) <= _MOST_OPEN)}><summary>{KINDS[kind]} ({len(rows)})"
        f"</summary>{_table(rows, ('Clip', 'Problem', 'Text'))}</details>"
    )


def _plots(findings: Findings) -> str:
    from matplotlib.figure import Figure  # It takes a while, and most checks want no page.

    has_text = bool(findings.symbols)
    mosaic: list[Any] = [["lengths", "spectra", "paces"], ["symbols"] * 3]
    figure = Figure(figsize=(12, 6.4 if has_text else 3.4), dpi=90, layout="constrained")
    panels = figure.subplot_mosaic(mosaic if has_text else [mosaic[0][:2]])
    panels["lengths"].hist([found.seconds for found in findings.clips], 40)
    panels["lengths"].set(title="Lengths", xlabel="Seconds", ylabel="Clips")
    _draw_spectra(panels["spectra"], findings)
    if has_text:
        _draw_paces(panels["paces"], findings)
        _draw_symbols(panels["symbols"], findings)
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(png, format="png")
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img alt="Lengths, spectra, speaking rates and symbols" src="{source}">'


def _draw_spectra(axes: Any, findings: Findings) -> None:
    for rate, count in findings.rates.most_common(_MOST_RATES):
        levels = findings.spectra[rate] / count
        axes.plot(np.linspace(0, rate / 2000, len(levels)), levels, label=f"{rate} Hz ({count})")
    axes.set(title="Mean spectrum", xlabel="kHz", ylabel="dB")
    axes.legend()


def _draw_paces(axes: Any, findings: Findings) -> None:
    odd = {problem.id for problem in findings.problems if problem.kind == "pace"}
    for is_odd, colour, size, label in ((False, "C0", 6, "Usual"), (True, "C3", 24, "Odd")):
        if own := [found for found in findings.clips if (found.clip.id in odd) == is_odd]:
            seconds, counts = [f.speech_seconds for f in own], [len(f.phones) for f in own]
            axes.scatter(seconds, counts, size, colour, label=label)
    axes.set(title="Speaking rate", xlabel="Seconds of speech", ylabel="Sounds in the text")
    axes.legend()


def _draw_symbols(axes: Any, findings: Findings) -> None:
    counts = findings.symbols.most_common()
    shown = counts[-_MOST_SYMBOLS:]
    axes.bar(range(len(shown)), [count for _, count in shown], log=True)
    names = [ascii(name)[1:7] if not name.isprintable() else name[:6] for name, _ in shown]
    turn = 90 * (len(shown) > 60 or sum(map(len, names)) > 100)
    axes.set_xticks(range(len(shown)), names, parse_math=False, fontsize=8, rotation=turn)
    title = "Symbols" if shown == counts else f"The {len(shown)} rarest of {len(counts)} symbols"
    axes.set(title=title, ylabel="Count", xlim=(-1, len(shown)), ylim=(0.5, None))
