"""Keeps this machine's folders, and so its user's name, out of the files that people pass on."""

import gzip
import os
import re
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_START = r"(?<![^\s'\"(=,])"  # Of a path in a sentence, or in `--flag=value`.
_ROOT = r"(?:(?:\.\.|~\w*|[A-Za-z]:|[a-z]+:)?[/\\]+)"
_FOLDER = r"(?:(?:(?!\.\w+[ ,:])[^/\\\n])*[^/\\\s][/\\]+)"  # It may hold spaces.
_FOLDERS = re.compile(rf"{_START}{_ROOT}(?=\S){_FOLDER}*(?=[^/\\\s])")
_RUN = "{run}/"


def without_folders(text: str, roots: Iterable[Path] = ()) -> str:
    """The paths in `text` start from one of `roots`. Those that lie elsewhere keep only a name."""
    forms = {form for root in roots for form in (root, root.absolute(), root.resolve())}
    for form in sorted(forms, key=lambda form: len(str(form)), reverse=True):
        if form.name not in ("", ".."):
            text = re.sub(rf"{_START}{re.escape(str(form))}[/\\](?=\S)", "", text)
    return _FOLDERS.sub("", text)


def without_places(command: Iterable[str]) -> list[str]:
    """A command line with no folder from outside the working one, and no host."""
    words = [re.sub(rf"(^|=){_ROOT}.*?([^/\\]*)[/\\]*$", r"\1\2", word) for word in command]
    return [re.sub(r"(^|=)[^=]+(:\d+)$", r"\1HOST\2", word) for word in words]


def scrub_trace(path: Path) -> None:
    """Takes the host and the source files' folders out of a profiler's file. Lengths stay."""
    host, opened = socket.gethostname(), gzip.open if path.suffix == ".gz" else open
    host_field = re.escape(b'"%c' % len(host)) + b"(" + re.escape(host.encode()) + b")"
    with opened(path, "rb") as file:
        trace = bytearray(file.read())
    for pattern in (host_field, rb"((?:/[\w.@+ \x80-\xff-]+)+)/[\w-]+\.py"):
        for start, end in [match.span(1) for match in re.finditer(pattern, trace)]:
            trace[start:end] = b"_" * (end - start)
    path.unlink()
    with opened(path.with_name(path.name.replace(host, "host", 1)), "wb") as file:
        file.write(trace)


def to_portable_paths(setting: Any, run: Path) -> Any:
    """Settings whose absolute paths start from the home folder, or else from the run's."""
    if isinstance(setting, Mapping):
        return {name: to_portable_paths(inner, run) for name, inner in setting.items()}
    if not isinstance(setting, str) or not (path := Path(setting)).is_absolute():
        return setting
    if path.is_relative_to(home := os.path.expanduser("~")):  # noqa: PTH111 (There may be none.)
        return f"~/{path.relative_to(home)}"
    is_local = isinstance(run, Path)  # And not in a bucket.
    return _RUN + os.path.relpath(path.resolve(), run.resolve()) if is_local else setting


def from_portable_paths(setting: Any, run: Path) -> Any:
    """Makes those paths absolute again."""
    if isinstance(setting, Mapping):
        return {name: from_portable_paths(inner, run) for name, inner in setting.items()}
    if isinstance(setting, str) and setting.startswith(_RUN):
        return os.path.normpath(Path(os.path.realpath(run), setting.removeprefix(_RUN)))
    is_at_home = isinstance(setting, str) and setting.startswith("~/")
    return os.path.expanduser(setting) if is_at_home else setting  # noqa: PTH111
