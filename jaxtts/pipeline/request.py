"""What `jaxtts voice` was asked for."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxtts.data.source import Source
from jaxtts.kinds import kinds_with
from jaxtts.pipeline.workspace import Workspace
from jaxtts.recipes.catalog import configure, find_recipe
from jaxtts.recipes.recipe import Stage
from jaxtts.training.run import Run


@dataclasses.dataclass(frozen=True)
class Request:
    source: Source
    out: Path
    minutes: float | None = None
    recipe: str | None = None
    preset: str | None = None
    seed: int | None = None
    init: Path | None = None
    aligner: str | None = None  # A path, or `default`.
    phones: str | None = None
    vocoder: str | None = None
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # As `STAGE.SETTING`.
    keep_suspects: bool = False
    trusted: bool = False  # The texts are known to be right, so none is suspected.
    from_scratch: bool = False  # Without `init`, it may otherwise start from the bundled voice.
    more_minutes: float | None = None  # In place of `minutes`, which include those already used.

    @property
    def work(self) -> Workspace:
        return Workspace.beside(self.out)

    def run_folder(self, name: str) -> Path:
        return self.work.folder / name

    def run(self, stage: Stage) -> Run | None:
        """The stage's run on this corpus, if it has begun."""
        return Run.find(self.run_folder(stage.name))

    def changes_for(self, stage: Stage) -> dict[str, Any]:
        seed, prefix = {} if self.seed is None else {"seed": self.seed}, f"{stage.name}."
        return seed | {
            k.removeprefix(prefix): v for k, v in self.changes.items() if k.startswith(prefix)
        }

    def preset_for(self, stage: Stage) -> str | None:
        """`--preset` is for the models that end up in the voice."""
        return self.preset if stage.part else None

    def suits_the_base(self, stage: Stage) -> bool:
        """Whether nothing is asked for that the bundled voice's model is not."""
        has_own_design = any(n.startswith(("model.", "audio.")) for n in self.changes_for(stage))
        has_own_vocoder = self.vocoder not in (None, *kinds_with("vocoder", "is_shipped"))
        return not (self.from_scratch or self.preset or has_own_design or has_own_vocoder)

    def settings(self, stage: Stage) -> Any:
        earlier, changes = self.work.last_run(stage.name), self.changes_for(stage)
        return configure(find_recipe(stage.recipe), self.preset_for(stage), changes, earlier)
