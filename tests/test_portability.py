"""Speaking and serving need few packages, and nothing that only Unix has."""

import configparser
import re

from tests.support import ROOT

_FOR_SPEAKING = "audio", "books", "bundle", "cli", "io", "piper", "server", "synthesis", "text"
_ONLY_UNIX = re.compile(
    r"\b(import|from) (fcntl|termios|tty|pty|resource|pwd|grp|select)\b|add_signal_handler"
    r"|\bos\.(fork|get\w*[ug]id|sched_\w+|set_blocking|killpg|mkfifo|uname|pread)\b"
    r"|\bSIG(HUP|KILL|PIPE|ALRM|USR)|AF_UNIX|reuse_port|[\"']/(tmp|dev|proc)\b"
)


def test_the_small_list_is_a_part_of_the_full_one():
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    small = set(setup["options.extras_require"]["speak"].strip().splitlines())
    assert small < set(setup["options"]["install_requires"].splitlines())


def test_no_call_that_only_unix_has():
    files = [path for name in _FOR_SPEAKING for path in (ROOT / "jaxtts" / name).rglob("*.py")]
    assert len(files) > 100
    assert not [path for path in files if _ONLY_UNIX.search(path.read_text("utf-8"))]
