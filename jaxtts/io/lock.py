"""Keeps a second command out of a folder, but lets none that is dead keep anyone out.

On one machine, the system's own lock decides, and it ends with its process. Drive and `gs://` have
no such lock between machines. So the holder also rewrites `.lock` in the folder every two seconds,
and a newcomer takes over only when that has stopped changing.
"""

import contextlib
import json
import logging
import os
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import filelock

from jaxtts.errors import InputError, JaxttsError
from jaxtts.io.outputs import LOCK
from jaxtts.io.paths import absolute
from jaxtts.io.storage import PARTIAL, digest, remove, replacing

_log = logging.getLogger(__name__)

_BEAT = 2.0  # These are all in seconds.
_PATIENCE = 12.0
_LONG_DEAD = 600.0  # By another machine's clock, which may be some minutes out.


def system_lock(path: Path) -> filelock.BaseFileLock:
    """One that stands for `path` among this user's commands on this machine."""
    user = getattr(os, "getuid", str)()  # Users share the temporary folder, but not their files.
    name = f"jaxtts-{digest(os.fspath(absolute(path)), user)}.lock"
    return filelock.FileLock(Path(tempfile.gettempdir(), name))


@contextlib.contextmanager
def locked(folder: Path) -> Iterator["Lock"]:
    local, lock = system_lock(folder), Lock(folder)
    try:
        local.acquire(timeout=0)
    except filelock.Timeout:
        lock.refuse()
    try:
        with lock.held(Path(local.lock_file).with_suffix(".holder")):
            for leftover in folder.glob(f"{PARTIAL}*"):  # Of a command that was killed.
                remove(leftover)
            yield lock
    finally:
        local.release()


class Lock:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / LOCK
        self._holder = uuid.uuid4().hex
        self._released = threading.Event()

    @contextlib.contextmanager
    def held(self, memo: Path) -> Iterator[None]:
        """`memo` names this machine's last holder, which has let the system's lock go."""
        found = self._read()
        if found and not (memo.exists() and memo.read_text() == found["holder"]):
            self._wait_out(found)
        memo.write_text(self._holder)
        self._write()
        beating = threading.Thread(target=self._beat, daemon=True)
        beating.start()
        try:
            yield
        finally:
            self._released.set()
            beating.join()
            with contextlib.suppress(OSError):
                if not self._is_lost():
                    remove(self._path)
                remove(memo)

    def check(self) -> None:
        """A command that slept for long, as on a closed laptop, may have been taken for dead."""
        if self._is_lost():
            raise JaxttsError(
                f"{self._folder} was taken over by {self._other()}, so this one stops "
                "without saving. Leave the folder to that command."
            )

    def refuse(self) -> NoReturn:
        raise InputError(
            f"{self._folder} is in use by {self._other()}. Wait for it, or choose another --out."
        )

    def _other(self) -> str:
        found = self._read()
        return f"process {found['process']} on {found['host']}" if found else "another command"

    def _wait_out(self, found: dict[str, Any]) -> None:
        if time.time() - found["time"] > _LONG_DEAD:
            return
        _log.info("Checking whether %s still uses %s.", self._other(), self._folder)
        end = time.monotonic() + _PATIENCE
        while time.monotonic() < end and (now := self._read()):
            if now != found:
                self.refuse()
            time.sleep(_BEAT / 4)

    def _beat(self) -> None:
        while not self._released.wait(_BEAT):
            with contextlib.suppress(Exception):  # The work itself reports a full or lost disk.
                if not self._is_lost():
                    self._write()

    def _is_lost(self) -> bool:
        found = self._read()
        return bool(found and found["holder"] != self._holder)

    def _read(self) -> dict[str, Any] | None:
        try:
            found = json.loads(self._path.read_bytes())
            return {name: found[name] for name in ("holder", "host", "process", "time")}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _write(self) -> None:
        own = {"holder": self._holder, "host": socket.gethostname(), "process": os.getpid()}
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(own | {"time": time.time()}))
