"""Data, runs and voices at `gs://` paths, through the real clients and a stand-in on loopback."""

import json
import os
import re
from pathlib import Path

from jaxtts.bundle import shipped
from jaxtts.io.paths import as_path
from jaxtts.training.sources import open_model
from tests.bucket import bucket
from tests.support import TINY, flags, python, write_corpus

# Several commands in one process, which alone is given the stand-in. It ends with a model's hash.
SCRIPT = """
import json, sys
from jaxtts.cli.main import main
from jaxtts.io.paths import as_path
from jaxtts.training.sources import open_model
for words in json.loads(sys.argv[1]):
    try:
        main(words)
    except SystemExit as stop:
        print("exit", stop.code, file=sys.stderr)
print(open_model(as_path(sys.argv[2])).bundle.identity)
"""


def test_a_run_in_a_bucket_resumes_and_equals_one_on_disk(data, runs, tmp_path):
    small, large, run, voice = (f"gs://bucket/my {x}" for x in ("small", "large", "run", "voice"))
    settings = TINY["duration"] | {"steps_per_update": 1, "save_every": 2, "keep_last": 2}
    train = ["train", "duration", large, "--out", run, *flags(settings)]
    assemble = ["assemble", "--acoustic", shipped.VOICE / "acoustic", "--out"]
    commands = [
        ["prepare", write_corpus(tmp_path / "corpus", {"a": "Hello."}), "--out", small],
        ["align", small, "--out", tmp_path / "grids"],
        [*train, "--steps=4"],
        [*train, "--steps=8"],
        ["assemble", "--acoustic", f"{run}/checkpoints/2", "--out", voice],
        [*assemble, voice],
        ["say", "Hello", "--voice", voice, "--out", tmp_path / "far.wav"],
        [*assemble, tmp_path / "voice"],
        ["say", "Hello", "--voice", tmp_path / "voice", "--out", tmp_path / "near.wav"],
        ["train", "duration", large, "--out", voice],
        ["train", "duration", "gs://lacking/data", "--out", run],
        ["prepare", small, "--out", tmp_path / "again"],
    ]
    on_disk = open_model(runs("duration") / "checkpoints/8").bundle
    with bucket(tmp_path) as (objects, environment):
        for path in filter(Path.is_file, data.folder.rglob("*")):
            objects[f"my large/{path.relative_to(data.folder)}"] = path.read_bytes(), "1"
        del environment["XDG_CACHE_HOME"]  # So the process reuses what that run compiled.
        words = json.dumps(commands, default=str), f"{run}/checkpoints/8"
        done = python("-c", SCRIPT, *words, **environment)
    errors = [line for line in done.stderr.splitlines() if line.startswith(("error", "exit"))]
    assert errors[1::2] == ["exit 2"] * 4, done.stderr
    assert re.search(f"no checkpoint {run}/checkpoints/2. Choose from: .*6, 8, best", errors[0])
    assert f"{voice} holds files, and is not a run folder" in errors[2]
    assert "Cannot open the bucket gs://lacking: it does not exist" in errors[4]
    assert "Copy the recordings to a local folder" in errors[6]
    assert "resumed from step 4" in done.stderr
    assert done.stdout.split()[-1] == on_disk.identity
    assert (tmp_path / "far.wav").read_bytes() == (tmp_path / "near.wav").read_bytes()


def test_a_local_path_is_as_typed_but_for_the_home_folder():
    assert as_path("~/voice") == as_path(os.environ["HOME"]) / "voice"
    assert as_path("~voice").name == "~voice"
