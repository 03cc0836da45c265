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
from jaxtts.data.alignments import Alignments
from jaxtts.data.prepared import PreparedData
from jaxtts.pipeline import sizes
from jaxtts.pipeline.clock import Clock
from jaxtts.pipeline.practice import practice_sentences
from tests.support import ROOT, TINY, flags, metrics, shared

STAGES = flags(TINY["parallel"] | {"steps": 120}, "parallel.") + ["--vocoder=griffin-lim"]


def test_a_stopped_voice_resumes_reports_and_can_be_moved(cli, refused, corpus, tmp_path):
    corpus = shutil.copytree(corpus, tmp_path / "corpus")
    (corpus / "wavs" / "<b>.wav").write_text("not audio")
    rows = (corpus / "metadata.csv").read_text().splitlines()
    rows[4] = rows[4][: len(rows[4]) * 2 // 3].rpartition(" ")[0]
    (corpus / "metadata.csv").write_text("\n".join(rows))
    out = tmp_path / "voice"
    words = ["voice", str(corpus), "--out", str(out), *STAGES]
    process = subprocess.Popen([sys.executable, "-m", "jaxtts", *words], stderr=subprocess.PIPE)
    log = out / "work" / "parallel" / "metrics.jsonl"
    while process.poll() is None and not (log.exists() and "train/loss" in log.read_text()):
        time.sleep(0.02)
    process.terminate()
    assert b"Stopped and saved" in process.communicate()[1]
    assert process.returncode == -signal.SIGTERM and not (out / "voice.json").exists()

    assert "was begun without --keep_suspects" in refused(*words, "--keep_suspects")
    resumed = cli(*words)
    assert resumed.code == 0 and "parallel: resumed from step" in resumed.err
    suspects = (out / "suspect.txt").read_text().split()
    assert suspects[0] == "practice_005" and len(suspects) < 4
    training = {clip.id for clip in PreparedData(out / "work" / "data").split("train")}
    assert "practice_005" in training
    assert f"with {len(training - set(suspects))} examples" in resumed.err
    assert "Aligning" not in resumed.err and "Finding the pitch" not in resumed.err
    assert max(metrics(out / "work" / "parallel", "train/loss")) == 120
    assert f"{out} is finished" in cli(*words[:-1]).err
    assert json.loads((out / "voice.json").read_text())["vocoder"] == "griffin-lim"
    assert "is a parallel voice, not a tacotron one" in refused(*words[:4], "--recipe=tacotron")

    page = (out / "report.html").read_text()
    sounds = [base64.b64decode(found) for found in re.findall('audio/wav;base64,([^"]+)', page)]
    assert len(sounds) >= 2 and all(soundfile.info(io.BytesIO(s)).duration > 0.5 for s in sounds)
    assert page.count("image/png") == 2 and "&lt;b&gt;" in page and "<b>" not in page
    assert "<td>practice_005</td>" in page
    (corpus / "wavs" / "practice_001.wav").unlink()
    assert (
        f"other recordings, texts or text settings. Choose a new --out, and add --init {out}"
        in refused(*words)
    )
    shutil.rmtree(out / "work")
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
    for minutes, kept in [(5, 12), (120, 36)]:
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
    assert cli("voice", corpus, "--out", tmp_path, *models, *steps).code == 0
    old, new = (Bundle.load(folder / "acoustic") for folder in (voice, tmp_path))
    name = "encoder/embedding/embedding"  # Four steps of warm-up barely move it.
    assert new.card == old.card and 0 < abs(new.weights[name] - old.weights[name]).max() < 1e-3
    alignments = Alignments.load(PreparedData(tmp_path / "work" / "data"))
    assert alignments.model == Bundle.load(runs("aligner") / "bundle").identity
