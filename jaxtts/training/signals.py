"""Lets Ctrl-C, SIGTERM and a closed terminal wait for a moment at which the run can be saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from jaxtts.training import hosts


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yields a list that a signal is put in. It takes effect on leaving, or if it comes twice."""
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def catch(number: int, _: object) -> None:
        caught.append(number)
        restore()

    numbers: list[int] = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, catch) for number in numbers}
    try:
        yield caught
    finally:
        restore()
    if caught:
        if before[caught[0]] == signal.SIG_DFL:  # It ends the process with no farewell.
            hosts.leave()
        signal.raise_signal(caught[0])
        raise KeyboardInterrupt  # In case the signal is ignored: the work is not finished.
