"""Progress on standard error: a bar on a terminal, and a plain line now and then elsewhere."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 20.0


@contextlib.contextmanager
def progress(label: str, estimates: bool = False) -> Iterator[Callable[[int, int, str], None]]:
    """Yields a function to call with the work done, the total and a note.

    The bar shows the time left. Plain lines do too, with `estimates`.
    """
    if not (sys.stderr.isatty() and _log.isEnabledFor(logging.INFO)):
        yield _log_lines(label, estimates)
        return
    from rich import console
    from rich import progress as bars

    columns = bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
    display = bars.Progress(
        label,
        *columns,
        "{task.description}",
        console=console.Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    with display:
        bar = display.add_task("", total=None)
        yield lambda done, total, note: display.update(
            bar, completed=done, total=total, description=note
        )


def track(items: Iterable[T], total: int, label: str, estimates: bool = False) -> Iterator[T]:
    """Passes `items` through, showing how many have gone by."""
    with progress(label, estimates) as show:
        for done, item in enumerate(items, start=1):
            yield item
            show(done, total, "")


def _log_lines(label: str, estimates: bool) -> Callable[[int, int, str], None]:
    began = last = time.monotonic()
    first: int | None = None

    def show(done: int, total: int, note: str) -> None:
        nonlocal first, last
        first = done if first is None else first
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            if estimates and done > first:
                minutes, seconds = divmod(
                    round((total - done) * (last - began) / (done - first)), 60
                )
                note = f"{note} {minutes}:{seconds:02d} left".lstrip()
            _log.info("%s", f"{label}: {done}/{total} {note}".rstrip())

    return show
