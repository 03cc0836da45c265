"""Reads a run's metrics. It imports no JAX, so that a notebook's kernel can use it."""

import logging
from pathlib import Path
from typing import Any

import msgspec

from jaxtts.io.records import Count

_log = logging.getLogger(__name__)


def read_metrics(run: Path) -> list[dict[str, Any]]:
    """The intact lines of `metrics.jsonl`. A kill cuts the last short; a power cut spoils more."""
    path = run / "metrics.jsonl"
    rows, lines = [], path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                row = msgspec.json.decode(line, type=dict[str, float | None])
                rows.append(row | {"step": msgspec.convert(row.get("step"), Count, strict=False)})
        except ValueError:
            _log.warning("%s, line %d is damaged, and is left out.", path, number)
    return rows
