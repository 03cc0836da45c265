"""What ends a run early: a signal, a full disk, a full device or a lost host."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import jax

from jaxtts.errors import JaxttsError
from jaxtts.training import hosts
from jaxtts.training.checkpoints import Checkpoints

_LOST_HOST_WORDS = "Gloo", "NCCL", "UNAVAILABLE", "DEADLINE_EXCEEDED"


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Holds back Ctrl-C, SIGTERM and a closed terminal, so that the run can be saved first.

    A signal is put in the list that this yields. It takes effect on leaving, or if it comes twice.
    """
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def catch(number: int, _: object) -> None:
        caught.append(number)
        restore()

    numbers: list[int] = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, catch) for number in numbers}
    try:
        yield caught
    finally:
        restore()
    if caught:
        if previous[caught[0]] == signal.SIG_DFL:  # It ends the process without JAX's shutdown.
            hosts.leave()
        signal.raise_signal(caught[0])
        raise KeyboardInterrupt  # In case the signal is ignored: the work is not finished.


@contextlib.contextmanager
def explain_failures(out: Path) -> Iterator[None]:
    """Turns a failure of the machine into one line, with what it cost and how to go on."""
    try:
        yield
    except JaxttsError as error:
        if type(error) is JaxttsError:  # Such as a folder that was taken over.
            hosts.exit_alone_after(error)
        raise
    except (OSError, jax.errors.JaxRuntimeError, ValueError) as error:
        hosts.exit_alone_after(error)
        if isinstance(error, OSError):
            cause = f"{error.filename or out}: {error.strerror or error}."
            cure = "Check the disk, and run again."
        elif "RESOURCE_EXHAUSTED" in str(error):
            cause = "The device ran out of memory."
            cure = "Run again with --remat, or with a larger --accumulate."
        elif jax.process_count() > 1 and any(word in str(error) for word in _LOST_HOST_WORDS):
            cause, cure = "Another process has stopped.", "Start them all again."
        else:
            raise
        raise JaxttsError(f"{cause} {_what_is_kept(out)} {cure}") from None


def _what_is_kept(out: Path) -> str:
    with contextlib.suppress(OSError):
        if steps := Checkpoints(out).steps():
            return f"The run is kept up to step {steps[-1]}, and only later steps are lost."
    return "No checkpoint was found."
