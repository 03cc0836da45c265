import atexit
import collections
import functools
import gc
import logging
import math
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

# Before JAX is imported: no accelerator or cloud is looked for, and the user's cache is left alone.
# Workers inherit all this, and so share what they compile.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _cache = tempfile.mkdtemp(prefix="jaxtts-tests-")
    atexit.register(shutil.rmtree, _cache, ignore_errors=True)
    os.environ.update(
        HF_HOME=os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
        XDG_CACHE_HOME=f"{_cache}/home",
        JAX_PLATFORMS="cpu",
        NO_GCE_CHECK="true",
        JAX_TRACEBACK_IN_LOCATIONS_LIMIT="0",  # Only a profiler reads them.
        NUMBA_OPT="0",  # librosa compiles much on its first use, and we call little of it.
        JAX_COMPILATION_CACHE_DIR=_cache,
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.1",
    )

import filelock  # noqa: E402
import hypothesis  # noqa: E402
import pytest  # noqa: E402

import jaxtts  # noqa: E402
from jaxtts.bundle.bundle import Bundle  # noqa: E402
from jaxtts.cli import runner  # noqa: E402
from jaxtts.cli.main import main  # noqa: E402
from jaxtts.data.prepare import prepare  # noqa: E402
from jaxtts.data.prepared import PreparedData  # noqa: E402
from jaxtts.data.source import Source  # noqa: E402
from jaxtts.pipeline.align import align  # noqa: E402
from jaxtts.pipeline.practice import practice_sentences, write_practice_corpus  # noqa: E402
from jaxtts.recipes.gpt_data import encode_data  # noqa: E402
from tests.support import TINY, compiling_quickly, flags  # noqa: E402

hypothesis.settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None
)
hypothesis.settings.load_profile("seeded")

gc.set_threshold(100_000)  # Tracing makes objects by the million, and each full sweep is slow.

Outcome = collections.namedtuple("Outcome", "code out err")


@pytest.fixture(autouse=True)
def plain_logging(caplog):
    """Undoes what a command does to the logger, so that `caplog` hears it."""
    log = logging.getLogger("jaxtts")
    log.handlers.clear()
    log.propagate = True
    caplog.set_level(logging.INFO, "jaxtts")


@pytest.fixture(scope="session", autouse=True)
def unscored_reports():
    """The judges are slow to load. A slow test sees their scores, in a process of its own."""
    with mock.patch("jaxtts.pipeline.report._scores", return_value=[]):
        yield


@pytest.fixture
def cli(capsys):
    def call(*words):
        capsys.readouterr()
        runner.BEGAN = time.monotonic()  # Or else `--minutes` would count from the first test.
        try:
            main(list(map(str, words)))
            code = 0
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def refused(cli):
    """Runs a command that must fail as a user's mistake, and returns its one line."""

    def call(*words):
        outcome = cli(*words)
        errors = [line for line in outcome.err.splitlines() if line.startswith("error: ")]
        assert (outcome.code, outcome.out, len(errors)) == (2, "", 1), outcome
        assert outcome.err.endswith(errors[0] + "\n")
        return errors[0]

    return call


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives a folder that one worker makes for all. A test that changes it must copy it first."""
    base = tmp_path_factory.getbasetemp()
    common = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "common"
    common.mkdir(exist_ok=True)

    def folder(name, make):
        with filelock.FileLock(common / f"{name}.lock"):
            if not (common / name).exists():
                make(common / name)
        return common / name

    return folder


@pytest.fixture(scope="session")
def corpus(made_once):
    return made_once("practice", lambda out: write_practice_corpus(out, practice_sentences()[:40]))


@pytest.fixture(scope="session")
def data(corpus, made_once, tmp_path_factory):
    """The practice corpus, prepared and aligned. Its TextGrids lie beside it."""

    def make(out):
        prepared = prepare(Source([corpus]), out / "data")
        align(Source([prepared.folder]), out / "textgrids", None, math.inf)

    folder = tmp_path_factory.mktemp("data")  # Recipes add annotations, so each worker has a copy.
    shutil.copytree(made_once("prepared", make), folder, dirs_exist_ok=True)
    return PreparedData(folder / "data")


@pytest.fixture(scope="session")
def runs(data, made_once):
    """Gives a run of each tiny model: 8 steps, one a call, with a checkpoint after every two."""

    def train(out):
        extra = {"steps": 8, "steps_per_update": 1, "save_every": 2, "keep_last": 9, "out": out}
        with compiling_quickly():
            main(["train", out.name, str(data.folder), *flags(TINY[out.name] | extra)])

    @functools.cache
    def run(name):
        if name == "gpt":
            encode_data(Bundle.load(run("dvae") / "bundle"), data)
        return made_once(name, train)

    return run


@pytest.fixture(scope="session")
def coded(data, runs):
    """The data, with the tiny VAE's codes in it."""
    encode_data(Bundle.load(runs("dvae") / "bundle"), data)
    return data


@pytest.fixture(scope="session")
def bundled():
    return jaxtts.load_voice()


@pytest.fixture(scope="session")
def voice(runs, tmp_path_factory):
    """A voice that only murmurs."""
    folder = tmp_path_factory.mktemp("voice") / "voice"
    parts = {"acoustic": runs("tacotron"), "duration": runs("duration"), "out": folder}
    main(["assemble", *flags(parts)])
    return folder
