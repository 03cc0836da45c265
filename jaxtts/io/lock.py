"""Keeps a second command out of a folder. The lock of a command that has died expires.

On one machine, the system's lock decides, and it ends with its process. Drive and `gs://` have no
such lock between machines. So the holder also rewrites `.lock` in the folder every two seconds,
and another command takes over only when that heartbeat has stopped.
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
from typing import Any

import filelock

from jaxtts.errors import InputError, JaxttsError
from jaxtts.io.outputs import LOCK
from jaxtts.io.paths import absolute
from jaxtts.io.storage import PARTIAL, digest, remove, replacing

_log = logging.getLogger(__name__)

_HEARTBEAT = 2.0  # These are all in seconds.
_PATIENCE = 12.0
_EXPIRED = 600.0  # By another machine's clock, which may be some minutes out.


def system_lock(path: Path) -> filelock.BaseFileLock:
    """One that stands for `path` among this user's commands on this machine."""
    user = getattr(os, "getuid", str)()  # Users share the temporary folder, but not their files.
    name = f"jaxtts-{digest(os.fspath(absolute(path)), user)}.lock"
    return filelock.FileLock(Path(tempfile.gettempdir(), name))


@contextlib.contextmanager
def locked(folder: Path) -> Iterator["Lock"]:
    local, lock = system_lock(folder), Lock(folder)
    try:
        acquired = local.acquire(timeout=0)
    except filelock.Timeout:
        raise lock.in_use_error() from None
    with acquired, lock.held(Path(local.lock_file).with_suffix(".holder")):
        yield lock


class Lock:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / LOCK
        self._holder = uuid.uuid4().hex
        self._released = threading.Event()

    @contextlib.contextmanager
    def held(self, last_holder: Path) -> Iterator[None]:
        """The file `last_holder` names this machine's last holder, which must have ended."""
        stamp = self._read()
        if stamp and not (last_holder.exists() and last_holder.read_text() == stamp["holder"]):
            self._wait_for_expiry(stamp)
        last_holder.write_text(self._holder)
        self._write()
        for leftover in self._folder.glob(f"{PARTIAL}*"):  # Of a command that was killed.
            remove(leftover)
        heartbeat = threading.Thread(target=self._heartbeat, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            self._released.set()
            heartbeat.join()
            with contextlib.suppress(OSError):
                if not self._is_lost():
                    remove(self._path)
                remove(last_holder)

    def check(self) -> None:
        """A command that slept for long, as on a closed laptop, may have been taken for dead."""
        if self._is_lost():
            cause = f"was taken over by {self._describe_holder()}, so this one stops without saving"
            raise JaxttsError(f"{self._folder} {cause}. Leave the folder to that command.")

    def in_use_error(self) -> InputError:
        cure = "Wait for it, or choose another --out."
        return InputError(f"{self._folder} is in use by {self._describe_holder()}. {cure}")

    def _describe_holder(self) -> str:
        stamp = self._read()
        return f"process {stamp['process']} on {stamp['host']}" if stamp else "another command"

    def _wait_for_expiry(self, stamp: dict[str, Any]) -> None:
        if time.time() - stamp["time"] > _EXPIRED:
            return
        _log.info("Checking whether %s still uses %s.", self._describe_holder(), self._folder)
        end = time.monotonic() + _PATIENCE
        while time.monotonic() < end and (now := self._read()):
            if now != stamp:
                raise self.in_use_error()
            time.sleep(_HEARTBEAT / 4)

    def _heartbeat(self) -> None:
        while not self._released.wait(_HEARTBEAT):
            with contextlib.suppress(Exception):  # The work itself reports a full or lost disk.
                if not self._is_lost():
                    self._write()

    def _is_lost(self) -> bool:
        stamp = self._read()
        return bool(stamp and stamp["holder"] != self._holder)

    def _read(self) -> dict[str, Any] | None:
        try:
            stamp = json.loads(self._path.read_bytes())
            return {name: stamp[name] for name in ("holder", "host", "process", "time")}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _write(self) -> None:
        stamp = {"holder": self._holder, "host": socket.gethostname(), "process": os.getpid()}
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(stamp | {"time": time.time()}))
