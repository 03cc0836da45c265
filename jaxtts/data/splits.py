"""Which clips are for training, validation and testing."""

import re
from collections.abc import Collection
from pathlib import Path

from jaxtts.corpus.layouts import clip_key
from jaxtts.errors import InputError, some
from jaxtts.storage import digest
from jaxtts.textfile import read_lines

_VALIDATION_PERCENT = 3
_TEST_PERCENT = 2
_LIST_NAMES = {
    **{"train": "train", "training": "train", "test": "test"},
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
}


def split_by_name(clip_id: str) -> str:
    """The split follows from the clip's own name, so other clips' coming and going never moves it.

    Its folder is left out: speakers who read the same prompts then hold the same ones back.
    """
    place = int(digest(clip_id.rpartition("/")[2]), 16) % 100
    if place < _VALIDATION_PERCENT:
        return "validation"
    return "test" if place < _VALIDATION_PERCENT + _TEST_PERCENT else "train"


def read_splits(folder: Path, clip_ids: Collection[str]) -> dict[str, str]:
    """Each clip's split by the user's lists. Without a training list, it is all the rest."""
    files = [path for path in sorted(folder.glob("*")) if path.stem.lower() in _LIST_NAMES]
    if not files:
        raise InputError(
            f"{folder} holds no train.txt, validation.txt or test.txt. "
            "Give --splits a folder with such lists of ids."
        )
    splits: dict[str, str] = {}
    for path in files:
        split, unknown = _LIST_NAMES[path.stem.lower()], []
        if not (lines := read_lines(path)):
            raise InputError(f"{path} is empty. Write one clip id on each line, or remove it.")
        for number, line in lines:
            names = (clip_key(name.strip('" ')) for name in (line, re.split("[|\t,;]", line)[0]))
            name = next((name for name in names if name in clip_ids), None)
            if name is None:
                unknown.append(f"line {number}: {line[:40]}")
            elif splits.setdefault(name, split) != split:
                raise InputError(
                    f"{path}, line {number}: {name} is in the {splits[name]} list too. "
                    "Keep it in one."
                )
        if unknown:
            raise InputError(
                f"{path} names clips that the corpus lacks ({some(unknown, 3)}). Correct the ids."
            )
    if not any(_LIST_NAMES[path.stem.lower()] == "train" for path in files):
        return dict.fromkeys(clip_ids, "train") | splits
    return splits
