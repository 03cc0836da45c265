"""Runs a set of fire commands with the manners that all of ours share."""

import importlib.util
import io
import itertools
import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from jaxtts.cli.arguments import checked
from jaxtts.errors import InputError, JaxttsError, one_line, suggest
from jaxtts.io.paths import cache_folder
from jaxtts.kinds import kinds_with, named_vocoders
from jaxtts.slices import keep_to_this_host

# `--minutes` counts from here, before the slow imports.
BEGAN = time.monotonic()

_INTERRUPTED = 130


def run(
    commands: Sequence[Callable[..., Any]], name: str, argv: Sequence[str] | None = None
) -> None:
    """Calls the command that the arguments name. A user's mistake is one line and exit code 2."""
    by_name = {command.__name__: command for command in commands}
    words = list(sys.argv[1:] if argv is None else argv)
    _set_up()
    try:
        if not words or words[0] in ("--help", "-h"):
            _show_help(by_name, [], name)
        elif words[0] not in by_name:
            raise InputError(f"There is no command {words[0]!r}. {suggest(words[0], by_name)}")
        elif {"--help", "-h"} & set(words):
            _show_help(by_name, words[:1], name)
        else:
            if not any(word.startswith("--coordinator") for word in words):
                keep_to_this_host()
            checked(by_name[words[0]], words[1:])()
    except JaxttsError as error:
        _fail(str(error), error.exit_code)
    except ModuleNotFoundError as error:
        if importlib.util.find_spec("jax"):
            raise
        cause = f"This needs {error.name}, and jaxtts was installed only for speaking"
        _fail(f"{cause}. Run `make install`, or `pip install .`, for all of it.", 2)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(one_line(error), 1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _show_help(commands: dict[str, Callable[..., Any]], words: list[str], name: str) -> None:
    import fire

    choices = {
        "{recipes}": sorted(kinds_with("recipe")),
        "{voices}": kinds_with("acoustic", "recipe"),
        "{vocoders}": named_vocoders(),
    }
    for command, (blank, names) in itertools.product(commands.values(), choices.items()):
        command.__doc__ = command.__doc__ and command.__doc__.replace(blank, ", ".join(names))
    fire.Fire(commands, [*words, "--", "--help"], name)


def _fail(message: str, code: int) -> None:
    print("error:", message.replace("\n", "\\n"), file=sys.stderr)
    sys.exit(code)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looks standard error up each time, since a progress bar replaces it.
        label = "warning: " if record.levelno >= logging.WARNING else ""
        print(label + record.getMessage(), file=sys.stderr, flush=True)


def _set_up() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a text's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("jaxtts")
    if not log.handlers:
        log.addHandler(_Notices())
        log.setLevel(logging.INFO)
        log.propagate = False
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        _cache_compilations()


def _cache_compilations() -> None:
    """Lets the next command skip most compilation."""
    try:
        cache = cache_folder()
        cache.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # There is no home, or it is read-only.
        return
    options = {
        "jax_compilation_cache_dir": str(cache),
        "jax_persistent_cache_min_compile_time_secs": 0.1,
    }
    for name, value in options.items():
        os.environ[name.upper()] = str(value)  # JAX reads these when it is imported.
        if "jax" in sys.modules:
            sys.modules["jax"].config.update(name, value)
