"""Runs a set of fire commands with the manners that all of ours share."""

import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxtts.cli.arguments import checked
from jaxtts.errors import InputError, JaxttsError, suggest

# `--minutes` counts from here, before the slow imports.
BEGAN = time.monotonic()

_INTERRUPTED = 130


def run(
    commands: Sequence[Callable[..., Any]], name: str, argv: Sequence[str] | None = None
) -> None:
    """Calls the command that the arguments name. A user's mistake is one line and exit code 2."""
    import fire

    by_name = {command.__name__: command for command in commands}
    words = list(sys.argv[1:] if argv is None else argv)
    _set_up()
    try:
        if not words or words[0] in ("--help", "-h"):
            words = ["--", "--help"]
        elif words[0] not in by_name:
            raise InputError(f"There is no command {words[0]!r}. {suggest(words[0], by_name)}")
        elif {"--help", "-h"} & set(words):
            words = [words[0], "--", "--help"]
        else:
            words = [words[0], *checked(by_name[words[0]], words[1:])]
        fire.Fire(by_name, words, name)
    except JaxttsError as error:
        _fail(str(error), error.exit_code)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        place = error.filename or "A file could not be used"
        _fail(f"{place}: {error.strerror or error}. Check the path and the disk, and run again.", 1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _fail(message: str, code: int) -> None:
    print("error:", message.replace("\n", "\\n"), file=sys.stderr)
    sys.exit(code)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looks standard error up each time, since a progress bar replaces it.
        label = "warning: " if record.levelno >= logging.WARNING else ""
        print(label + record.getMessage(), file=sys.stderr, flush=True)


def _set_up() -> None:
    log = logging.getLogger("jaxtts")
    if not log.handlers:
        log.addHandler(_Notices())
        log.setLevel(logging.INFO)
        log.propagate = False
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # JAX reads these when it is imported. A second command then skips most compilation.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    try:
        (cache / "jaxtts").mkdir(parents=True, exist_ok=True)
    except OSError:
        return
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache / "jaxtts"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
