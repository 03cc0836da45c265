"""How long the texts and codes are, beside what a GPT has positions for."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxtts.data.gpt_examples import fits
from jaxtts.errors import InputError
from jaxtts.recipes.gpt import RECIPE, lines_for
from jaxtts.recipes.recipe import TrainingData
from jaxtts.text.symbols import Symbols

_COLUMNS = {"least": 0, "median": 0.5, "90%": 0.9, "99%": 0.99, "most": 1}


def length_report(settings: Any, path: Path) -> str:
    data = RECIPE.open(path, settings)
    symbols = Symbols.of(token for clip in data.clips for token in clip.utterance.tokens)
    _, paired = lines_for(settings, TrainingData(data, symbols, data.clips, []))
    lines, config = list(paired.clips.values()), paired.config
    if not lines:
        raise InputError(f"No clip of {path} has both symbols and codes. Check its texts.")
    rows = [_row("", [*_COLUMNS, "limit", "over"])]
    for part, limit in [("symbols", config.most_symbols), ("codes", config.most_codes)]:
        lengths = np.array([len(getattr(line, part)) for line in lines])
        quantiles = np.quantile(lengths, list(_COLUMNS.values()), method="nearest")
        rows.append(_row(part, [*quantiles, limit, (lengths > limit).sum()]))
    long = [line for line in lines if not fits(line, config)]
    rows.append(f"{len(lines) - len(long)} of {len(data.clips)} clips fit.")
    rows += [f"{x.id} is too long: {len(x.symbols)} symbols, {len(x.codes)} codes." for x in long]
    rows += [
        f"{c.id} lacks codes, symbols or times." for c in data.clips if c.id not in paired.clips
    ]
    return "\n".join(rows)


def _row(name: str, cells: list) -> str:
    return f"{name:8}" + "".join(f"{cell:>8}" for cell in cells)
