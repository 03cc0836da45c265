"""The install cell, for real, in environments with Colab's packages. Run by `make test-colab`.

Each takes minutes and several GB. The lists are from googlecolab/backend-info, cut down to what
jaxtts needs, what needs TensorFlow, and the GPU's plug-in. They lack libtpu, and everything
computes on the CPU.
"""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import ROOT, TINY

EVERYWHERE = """
    flax==0.11.2 numpy==2.1.3 charset-normalizer==3.4.9 etils==1.14.0 h5py==3.14.0 ipython==7.34.0
    Jinja2==3.1.6 keras==3.13.2 matplotlib==3.10.0 optax==0.2.8 pandas==2.2.3 PyYAML==6.0.3
    requests==2.32.4 scipy==1.16.3 soundfile==0.14.0 soxr==1.1.0 tensorflow-datasets==4.9.10
"""
AUGUST = f"{EVERYWHERE} jax==0.7.2 jaxlib==0.7.2"  # Of 2026.
LATER = f"{EVERYWHERE} orbax-checkpoint==0.12.8 ml_dtypes==0.6.0 absl-py==2.0.0 grpcio==1.85.0"
TENSORFLOW_20 = "tensorflow==2.20.0 tf_keras~=2.20.0 protobuf==5.29.6 gcsfs rich==13.9.4"
# PyPI has only torch's CUDA builds, so they stand in for the others.
RUNTIMES = {
    "cpu": f"{AUGUST} {TENSORFLOW_20} torch==2.11.0",
    "gpu": f"{AUGUST} {TENSORFLOW_20} torch==2.11.0 jax-cuda12-plugin==0.7.2",
    "tpu": f"{AUGUST} protobuf==7.35.1 torch==2.9.0",
    "later-gpu": f"{LATER} jax==0.11.1 jaxlib==0.11.1 jax-cuda13-plugin==0.11.1 torch==2.11.0 "
    "tensorflow==2.21.0 tf_keras==2.21.0 protobuf==6.33.6 gcsfs==2025.12.0 rich==13.9.4",
    "later-tpu": f"{LATER} jax==0.11.2 jaxlib==0.11.2 torch==2.14.1 "
    "protobuf==7.36.2 fsspec==2026.2.0",
}
BOTH_WORK = """
import jax, tensorflow as tf
(numbers,) = tf.data.Dataset.range(4).map(lambda x: 2 * x).batch(4).as_numpy_iterator()
print(jax.jit(lambda x: x @ x)(numbers))
"""


@pytest.fixture
def python(tmp_path):
    """Runs a new environment's Python, and returns what it printed."""
    program = shutil.which(os.environ.get("NEW_PYTHON", "python3.13"))
    if not program:
        pytest.skip("needs Python 3.13, as python3.13 or $NEW_PYTHON")
    subprocess.run([program, "-m", "venv", tmp_path / "venv"], check=True)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*arguments):
        command = [tmp_path / "venv" / "bin" / "python", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    yield call
    shutil.rmtree(tmp_path / "venv")


def versions(python):
    listed = json.loads(python("-m", "pip", "list", "--format", "json"))
    return {item["name"].lower().replace("_", "-"): item["version"] for item in listed}


def cells(name, *tags):
    book = json.loads((ROOT / "colab" / f"{name}.ipynb").read_bytes())
    tagged = {tag: cell for cell in book["cells"] for tag in cell["metadata"].get("tags", ())}
    return ["".join(tagged[tag]["source"]) for tag in tags]


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_install_cell_leaves_the_hosts_jax_and_one_tensorflow(
    runtime, python, corpus, tmp_path
):
    python("-m", "pip", "install", "uv")  # It builds the host in a fraction of pip's time.
    python("-m", "uv", "pip", "install", "--upgrade", "pip", *RUNTIMES[runtime].split())
    before = versions(python)
    source = tmp_path / "my drive's $HOME" / "jaxtts"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))

    settings, install = cells("vocoders", "parameters", "install")  # It needs the most.
    python("-c", f"{settings}\nSOURCE = {str(source)!r}\n{install}")

    after = versions(python)
    moved = {name: (old, after[name]) for name, old in before.items() if after[name] != old}
    print("Moved:", moved, "Added:", {name: after[name] for name in after.keys() - before.keys()})
    held = ("jax", "numpy", "tensorflow")
    assert not [name for name in moved if name.startswith(held)]
    assert ("flax" in moved) == runtime.startswith("later")  # Theirs cannot import `nnx`.
    assert len(after.keys() & {"tensorflow", "tensorflow-cpu"}) == 1
    assert python("-c", BOTH_WORK).split() == ["56"]

    flags = TINY["melgan"] | {"steps": 2}
    python(
        "-c",
        f"""
from jaxtts.notebook import run, start
start("work")
run("prepare", {str(corpus)!r}, out="data")
run("train", "melgan", "data", out="run", **{flags})
run("export", {str(ROOT / "tests" / "fixtures" / "v2" / "melgan")!r}, out="melgan.pt")
run("say", "Hello.", out="hello.mp3")
run("vocode", "hello.mp3", vocoder="melgan.pt", out="again")
""",
    )
    assert (tmp_path / "again" / "hello.wav").stat().st_size > 10_000
