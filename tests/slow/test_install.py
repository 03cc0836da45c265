"""The package as users install it: in a new environment, without extras, outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support import ROOT


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder / "bin"


@pytest.mark.slow
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_the_installed_package_speaks_and_the_wheel_runs_the_demo(environment, tmp_path, form):
    if form == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", cwd=ROOT)
        package = next((tmp_path / "dist").glob("*.whl"))
        assert {"LICENSE", "NOTICE"} <= {Path(n).name for n in zipfile.ZipFile(package).namelist()}
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    call(environment / "pip", "uninstall", "--yes", "jaxtts", cwd=tmp_path)
    call(environment / "pip", "install", "-c", ROOT / "constraints.txt", package, cwd=tmp_path)

    call(environment / "jaxtts", "say", "Hello", "--out", "bundled.wav", cwd=tmp_path)
    assert soundfile.read(tmp_path / "bundled.wav")[0].std() > 0.01
    if form == "git":  # pip has built the same wheel, so it lacks only what was never committed.
        assert not call(
            "git", "ls-files", "--others", "--exclude-standard", "jaxtts", cwd=ROOT
        ).stdout
        return
    done = call(environment / "jaxtts", "demo", "--minutes", "1", cwd=tmp_path)

    assert "hello.wav" in done.stdout and "Traceback" not in done.stderr
    wave, rate = soundfile.read(tmp_path / "jaxtts-demo" / "hello.wav")
    assert len(wave) > 2 * rate and np.abs(wave).max() > 0.01
    assert "<audio" in (tmp_path / "jaxtts-demo" / "voice" / "report.html").read_text()
