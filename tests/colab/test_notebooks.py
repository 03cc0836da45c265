"""The notebooks, in a real kernel, at a tiny size. Drive is a stand-in, and nothing is fetched."""

import base64
import importlib.metadata
import io
import os
import re
import sys
import types
import zipfile

import nbformat
import numpy as np
import pytest
import soundfile
from matplotlib.image import imread
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from jaxtts.training.run import Run
from tests.support import ROOT, TINY

NAMES = ["aligner", "gpt", "pitch", "tacotron", "vocoders", "voice"]

STAND_IN = """
import pathlib, sys, types
colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
colab.drive = types.SimpleNamespace(
    mount=lambda place: pathlib.Path(place, "MyDrive").mkdir(parents=True, exist_ok=True)
)
"""


def read(name):
    return nbformat.read(ROOT / "colab" / f"{name}.ipynb", 4)


def tagged(book, tag):
    (cell,) = (cell for cell in book.cells if tag in cell.metadata.get("tags", ()))
    return cell


def tiny(recipe, stage=None, **more):
    settings = TINY[recipe] | {"steps": 2} | more
    return {f"{stage}.{name}": x for name, x in settings.items()} if stage else settings


@pytest.fixture
def execute(tmp_path, monkeypatch, corpus):
    """Runs a notebook with other settings. Returns its text, and its plots and sounds in number."""
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # The time goes on compiling.
    quick = "--xla_cpu_use_fusion_emitters=false"
    monkeypatch.setenv("XLA_FLAGS", f"{os.environ.get('XLA_FLAGS', '')} {quick}".strip())
    (tmp_path / "sitecustomize.py").write_text("import gc; gc.disable()")  # Commands are short.
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def call(name, on_colab=True, until=None, **settings):
        book, settings = read(name), {"CORPUS": str(corpus)} | settings
        if until:
            del book.cells[[cell.source.split("\n")[0] for cell in book.cells].index(until) :]
        own = tagged(book, "parameters")
        assert set(settings) <= set(re.findall(r"^(\w+) =", own.source, re.MULTILINE))
        own.source += "".join(f"\n{key} = {value!r}" for key, value in settings.items())
        own.source += STAND_IN * on_colab
        # A kernel that has started JAX would keep a TPU from the commands.
        book.cells.append(nbformat.v4.new_code_cell("assert 'jax' not in sys.modules"))
        NotebookClient(book, resources={"metadata": {"path": tmp_path}}).execute()
        outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
        shown = [output.get("data", {}) for output in outputs]
        plots = [imread(_file(item["image/png"])) for item in shown if "image/png" in item]
        players = "".join(item.get("text/html", "") for item in shown)
        sounds = [soundfile.read(_file(x))[0] for x in re.findall(r'wav;base64,([^"]+)', players)]
        assert all(np.ptp(item) > 0 for item in [*plots, *sounds])
        return "".join(output.get("text", "") for output in outputs), len(plots), len(sounds)

    return call


def _file(encoded):
    return io.BytesIO(base64.b64decode(encoded))


@pytest.mark.slow
@pytest.mark.long
def test_voice_needs_no_corpus_and_no_colab(execute, tmp_path):
    text, *shown = execute("voice", False, CORPUS="", TRAINING=tiny("parallel", "parallel"))
    assert shown == [4, 3] and "Devices: 1 × cpu" in text and "espeak-ng reads one" in text
    assert (tmp_path / "jaxtts-runs" / "voice" / "voice" / "voice.json").exists()


@pytest.mark.slow
@pytest.mark.long
def test_aligner(execute):
    _, *shown = execute("aligner", TRAINING=tiny("aligner"))
    assert shown == [4, 2]


@pytest.mark.slow
@pytest.mark.long
def test_tacotron_keeps_its_run_on_drive_and_resumes_in_a_new_kernel(execute, tmp_path):
    text, *shown = execute("tacotron", DURATION=tiny("duration"), TACOTRON=tiny("tacotron"))
    assert shown == [5, 2] and "resumed" not in text
    more = {"DURATION": tiny("duration"), "TACOTRON": tiny("tacotron", steps=4)}
    text, *shown = execute("tacotron", until="## Hear it", **more)
    assert shown == [4, 1] and "resumed from step 2" in text and "clip at step 4" in text
    run = Run.load(tmp_path / "drive" / "MyDrive" / "jaxtts" / "tacotron" / "tacotron")
    assert [start["step"] for start in run.starts] == [0, 2] and run.finished_at == 4


@pytest.mark.slow
@pytest.mark.long
def test_pitch(execute):
    _, *shown = execute("pitch", TRAINING=tiny("pitch"))
    assert shown == [5, 1]


@pytest.mark.slow
@pytest.mark.long
def test_vocoders_from_scratch_and_then_with_the_exported_checkpoint(execute, corpus, tmp_path):
    settings = tiny("hifigan", **{"model.paired": False, "model.block_dilations": "[[1,2]]"})
    given = {"MODEL": "hifigan", "RECORDING": str(corpus / "wavs" / "practice_001.wav")}
    _, *shown = execute("vocoders", FOLDER="first", TRAINING=settings, **given)
    assert shown == [5, 5]
    checkpoint = str(tmp_path / "first" / "exported" / "generator.pt")
    text, *shown = execute("vocoders", until="## Train", CHECKPOINT=checkpoint, **given)
    assert shown == [2, 2] and "converted: hifigan for 22050 Hz" in text


@pytest.mark.slow
@pytest.mark.long
def test_gpt(execute):
    settings = tiny("dvae", "dvae") | tiny("parallel", "teacher") | tiny("gpt", "gpt")
    _, *shown = execute("gpt", TEXT="Hello.", TRAINING=settings)
    assert shown == [5, 2]


@pytest.mark.slow
def test_a_failing_command_stops_the_notebook(execute):
    with pytest.raises(CellExecutionError, match="jaxtts prepare failed. nowhere does not exist"):
        execute("aligner", CORPUS="nowhere")


def test_the_notebooks_are_valid_have_no_outputs_and_install_alike():
    assert sorted(path.stem for path in (ROOT / "colab").glob("*.ipynb")) == NAMES
    books = list(map(read, NAMES))
    for book in books:
        nbformat.validate(book)
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in book.cells)
    sources = {re.sub(r"\nextras = .*", "", tagged(book, "install").source) for book in books}
    assert len(sources) == 1


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Runs the install cell. pip is real, but has no index and changes nothing."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    for name in ("NO_INDEX", "DRY_RUN", "DISABLE_PIP_VERSION_CHECK"):
        monkeypatch.setenv(f"PIP_{name}", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    (tmp_path / "flax").mkdir()  # The cell imports it from here, which is quick.
    for name in "__init__.py", "nnx.py":
        (tmp_path / "flax" / name).touch()

    def call(source, name="voice"):
        names = {"SOURCE": str(source), "CHECKPOINT": "aligner.pt"}
        exec(tagged(read(name), "install").source, names)
        return names

    return call


def wheel(folder, name, version, *needs):
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {need}\n" for need in needs)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    return path


def test_pip_installs_what_is_missing_but_stops_before_it_would_move_jax(install, tmp_path):
    wheel(tmp_path, "jax", "99")
    wheel(tmp_path, "missing", "99")
    names = install(wheel(tmp_path, "harmless", "1", "missing>=99"))
    assert "Would install missing-99" in names["done"].stdout
    assert {"jax", "jaxlib", "flax", "numpy"} <= names["held"].keys()
    with pytest.raises(RuntimeError, match=re.escape(f"jax=={importlib.metadata.version('jax')}")):
        install(wheel(tmp_path, "greedy", "1", "jax>=99"))


def test_the_hosts_tensorflow_serves_but_a_flax_that_fails_is_replaced(
    install, tmp_path, monkeypatch
):
    (tmp_path / "flax" / "nnx.py").write_text("raise ImportError")
    for name in "flax", "tensorflow", "tensorflow_cpu", "torch", "unwanted":
        wheel(tmp_path, name, "99")
    (tmp_path / "tensorflow-2.20.0.dist-info").mkdir()  # The cell sees it, though pip does not.
    (tmp_path / "tensorflow-2.20.0.dist-info" / "METADATA").write_text(
        "Name: tensorflow\nVersion: 2.20.0\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    needs = "tensorflow-cpu>=99", 'torch>=99; extra == "legacy"', 'unwanted; extra == "dev"'
    source = wheel(tmp_path, "jaxtts", "1", *needs)
    printed = install(source, "aligner")["done"].stdout  # Its checkpoint needs torch.
    assert "Would install flax-99 tensorflow-99 torch-99\n" in printed


def test_kaggle_has_no_drive_and_a_bare_host_needs_a_source(install, tmp_path, monkeypatch):
    def mount(_):
        raise NotImplementedError

    colab = types.SimpleNamespace(drive=types.SimpleNamespace(mount=mount))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    assert install("")["home"] == tmp_path / "jaxtts-runs"
    monkeypatch.setattr(importlib.metadata, "distributions", lambda **_: iter([]))
    with pytest.raises(RuntimeError, match="Set SOURCE"):
        install("")
