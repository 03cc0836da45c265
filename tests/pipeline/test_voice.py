import base64
import io
import json
import re
import shutil
import signal
import subprocess
import sys
import time

import soundfile

import jaxtts
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.annotations import Alignments
from jaxtts.data.prepared import PreparedData
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.practice import practice_sentences
from jaxtts.recipes import sizes
from tests.support import ROOT, TINY, flags, metrics, shared

STAGES = flags(TINY["parallel"] | {"steps": 120}, "parallel.")


def sounds_in(page):
    found = re.findall('audio/wav;base64,([^"]+)', page.read_text())
    return [soundfile.read(io.BytesIO(base64.b64decode(own)))[0] for own in found]


def test_a_voice_resumes_goes_on_with_a_corrected_corpus_and_is_safe_to_share(
    cli, refused, corpus, tmp_path
):
    corpus = shutil.copytree(corpus, tmp_path / "corpus")
    (corpus / "wavs" / "<b>.wav").write_text("not audio")
    right = (corpus / "metadata.csv").read_text()
    rows = [*right.splitlines(), "lost|Its recording is missing."]
    rows[4] = rows[4][: len(rows[4]) * 2 // 3].rpartition(" ")[0]
    (corpus / "metadata.csv").write_text("\n".join(rows))
    out, work = tmp_path / "voice", tmp_path / "voice.work"
    words = ["voice", str(corpus), "--out", str(out), *STAGES]
    process = subprocess.Popen([sys.executable, "-m", "jaxtts", *words], stderr=subprocess.PIPE)
    log = work / "parallel" / "metrics.jsonl"
    while process.poll() is None and not (log.exists() and "train/loss" in log.read_text()):
        time.sleep(0.02)
    process.terminate()
    assert b"Stopped and saved" in process.communicate()[1]
    assert process.returncode == -signal.SIGTERM and not (out / "voice.json").exists()

    assert "was begun without --keep_suspects" in refused(*words, "--keep_suspects")
    (work / ".jaxtts").unlink()
    work.rename(out / "work")  # Where the first release kept it.
    resumed = cli(*words)
    assert resumed.code == 0 and "parallel: resumed from step" in resumed.err
    suspects = (out / "suspect.txt").read_text().split()
    assert suspects[0] == "practice_005" and len(suspects) < 4
    data = PreparedData(work / "data")
    training = {clip.id for clip in data.split("train")}
    assert "practice_005" in training
    assert f"with {len(training - set(suspects))} examples" in resumed.err
    assert "Aligning" not in resumed.err and "Finding the pitch" not in resumed.err
    assert max(metrics(work / "parallel", "train/loss")) == 120
    assert "is a parallel voice, not a tacotron one" in refused(*words[:4], "--recipe=tacotron")

    shared_files = [path for path in out.rglob("*") if path.is_file()]
    assert {path.name for path in shared_files} == {
        *(".jaxtts", "voice.json", "bundle.json", "weights.safetensors"),
        *("report.html", "suspect.txt", "CREDITS.txt"),
    }
    private = [str(tmp_path), *(clip.text[:25] for clip in data.clips)]
    assert not any(own.encode() in path.read_bytes() for own in private for path in shared_files)
    recordings = {clip.samples for clip in data.clips}
    lengths = {len(sound) for sound in sounds_in(out / "report.html")}
    assert len(lengths) >= 2 and min(lengths) > 0.5 * 22050 and lengths.isdisjoint(recordings)
    assert recordings & {len(sound) for sound in sounds_in(work / "review.html")}
    review = (work / "review.html").read_text()
    assert "<td>practice_005</td>" in review and "&lt;b&gt;" in review and "<b>" not in review

    other = tmp_path / "other"  # The same names and texts, read at another pace.
    shutil.copytree(corpus, other)
    for path in (other / "wavs").glob("practice_*"):
        soundfile.write(path, soundfile.read(path)[0], 19000)
    assert "holds a voice of other recordings" in refused("voice", other, *words[2:])
    assert PreparedData(work / "data").identity == data.identity

    before = Bundle.load(out / "acoustic")
    (corpus / "metadata.csv").write_text(right)
    again = cli(*words[:4], "--parallel.steps=1")
    assert again.code == 0 and "The corpus or its alignment has changed" in again.err
    after = Bundle.load(out / "acoustic")
    assert after.origin["data"] != before.origin["data"] and after.card.model == before.card.model
    assert "practice_005" not in (out / "suspect.txt").read_text()
    moves = [abs(after.weights[n] - x).max() for n, x in before.weights.items() if "kernel" in n]
    assert 0 < max(moves) < 0.01
    assert Bundle.load(work / "earlier/1/parallel/bundle").identity == before.identity
    assert f"{out} is finished" in cli(*words[:4]).err

    shutil.rmtree(work)
    assert "cannot resume" in refused(*words)
    shutil.rmtree(corpus)
    assert len(jaxtts.load_voice(out.rename(tmp_path / "moved")).say("Hello.").wave) > 0


def test_more_work_and_speech_choose_a_larger_model(monkeypatch):
    chosen = [sizes.preset_for(*both) for both in [(10, 600), (900, 15), (30, 50), (900, 600)]]
    assert chosen == ["small", "small", "medium", "large"]
    on_cpu = sizes.machine_worth()
    monkeypatch.setattr(sizes.jax, "default_backend", lambda: "tpu")
    assert (
        sizes.machine_worth() > on_cpu
        and sizes.preset_for(30 * sizes.machine_worth(), 600) == "large"
    )


def test_minutes_count_across_restarts(tmp_path):
    first = Clock(tmp_path / "clock.json", 10, 30, began=time.monotonic() - 240)
    with first.running():
        first.finish("duration")
    again = Clock(tmp_path / "clock.json", None, 30, began=time.monotonic())
    assert again.minutes == 10 and again.used >= 240
    assert again.has_finished("duration") and not again.has_finished("tacotron")
    assert not Clock(tmp_path / "clock.json", 20, 30, time.monotonic()).has_finished("duration")
    assert json.loads((tmp_path / "clock.json").read_text())["version"] == 1


def test_a_long_run_keeps_more_time_for_its_report(tmp_path):
    for minutes, kept in [(5, 15), (120, 36)]:
        clock = Clock(tmp_path / "clock.json", minutes, 30, time.monotonic())
        assert 60 * minutes - kept - 5 < clock.left_to_train <= 60 * minutes - kept


def test_the_test_sentences_are_in_no_corpus_that_we_train_or_tune_on():
    def plain(lines):
        return {re.sub(r"\W", "", line.rpartition("|")[2].lower()) for line in lines}

    files = [ROOT / "benchmarks" / f"sentences_{name}.txt" for name in ("test", "development")]
    files.append(shared("speech/kathleen/metadata.csv"))
    test, *others = (plain(path.read_text().splitlines()) for path in files)
    assert len(test) == 200 and test.isdisjoint(plain(practice_sentences()).union(*others))


def test_a_voice_can_start_from_another_and_use_a_trained_aligner(
    cli, corpus, runs, voice, tmp_path
):
    steps = [
        f"--{s}.{name}=4" for s in ("duration", "tacotron") for name in ("steps", "batch_size")
    ]
    models = ["--init", voice, "--aligner", runs("aligner")]
    assert cli("voice", corpus, "--out", tmp_path / "v", *models, *steps).code == 0
    old, new = (Bundle.load(folder / "acoustic") for folder in (voice, tmp_path / "v"))
    name = "encoder/embedding/embedding"  # Four steps of warm-up barely move it.
    assert new.card == old.card and 0 < abs(new.weights[name] - old.weights[name]).max() < 1e-3
    alignments = Alignments.load(PreparedData(tmp_path / "v.work" / "data"))
    assert alignments.model == Bundle.load(runs("aligner") / "bundle").identity
