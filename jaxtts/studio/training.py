"""Runs `jaxtts voice` for the studio, in a process of its own, and speaks with the result."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from jaxtts.audio.recording import Recording
from jaxtts.errors import InputError
from jaxtts.io.outputs import LOCK
from jaxtts.pipeline.sharing import packed_voice
from jaxtts.studio.notes import FOLDER, Notes
from jaxtts.synthesis.voice import Voice, load_voice

_STALE_SECONDS = 8.0  # Of the lock, which a running command renews every two.


class Training:
    def __init__(self, corpus: Path, out: Path, notes: Notes, flags: list[str]) -> None:
        self._corpus, self.out, self._notes, self._flags = corpus, out, notes, flags
        self._log = corpus / FOLDER / "training.log"
        self._process: subprocess.Popen | None = None
        self._is_stopped, self._loaded = False, dict[int, Voice]()

    def start(self, minutes: float) -> None:
        if self._is_running():
            raise InputError("The voice is being trained already. Wait for it to finish.")
        self._notes.training = time.time(), time.time() + 60 * minutes
        self._notes.save(self._corpus)
        command = [sys.executable, "-P", "-m", "jaxtts", "voice", f"--out={self.out}"]
        command += [f"--more_minutes={minutes}", *self._flags, "--", str(self._corpus)]
        # Ctrl-C reaches it only through `close`. A second signal would end it unsaved.
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self._is_stopped = False

    def stop(self) -> None:
        """It saves its work first."""
        if self._process and self._process.poll() is None and not self._is_stopped:
            self._process.terminate()
            self._is_stopped = True

    def close(self) -> None:
        self.stop()
        if self._process:
            self._process.wait()

    def state(self) -> dict[str, Any]:
        began, end = self._notes.training or (0, 0)
        is_running, failure = self._is_running(), None
        if self._process and self._process.returncode and not self._is_stopped:
            failure = self._failure()
        return {
            "is_running": is_running,
            "can_stop": bool(self._process) and is_running and not self._is_stopped,
            "is_stopped": self._is_stopped,
            "seconds": end - began,
            "seconds_left": max(end - time.time(), 0),
            "failure": failure,
            "has_voice": (self.out / "voice.json").exists(),
            "folder": str(self.out),
        }

    def say(self, text: str) -> bytes:
        stamp = self._check_has_voice()
        if stamp not in self._loaded:
            self._loaded = {stamp: load_voice(self.out)}
        speech = self._loaded[stamp].say(text)
        return Recording(speech.wave, speech.sample_rate).wav_bytes()

    def packed(self) -> bytes:
        self._check_has_voice()
        return packed_voice(self.out)

    def _check_has_voice(self) -> int:
        """Returns when it was written."""
        if not (self.out / "voice.json").exists():
            raise InputError("There is no voice yet. Train it first.")
        return (self.out / "voice.json").stat().st_mtime_ns

    def _is_running(self) -> bool:
        """Training outlives a studio that is killed, and the next one waits for it."""
        if self._process:
            return self._process.poll() is None
        with contextlib.suppress(OSError):
            lock = self.out.with_name(f"{self.out.name}.work") / LOCK
            return time.time() - lock.stat().st_mtime < _STALE_SECONDS
        return False

    def _failure(self) -> str:
        lines = self._log.read_text("utf-8", "replace").splitlines()
        errors = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
        unknown = f"Training ended early, perhaps for lack of memory or disk. See {self._log}."
        return errors[-1] if errors else unknown
