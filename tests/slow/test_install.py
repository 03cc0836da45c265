"""The package as users install it: in a new environment, without extras, outside the checkout."""

import os
import subprocess
import sys
from urllib.request import urlopen

import numpy as np
import pytest
import soundfile

from tests.server.serving import serving
from tests.support import ROOT


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    call(
        sys.executable, "-m", "build", "--outdir", dist := tmp_path_factory.mktemp("dist"), cwd=ROOT
    )
    return next(dist.glob("*.whl"))


def megabytes(folder):
    return int(call("du", "-sk", folder, cwd=ROOT).stdout.split()[0]) * 1024 / 1e6


@pytest.mark.slow
def test_the_small_install_speaks_and_serves_and_the_full_one_trains(wheel, tmp_path):
    """One environment, which then grows as a user's would."""
    programs = (folder := tmp_path / "environment") / "bin"
    call(
        "make",
        "install-speak",
        f"VENV={folder}",
        f"FROM={wheel}",
        f"PYTHON={sys.executable}",
        cwd=ROOT,
    )
    assert megabytes(folder) <= 450

    def jaxtts(*words):
        return call(programs / "jaxtts", *words, cwd=tmp_path)

    (tmp_path / "a.md").write_text("# Prix\n\nPay ₴5, *Zoë*.", "utf-16")
    (tmp_path / "words").write_text("Zoë zoh-ee", "utf-8")
    jaxtts("export", "default", "--out", "a.zip")
    flags = "--voice", "a.zip", "--lexicon", "words", "--timings", "a.TextGrid"
    jaxtts("say", "--file", "a.md", "--out", "a.m4b", *flags)
    jaxtts("say", "Hello", "--out", "a.mp3", "--sample_rate", "24000")
    assert soundfile.read(tmp_path / "a.mp3")[0].std() > 0.01
    assert jaxtts("normalize", "3 km", "--language", "de").stdout == "drei kilometer\n"
    assert "ˈɛs" in jaxtts("normalize", "S", "--phonemes", "--lexicon", "words").stdout
    assert "kathleen" in jaxtts("info").stdout and "--speed" in jaxtts("say", "--help").stderr
    with serving(tmp_path, "--wyoming_port", 0, python=programs / "python") as server:
        assert b"<textarea" in urlopen(server.url).read()
        assert len(urlopen(f"{server.url}/v1/audio/speech", b'{"input": "Hi."}').read()) > 2000
    tacotron = ROOT / "tests" / "fixtures" / "v1" / "voice"
    for words in [["demo"], ["check", "."], ["say", "Ab", "--voice", tacotron, "--out", "b.wav"]]:
        done = subprocess.run([programs / "jaxtts", *words], cwd=tmp_path, capture_output=True)
        assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr
        assert b"pip install ." in done.stderr

    call(programs / "pip", "install", "-c", ROOT / "constraints.txt", wheel, cwd=tmp_path)
    assert len(jaxtts("export", "default", "--out", "a.onnx").stdout.split()) == 3
    done = jaxtts("demo", "--minutes", "1")
    assert "hello.wav" in done.stdout and "Traceback" not in done.stderr
    wave, rate = soundfile.read(tmp_path / "jaxtts-demo" / "hello.wav")
    assert len(wave) > 2 * rate and np.abs(wave).max() > 0.01
    assert "<audio" in (tmp_path / "jaxtts-demo" / "voice" / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["git", pytest.param("checkout", marks=pytest.mark.long)])
def test_the_small_install_is_as_small_from_elsewhere(tmp_path, form):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    source = [f"FROM=git+{ROOT.as_uri()}"] if form == "git" else []
    call("make", "install-speak", f"VENV={tmp_path}", f"PYTHON={sys.executable}", *source, cwd=ROOT)
    call(tmp_path / "bin" / "jaxtts", "say", "Hello", "--out", "bundled.wav", cwd=tmp_path)
    assert soundfile.read(tmp_path / "bundled.wav")[0].std() > 0.01 and megabytes(tmp_path) <= 450
    # pip has built the same wheel as from the checkout, but for what was never committed.
    assert not call("git", "ls-files", "--others", "--exclude-standard", "jaxtts", cwd=ROOT).stdout
