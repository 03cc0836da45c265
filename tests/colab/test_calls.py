"""`jaxtts.notebook`, outside a kernel."""

import subprocess
import sys

import pytest

from jaxtts import InputError, JaxttsError, notebook


@pytest.fixture
def child(monkeypatch):
    """Puts a small program in the place of `jaxtts`."""
    popen = subprocess.Popen

    def use(code):
        command = [sys.executable, "-u", "-c", code]
        monkeypatch.setattr(subprocess, "Popen", lambda _, **options: popen(command, **options))

    return use


def test_text_arrives_as_given_empty_flags_are_left_out_and_a_mistake_raises(capsys):
    notebook.run("normalize", "--it's $2", lines="", language=None)
    assert "it's two dollars" in capsys.readouterr().out
    with pytest.raises(InputError, match="normalize failed. There is no flag --speed"):
        notebook.run("normalize", "a", speed=0)


@pytest.mark.parametrize(
    ("code", "words"),
    [("raise SystemExit(3)", "code 3"), ("import signal; signal.raise_signal(9)", "memory")],
)
def test_a_command_that_dies_raises(child, code, words):
    child(code)
    with pytest.raises(JaxttsError, match=words):
        notebook.run("train")


def test_an_interrupt_lets_the_command_save_and_stops_the_cell(child, monkeypatch):
    child(
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print('training')\n"
        "print('saved' if signal.sigtimedwait([2], 60) else 'never told')"
    )
    printed = []

    def interrupting(text, **_):
        printed.append(text)
        if len(printed) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(notebook, "print", interrupting, raising=False)
    with pytest.raises(KeyboardInterrupt):
        notebook.run("train")
    assert printed == ["training\n", "saved\n"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lost.wav", "does not exist"),
        (".", "is no run"),
        ("a.csv", "holds no pitch"),
        ("a.TextGrid", "needs its audio"),
    ],
)
def test_what_cannot_be_shown_is_named(tmp_path, name, words):
    for file in ("a.csv", "a.TextGrid"):
        (tmp_path / file).write_text("a|Text.\n")
    with pytest.raises(InputError, match=words):
        notebook.show(tmp_path / name)
