"""`VOICE.work`: all that making a voice needs and speaking does not, the recordings included."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxtts.errors import InputError
from jaxtts.io.lock import locked
from jaxtts.io.paths import absolute, is_remote
from jaxtts.io.storage import move
from jaxtts.training.checkpoints import Checkpoints
from jaxtts.training.run import Run

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Workspace:
    """It holds the prepared data, the clock and a run for each stage.

    When the corpus changes, the runs retire to `earlier/1`, `earlier/2` and so on, and new runs
    start from their weights.
    """

    folder: Path

    @classmethod
    def beside(cls, voice: Path) -> "Workspace":
        named = voice if voice.name not in ("", "..") else absolute(voice)
        if not named.name or is_remote(named) and named.parent.name == "":
            raise InputError(f"{voice} has no room beside it to work in. Name a folder inside it.")
        return cls(named.with_name(f"{named.name}.work"))

    def move_out_of(self, voice: Path) -> None:
        """Upgrades a voice that has its `work` folder inside, and recordings in its report."""
        if not (voice / "work" / "data").exists():
            return
        if self.folder.exists():
            raise InputError(
                f"{voice} has two work folders: {voice / 'work'} and {self.folder}. "
                "Move away the one that belongs to another voice."
            )
        with locked(voice):
            if (voice / "report.html").exists():
                move(voice / "report.html", voice / "work" / "review.html")
            move(voice / "work", self.folder)
        _log.info(
            "Moved %s to %s, so that the voice is safe to share.", voice / "work", self.folder
        )

    def last_run(self, stage: str) -> Run | None:
        """The stage's run on this corpus, or else its last one on an earlier corpus."""
        return Run.find(self.folder / stage) or self.retired_run(stage)

    def retired_run(self, stage: str) -> Run | None:
        """The newest that learned anything."""
        for folder in (past / stage for past in reversed(self._rounds())):
            if Checkpoints(folder).steps() or (folder / "bundle").exists():
                return Run.find(folder)
        return None

    def runs(self, stage: str) -> list[Run]:
        runs = (Run.find(folder / stage) for folder in (*self._rounds(), self.folder))
        return list(filter(None, runs))

    def retire(self, names: Sequence[str]) -> Path:
        """Returns where they went. The first goes last, so that a stopped move is done again."""
        number = max((int(path.name) for path in self._rounds()), default=0) + 1
        target = self.folder / "earlier" / str(number)
        for name in reversed(names):
            if (self.folder / name).exists():
                move(self.folder / name, target / name)
        return target

    def _rounds(self) -> list[Path]:
        rounds = (path for path in (self.folder / "earlier").glob("*") if path.name.isdecimal())
        return sorted(rounds, key=lambda path: int(path.name))
