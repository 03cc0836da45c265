"""The report of `check`: a page with plots of the corpus, and every problem."""

import contextlib
import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.check.findings import KINDS, Findings
from jaxtts.check.verdict import Verdict
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.io.outputs import claiming_file
from jaxtts.io.paths import absolute
from jaxtts.pages import write_page

_MOST_SYMBOLS = 80
_MOST_RATES = 6


def claiming_page(path: Path) -> contextlib.AbstractContextManager[None]:
    """The ending keeps a slip of the hand from replacing a transcript or a recording."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"Cannot write the report to {path}. Name a file that ends with .html.")
    return claiming_file(path, flag="--report")


def write_check_page(
    path: Path, source: Source, findings: Findings, verdict: Verdict | None
) -> None:
    texts = {stats.clip.id: stats.text or "" for stats in findings.clips}
    problems = {
        KINDS[kind]: [
            (source.relative(p.id or ""), source.relative(p.cause), texts.get(p.id or "", ""))
            for p in group
        ]
        for kind, group in findings.by_kind().items()
    }
    write_page(
        path,
        "check.html",
        title=f"Check of {', '.join(absolute(corpus).name for corpus in source.folders)}",
        verdict=verdict,
        summary=findings.summary(),
        plots=_plots(findings) if findings.clips else None,
        problems=problems,
    )


def _plots(findings: Findings) -> bytes:
    from matplotlib.figure import Figure  # It takes a while, and most checks want no page.

    has_text = bool(findings.symbols)
    mosaic: list[Any] = [["lengths", "spectra", "paces"], ["symbols"] * 3]
    figure = Figure(figsize=(12, 6.4 if has_text else 3.4), dpi=90, layout="constrained")
    panels = figure.subplot_mosaic(mosaic if has_text else [mosaic[0][:2]])
    panels["lengths"].hist([stats.seconds for stats in findings.clips], 40)
    panels["lengths"].set(title="Lengths", xlabel="Seconds", ylabel="Clips")
    _draw_spectra(panels["spectra"], findings)
    if has_text:
        _draw_paces(panels["paces"], findings)
        _draw_symbols(panels["symbols"], findings)
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(png, format="png")
    return png.getvalue()


def _draw_spectra(axes: Any, findings: Findings) -> None:
    for rate, count in findings.rates.most_common(_MOST_RATES):
        levels = findings.spectra[rate] / count
        axes.plot(np.linspace(0, rate / 2000, len(levels)), levels, label=f"{rate} Hz ({count})")
    axes.set(title="Mean spectrum", xlabel="kHz", ylabel="dB")
    axes.legend()


def _draw_paces(axes: Any, findings: Findings) -> None:
    odd = {problem.id for problem in findings.problems if problem.kind == "pace"}
    for is_odd, colour, size, label in ((False, "C0", 6, "Usual"), (True, "C3", 24, "Odd")):
        if group := [stats for stats in findings.clips if (stats.clip.id in odd) == is_odd]:
            seconds, counts = [s.speech_seconds for s in group], [len(s.phones) for s in group]
            axes.scatter(seconds, counts, size, colour, label=label)
    axes.set(title="Speaking rate", xlabel="Seconds of speech", ylabel="Sounds in the text")
    axes.legend()


def _draw_symbols(axes: Any, findings: Findings) -> None:
    counts = findings.symbols.most_common()
    shown = counts[-_MOST_SYMBOLS:]
    axes.bar(range(len(shown)), [count for _, count in shown], log=True)
    names = [ascii(name)[1:7] if not name.isprintable() else name[:6] for name, _ in shown]
    turn = 90 if len(shown) > 60 or sum(map(len, names)) > 100 else 0
    axes.set_xticks(range(len(shown)), names, parse_math=False, fontsize=8, rotation=turn)
    title = "Symbols" if shown == counts else f"The {len(shown)} rarest of {len(counts)} symbols"
    axes.set(title=title, ylabel="Count", xlim=(-1, len(shown)), ylim=(0.5, None))
