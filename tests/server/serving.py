"""A real `jaxtts serve`, on ports that are free."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Server(NamedTuple):
    url: str
    wyoming: str | None
    log: Path
    process: subprocess.Popen


@contextlib.contextmanager
def serving(folder, *flags, key="", python=sys.executable):
    command = [python, "-m", "jaxtts", "serve", "--port", "0", *map(str, flags)]
    log, environment = folder / "server.log", os.environ | {"JAXTTS_API_KEY": key}
    with log.open("w") as errors:
        pipes = {"stdout": subprocess.PIPE, "stderr": errors, "text": True}
        process = subprocess.Popen(command, cwd=folder, env=environment, **pipes)
    try:
        lines = [process.stdout.readline() for _ in range(1 + ("--wyoming_port" in flags))]
        assert all(lines), log.read_text()
        url, *wyoming = (line.split()[-1] for line in lines)
        yield Server(url, wyoming[0] if wyoming else None, log, process)
    finally:
        process.kill()
        process.communicate()
