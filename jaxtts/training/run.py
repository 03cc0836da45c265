"""A run's record, `run.json`: what was asked for, with what, and how far it got."""

import dataclasses
import importlib.metadata
import logging
import math
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from jaxtts.bundle.arrays import Arrays, strip_prefix
from jaxtts.bundle.bundle import Bundle, Card, StoredCard, fixed_keys, load_kept
from jaxtts.config import differences
from jaxtts.errors import InputError
from jaxtts.io.privacy import (
    from_portable_paths,
    to_portable_paths,
    without_folders,
    without_places,
)
from jaxtts.io.records import Amount, Count, read_record, reporting_damage, write_record
from jaxtts.training import devices
from jaxtts.training.task import Task, TrainConfig
from jaxtts.version import VERSION

_log = logging.getLogger(__name__)

_PACKAGES = ("jax", "flax", "optax", "orbax-checkpoint", "numpy")
_CURE = "Give the folder that `jaxtts train` wrote."


class _Start(TypedDict):
    step: Count
    command: list[str]
    changes: list[str]
    devices: str
    revision: str | None
    versions: dict[str, str]


class _Plan(TypedDict):
    from_step: Count
    steps: Count


class _Best(TypedDict):
    step: Count
    value: float


@dataclasses.dataclass
class Run:
    config: dict[str, Any]
    card: StoredCard
    data: str
    network: str  # The one that is exported.
    starts: Annotated[list[_Start], msgspec.Meta(min_length=1)]  # One for each command.
    plans: list[_Plan]  # From `minutes`.
    seconds: Amount
    best: _Best | None
    finished_at: Count | None
    joined_at: Count | None = None  # The step at which the late phases joined.
    kept: Count = 0  # How many earlier models its bundles take along.
    suspects: list[str] | None = None  # The clips that it leaves out.
    folder: Path = Path()  # It is not stored.

    @classmethod
    def load(cls, folder: Path) -> "Run":
        run = read_record(folder / "run.json", "run", _CURE, cls)
        with reporting_damage(folder / "run.json", _CURE):
            Card.from_json(run.card)
            return dataclasses.replace(
                run, config=from_portable_paths(run.config, folder), folder=folder
            )

    @classmethod
    def find(cls, folder: Path) -> "Run | None":
        return cls.load(folder) if (folder / "run.json").exists() else None

    @classmethod
    def new(cls, folder: Path, task: Task, config: TrainConfig) -> "Run":
        card, network = task.card.to_json(), next(iter(task.networks))
        empty: Any = {"starts": [], "plans": [], "seconds": 0.0, "best": None, "finished_at": None}
        fields = dataclasses.asdict(config), card, task.data, network
        return cls(*fields, **empty, suspects=task._suspects, folder=folder)

    def save(self) -> None:
        fields = {name: value for name, value in vars(self).items() if name != "folder"}
        fields["config"] = to_portable_paths(self.config, self.folder)
        fixed = ["network", "data", "kept", *(f"card.{key}" for key in fixed_keys(self.card))]
        for start in self.starts:  # An earlier release's too.
            start["command"] = without_places(start["command"])
            start["changes"] = list(map(without_folders, start["changes"]))
        write_record(self.folder / "run.json", "run", fields, fixed)

    def check_same_model(self, requested: "Run") -> None:
        """Refuses to go on with another model, other symbols or audio settings, or other data."""
        clashes = list(differences(_identity(self), _identity(requested)).values())
        if clashes:
            raise InputError(
                f"{self.folder} holds a different run: {'; '.join(clashes[:6])}. "
                f"Choose a new --out, and add --init {self.folder} to start from its weights."
            )

    def begin(self, step: int, config: TrainConfig) -> None:
        """Records a start or a restart, and says which settings it changes."""
        before, self.config, self.finished_at = self.config, dataclasses.asdict(config), None
        changed = differences(
            to_portable_paths(before, self.folder), to_portable_paths(self.config, self.folder)
        )
        if changed:
            _log.info("Changed settings: %s.", "; ".join(changed.values()))
        revision = _revision()
        if self.starts:
            last = self.starts[-1]
            old, new = last["revision"] or last["versions"].get("jaxtts"), revision or VERSION
            if old != new:
                _log.warning("The code has changed from %s to %s since the last start.", old, new)
        versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
        start = _Start(
            step=step,
            command=sys.argv,
            changes=list(changed.values()),
            devices=devices.describe(),
            revision=revision,
            versions={"jaxtts": VERSION, **versions},
        )
        self.starts.append(start)
        self.save()

    def update_best(self, step: int, value: float) -> bool:
        """Returns whether this validation value is the best so far."""
        is_best = value < (self.best["value"] if self.best else math.inf)
        if is_best:
            self.best = {"step": step, "value": value}
        return is_best

    def bundle(self, step: int, arrays: Arrays) -> Bundle:
        """The model in one of this run's checkpoints."""
        origin = {"step": step, "data": self.data, "jaxtts": VERSION}
        weights = strip_prefix(f"weights/{self.network}/", arrays)
        card, kept = Card.from_json(self.card), load_kept(self.folder, self.kept)
        return Bundle(card, weights, origin, str(self.folder), kept, record="run.json")


def _identity(run: Run) -> dict[str, Any]:
    # Lexicons may differ in any word. The data's identity covers them.
    text = {**(run.card["text"] or {}), "lexicon": None, "corrections": None}
    return {**run.card, "text": text, "the data": run.data}


def _revision() -> str | None:
    """The commit that this code is at, if it is in a git checkout."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None
