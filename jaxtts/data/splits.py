"""Which clips are for training, validation and testing."""

import re
from collections.abc import Collection
from pathlib import Path

from jaxtts.corpus.columns import role_of
from jaxtts.corpus.files import Index
from jaxtts.errors import InputError, some
from jaxtts.io.storage import digest
from jaxtts.io.textfile import LIST_MB, TextFileError, read_lines

_VALIDATION_PERCENT = 3
_TEST_PERCENT = 2
_LIST_NAMES = {
    **{"train": "train", "training": "train", "test": "test"},
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
}


def split_by_name(clip_id: str) -> str:
    """The split follows from the clip's name alone, so adding other clips never changes it.

    Its folder is left out: speakers who read the same prompts then hold the same ones back.
    """
    percentile = int(digest(clip_id.rpartition("/")[2]), 16) % 100
    if percentile < _VALIDATION_PERCENT:
        return "validation"
    return "test" if percentile < _VALIDATION_PERCENT + _TEST_PERCENT else "train"


def read_splits(
    folder: Path, clip_ids: Collection[str], encoding: str | None = None
) -> dict[str, str]:
    """Each clip's split by the user's lists. With no training list, the rest is trained on."""
    paths = sorted(path for path in folder.glob("*") if not path.is_dir())
    if not (files := [path for path in paths if path.stem.lower() in _LIST_NAMES]):
        raise InputError(
            f"{folder} holds no train.txt, validation.txt or test.txt. "
            "Give --splits a folder with such lists of ids."
        )
    # Ids are looked up as a list's rows are, with more or fewer folders and in any letter case.
    index = Index({clip_id: clip_id for clip_id in clip_ids})
    splits: dict[str, str] = {}
    for path in files:
        split, unknown, has_begun = _LIST_NAMES[path.stem.lower()], [], False
        lines = [row for row in read_lines(path, encoding, LIST_MB) if row[1].strip('|;,\t" ')]
        if not lines:
            raise InputError(f"{path} is empty. Write one clip id on each line, or remove it.")
        for number, line in lines:
            first = re.split("[|\t,;]", line)[0].strip('" ')
            matches = index.find(line.strip('" ')) or index.find(first)
            if len(matches) > 1:
                cause = f"{first} may be {some(sorted(matches), 3)}. Write the whole id."
                raise TextFileError(path, number, cause)
            if not matches:
                if not line.startswith("#") and (has_begun or role_of(first) != "id"):
                    unknown.append(f"line {number}: {line[:40]}")
                continue
            name, has_begun = matches[0], True
            if splits.setdefault(name, split) != split:
                cause = f"{name} is in the {splits[name]} list too. Keep it in one."
                raise TextFileError(path, number, cause)
        if unknown:
            raise InputError(
                f"{path} names clips that the corpus lacks ({some(unknown, 3)}). Correct the ids."
            )
    if not any(_LIST_NAMES[path.stem.lower()] == "train" for path in files):
        return dict.fromkeys(clip_ids, "train") | splits
    return splits
