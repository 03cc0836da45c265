"""Installs only what speaking needs, after `pip install --no-deps` of jaxtts itself.

python -m jaxtts.install_speak [FLAGS FOR PIP]

A package's requirements are all or nothing, and a plain install must be able to train. So the
shorter list is the extra `speak`, and this hands it to pip.
"""

import importlib.metadata
import subprocess
import sys

_MARKER = 'extra == "speak"'


def requirements() -> list[str]:
    lines = importlib.metadata.requires("jaxtts") or []
    return [line.partition(";")[0].strip() for line in lines if line.endswith(_MARKER)]


if __name__ == "__main__":
    # pip would otherwise list what training lacks as an error.
    pip = [sys.executable, "-m", "pip", "install", "--no-warn-conflicts"]
    sys.exit(subprocess.call([*pip, *sys.argv[1:], *requirements()]))
