"""Preparing again redoes only what changed, and gives what preparing from nothing gives."""

import concurrent.futures
import errno
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile

from jaxtts.corpus.textgrid import write_textgrid
from jaxtts.data import clip_cache
from jaxtts.data import prepare as stage
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.text.tokenizer import Tokenizer
from tests.support import ROOT, buzz, python, write_corpus

RATE = 8000
TEXTS = {f"c{number:02d}": f"A{'h' * (number % 3)}." for number in range(14)}
LETTERS = Tokenizer("characters")
SIZES = {"_MEAN_SAMPLES": 5000, "_MAX_SAMPLES": 9000}  # About two clips a shard.


def record(corpus, name, pitch):
    soundfile.write(corpus / "wavs" / f"{name}.wav", buzz(0.3, RATE, pitch), RATE)


def rewrite(corpus, texts):
    (corpus / "metadata.csv").write_text("".join(f"{k}|{v}\n" for k, v in texts.items()), "utf-8")


def files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def stamps(folder):
    return {(path.name, path.stat().st_mtime_ns) for path in folder.glob("shards/*.npy")}


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    for name, size in SIZES.items():
        monkeypatch.setattr(clip_cache, name, size)
    corpus = write_corpus(tmp_path / "in", TEXTS, seconds=0.1)
    for number, name in enumerate(TEXTS):
        record(corpus, name, 100 + number)
    return corpus


@pytest.fixture
def out(corpus, tmp_path):
    return prepare(Source([corpus], LETTERS, sample_rate=RATE), tmp_path / "data").folder


@pytest.fixture
def cleaned(monkeypatch):
    """The ids of the clips that are cleaned from now on."""
    ids, read = [], stage.read_recording
    monkeypatch.setattr(stage, "read_recording", lambda c, *a: ids.append(c.id) or read(c, *a))
    return ids


@pytest.fixture
def redone(tmp_path, cleaned, caplog):
    """Prepares, compares with preparing from nothing, and returns the clips that were cleaned."""

    def outcome(source, folder):
        cleaned.clear()
        caplog.clear()
        assert prepare(source, folder).clips == PreparedData(folder).clips
        return files(folder), [r.getMessage() for r in caplog.records if r.levelname == "WARNING"]

    def call(corpora, out, tokenizer=LETTERS, sample_rate=RATE, **settings):
        corpora = corpora if isinstance(corpora, list) else [corpora]
        source = Source(corpora, tokenizer, sample_rate=sample_rate, **settings)
        shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
        assert outcome(source, tmp_path / "fresh") == outcome(source, out)
        return sorted(cleaned)

    return call


def test_each_change_redoes_one_clip_and_few_shards(corpus, out, redone, caplog):
    assert len(before := stamps(out)) >= 5
    assert redone(corpus, out) == [] and stamps(out) == before and "up to date" in caplog.text

    rewrite(corpus, texts := TEXTS | {"c07": "Oh."})
    assert redone(corpus, out) == ["c07"] and len(stamps(out) - before) == 1
    assert "Reused 13 clips, and prepared 1." in caplog.text

    before = stamps(out)
    record(corpus, "a", 300)
    rewrite(corpus, texts := texts | {"a": "First."})
    assert redone(corpus, out) == ["a"] and len(stamps(out) - before) <= 2

    before = stamps(out)
    record(corpus, "c10", 310)
    assert redone(corpus, out) == ["c10"] and len(stamps(out) - before) <= 3

    before = stamps(out)
    (corpus / "wavs/c03.wav").unlink()
    assert redone(corpus, out) == [] and len(stamps(out) - before) <= 2
    assert "Skipped c03" in caplog.text


def test_other_splits_or_a_second_corpus_redo_no_clip(corpus, out, redone, tmp_path):
    before, identity = stamps(out), PreparedData(out).identity
    (tmp_path / "val.txt").write_text("c01\nc02")
    assert redone(corpus, out, splits=tmp_path) == [] and stamps(out) == before
    assert PreparedData(out).identity != identity
    assert redone([corpus, write_corpus(tmp_path / "more", {"a": "B."})], out) == ["more/a"]
    assert len(before - stamps(out)) <= 1


def test_other_settings_redo_every_clip(corpus, out, redone):
    assert redone(corpus, out, Tokenizer()) == list(TEXTS)
    assert redone(corpus, out, Tokenizer(), 16000) == list(TEXTS)


def test_an_upgrade_redoes_nothing_until_the_corpus_changes(corpus, out, redone, monkeypatch):
    monkeypatch.setattr(stage, "VERSION", "99")
    before = files(out)
    prepare(Source([corpus], LETTERS, sample_rate=RATE), out)
    assert files(out) == before
    rewrite(corpus, TEXTS | {"c07": "Oh."})
    assert redone(corpus, out) == list(TEXTS)


def test_warnings_come_again_and_name_the_moved_files(corpus, out, redone, tmp_path, caplog):
    wave = buzz(0.3, RATE)
    soundfile.write(corpus / "wavs/c01.wav", np.clip(9 * wave, -1, 1), RATE)
    soundfile.write(corpus / "wavs/c02.wav", np.stack([wave, -wave], 1), RATE)
    (corpus / "wavs/c03.wav").write_text("not audio")
    rewrite(corpus, TEXTS | {"c04": "Ah 😀."})
    assert redone(corpus, out) == ["c01", "c02", "c03", "c04"]
    before = stamps(out)
    corpus, out = corpus.rename(tmp_path / "there"), out.rename(tmp_path / "elsewhere")
    assert redone(corpus, out) == ["c03"] and stamps(out) == before
    for words in ["c01.wav is clipped", "c02.wav: its channels cancel", "c03.wav: damaged"]:
        assert f"there/wavs/{words}" in caplog.text
    assert "no reading: 😀" in caplog.text and "up to date" in caplog.text


def test_textgrids_are_reused_with_their_times_and_words(corpus, out, redone):
    def grid(name, phone):
        tiers = {"phones": [(0.05, 0.123456, phone), (0.2, 0.3, "N")], "words": [(0, 0.3, name)]}
        write_textgrid(corpus / "wavs" / f"{name}.TextGrid", tiers, 0.3)

    (corpus / "metadata.csv").unlink()
    for name, phone in [("c00", "AA"), ("c01", "spn"), ("c02", "OW")]:
        grid(name, phone)
    assert redone(corpus, out, Tokenizer()) == ["c00", "c01", "c02"]
    grid("c02", "IH")
    assert redone(corpus, out, Tokenizer()) == ["c02"]
    assert PreparedData(out).tokenizer.lexicon == {"c00": ("AA", "N"), "c02": ("IH", "N")}


def test_recordings_that_come_twice(corpus, out, redone, tmp_path):
    twin = shutil.copytree(corpus, tmp_path / "twin")
    rewrite(twin, dict.fromkeys(TEXTS, "Oh."))
    assert len(redone([corpus, twin], out)) == 14 and redone([corpus, twin], out) == []


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


def test_a_damaged_shard_is_redone(corpus, out, cleaned):
    clips, intact = PreparedData(out).clips, files(out)
    in_shard = {clip.id for clip in clips if clip.shard == clips[7].shard}
    for suffix, damage in [
        (".npy", Path.unlink),
        (".npy", lambda path: os.truncate(path, 1000)),
        (".npy", lambda path: flip(path, 10)),
        (".npy", lambda path: flip(path, -9)),
        (".json", Path.unlink),
        (".json", lambda path: os.truncate(path, 100)),
        (".json", lambda path: flip(path, path.read_bytes().index(b"<sil>") + 1)),
    ]:
        damage(out / "shards" / f"{clips[7].shard}{suffix}")
        cleaned.clear()
        prepare(Source([corpus], LETTERS, sample_rate=RATE), out)
        assert set() < set(cleaned) <= in_shard and files(out) == intact


def test_a_full_disk_keeps_the_finished_shards(corpus, out, redone, monkeypatch):
    written, write = [], clip_cache.write_shard

    def write_three(path, waves):
        if len(written) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(len(waves))
        write(path, waves)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(clip_cache, "write_shard", write_three)
        prepare(Source([corpus], LETTERS, sample_rate=9000), out)
    assert len(stamps(out)) == 3 and not (out / "data.json").exists()
    assert redone(corpus, out, sample_rate=9000) == list(TEXTS)[sum(written) :]


_KILLED = """
import os, pathlib, signal, sys
from jaxtts.cli.main import main
from jaxtts.data import clip_cache
vars(clip_cache).update({sizes})
replace, count = pathlib.Path.replace, iter(range(1, 999))
def replace_or_die(partial, path):
    if path.match({pattern!r}) and next(count) == {count}:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(partial, path)
pathlib.Path.replace = replace_or_die
main(sys.argv[1:])
"""


@pytest.mark.parametrize(("pattern", "count"), [("shards/*.json", 4), ("data.json", 1)])
def test_a_kill_keeps_the_finished_shards(corpus, redone, tmp_path, pattern, count):
    script, out = _KILLED.format(sizes=SIZES, pattern=pattern, count=count), tmp_path / "data"
    words = "prepare", corpus, "--out", out, "--characters", "--sample_rate", RATE
    assert python("-c", script, *words, check=False).returncode == -signal.SIGKILL
    with pytest.raises(InputError, match="data.json is missing"):
        PreparedData(out)
    lists = [json.loads(path.read_bytes()) for path in out.glob("shards/[0-9]*.json")]
    kept = sum(len(listing["clips"]) for listing in lists)
    (out / ".lock").unlink(missing_ok=True)
    assert len(lists) >= 3
    assert redone(corpus, out, Tokenizer("characters", "en-us")) == list(TEXTS)[kept:]


def test_data_without_lists_is_kept_until_the_corpus_changes(corpus, out, redone, caplog):
    for path in out.glob("shards/*.json"):
        path.unlink()
    before = files(out)
    prepare(Source([corpus], LETTERS, sample_rate=RATE), out)
    assert files(out) == before and "up to date" in caplog.text
    shutil.copytree(ROOT / "tests/fixtures/v1/data/shards", out / "shards", dirs_exist_ok=True)
    rewrite(corpus, TEXTS | {"c07": "Oh."})
    assert redone(corpus, out) == list(TEXTS)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_threads_read_the_right_waves_and_leave_no_shard_open(out):
    data = PreparedData(out)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        waves = list(pool.map(lambda clip: data.wave(clip, RATE), data.clips * 5))
    assert [np.abs(np.fft.rfft(w, RATE)).argmax() for w in waves] == [*range(100, 114)] * 5
    opened = [str(path.resolve()) for path in Path("/proc/self/fd").iterdir()]
    assert str(out) not in " ".join([*opened, Path("/proc/self/maps").read_text()])

    os.truncate(out / "shards" / f"{data.clips[0].shard}.npy", 200)
    for read in (lambda: data.wave(data.clips[0], RATE), lambda: PreparedData(out)):
        with pytest.raises(InputError, match=r"\.npy is missing or damaged"):
            read()
