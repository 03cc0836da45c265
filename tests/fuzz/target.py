"""What the fuzzer is pointed at."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jaxtts.errors import InputError


class Target(NamedTuple):
    """`parse` gets the bytes and a scratch folder, which is the same each time."""

    parse: Callable[[bytes, Path], object]
    seeds: list[bytes]  # Sound inputs, from which the fuzzer starts.

    def attempt(self, raw, folder):
        """Fails on anything but a result or one of our own errors."""
        try:
            self.parse(raw, folder)
        except InputError as error:
            assert str(error).rstrip("'\"`)").endswith((".", "?")), str(error)


def all_targets():
    """From each `*_targets.py` beside this file."""
    names = sorted(path.stem for path in Path(__file__).parent.glob("*_targets.py"))
    modules = [importlib.import_module(f"tests.fuzz.{name}") for name in names]
    return {name: target for module in modules for name, target in module.TARGETS.items()}
