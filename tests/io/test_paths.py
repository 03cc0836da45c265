"""Data, runs and voices at `gs://` paths, through the real clients and a stand-in on loopback."""

import json
import os

import pytest

from jaxtts.io.paths import as_path
from tests.bucket import bucket
from tests.support import TINY, flags, python

# Several commands in one process, which alone is given the stand-in.
SCRIPT = """
import json, sys
from jaxtts.cli.main import main
for words in json.loads(sys.argv[1]):
    try:
        main(words)
    except SystemExit as stop:
        print("exit", stop.code, file=sys.stderr)
"""


@pytest.fixture
def in_cloud(tmp_path):
    with bucket(tmp_path) as (_, environment):
        yield lambda *commands: python(
            "-c", SCRIPT, json.dumps(commands, default=str), **environment
        )


def test_a_run_in_a_bucket_resumes_and_equals_one_on_disk(in_cloud, corpus, runs, tmp_path):
    data, run, voice = (f"gs://bucket/my {name}" for name in ("data", "run", "voice"))
    settings = TINY["parallel"] | {"steps_per_update": 1, "save_every": 2, "keep_last": 2}
    train = ["train", "parallel", data, "--out", run, *flags(settings)]
    done = in_cloud(
        ["prepare", corpus, "--out", data],
        ["align", data, "--out", tmp_path / "grids"],
        [*train, "--steps=4"],
        [*train, "--steps=8"],
        ["assemble", "--acoustic", f"{run}/checkpoints/2", "--out", voice],
        ["assemble", "--acoustic", f"{run}/checkpoints/8", "--out", voice],
        ["say", "Hello", "--voice", voice, "--out", tmp_path / "far.wav"],
        ["assemble", "--acoustic", runs("parallel"), "--out", tmp_path / "voice"],
        ["say", "Hello", "--voice", tmp_path / "voice", "--out", tmp_path / "near.wav"],
        ["train", "parallel", data, "--out", voice],
        ["train", "parallel", "gs://lacking/data", "--out", run],
        ["prepare", data, "--out", tmp_path / "again"],
    )
    errors = [line for line in done.stderr.splitlines() if line.startswith(("error", "exit"))]
    assert errors[1::2] == ["exit 2"] * 4, done.stderr
    assert f"no checkpoint {run}/checkpoints/2. Choose from: 6, 8, best" in errors[0]
    assert f"{voice} holds files, and is not a run folder" in errors[2]
    assert "Cannot open the bucket gs://lacking: it does not exist" in errors[4]
    assert "Copy the recordings to a local folder" in errors[6]
    assert "resumed from step 4" in done.stderr
    assert (tmp_path / "far.wav").read_bytes() == (tmp_path / "near.wav").read_bytes()


def test_a_local_path_is_as_typed_but_for_the_home_folder():
    assert as_path("~/voice") == as_path(os.environ["HOME"]) / "voice"
    assert as_path("~voice").name == "~voice"
