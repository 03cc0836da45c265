import json
import subprocess
import sys
import tempfile
import time

import pytest

from jaxtts import InputError, JaxttsError
from jaxtts.io import lock
from tests.support import ROOT

HOLD = """
import sys
from pathlib import Path
from jaxtts.io import lock
lock._HEARTBEAT = 0.05
with lock.locked(Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def holder(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdin=-1, stdout=-1) as process:
        assert process.stdout.readline()
        yield process


@pytest.fixture(params=["this machine", "another machine"])
def is_far(request, monkeypatch, tmp_path_factory):
    """Another machine shares the folder, but not the system's locks."""
    monkeypatch.setattr(lock, "_HEARTBEAT", 0.05)
    if request.param == "another machine":
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("far")))
    return request.param == "another machine"


def test_a_second_command_is_refused_until_the_first_ends(holder, is_far, tmp_path):
    refusal = pytest.raises(InputError, match=f"is in use by process {holder.pid} on ")
    with refusal, lock.locked(tmp_path):
        pass
    holder.stdin.close()
    assert holder.wait() == 0 and not list(tmp_path.iterdir())


def test_a_dead_command_keeps_nobody_out(holder, is_far, tmp_path, monkeypatch, caplog):
    holder.kill()
    holder.wait()
    monkeypatch.setattr(lock, "_PATIENCE", 0.3)
    assert (tmp_path / ".lock").exists()
    with lock.locked(tmp_path) as held:
        held.check()
    assert ("Checking whether" in caplog.text) == is_far
    assert not (tmp_path / ".lock").exists()


def other(seconds_ago):
    return json.dumps(
        {"holder": "x", "host": "tpu", "process": 7, "time": time.time() - seconds_ago}
    )


@pytest.mark.parametrize("left", ["", "\0\0", "[]", other(3600)], ids=range(4))
def test_an_old_or_spoilt_lock_is_not_even_waited_for(tmp_path, caplog, left):
    (tmp_path / ".lock").write_text(left)
    with lock.locked(tmp_path) as held:
        held.check()
    assert not caplog.text


def test_a_command_that_was_taken_for_dead_gives_way(tmp_path):
    with lock.locked(tmp_path) as held, pytest.raises(JaxttsError, match="process 7 on tpu"):
        (tmp_path / ".lock").write_text(other(0))
        held.check()
    assert "tpu" in (tmp_path / ".lock").read_text()
