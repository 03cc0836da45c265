import html.parser
import json

import numpy as np
import pytest
import soundfile
import soxr

from jaxtts.audio.quality import mean_spectrum, original_rate
from jaxtts.check import outliers
from jaxtts.check.corpus import check_corpus
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from tests.corpus.making import make
from tests.support import buzz, python, shared

SAID, MARKUP = "The cat sat on a mat.", '<script>alert("&amp;")</script> $\\x$'


def speech(seconds=1.3, rate=22050, seed=0):
    noise = np.random.RandomState(seed).normal(0, 0.01, round(seconds * rate))
    return buzz(seconds, rate) + noise


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Six sound clips, and then one with each fault."""
    waves = {f"good{seed}": speech(seed=seed) for seed in range(6)} | {
        "twin": speech(),
        "loud": np.clip(speech() * 9, -1, 1),
        "faint": speech(seed=7) / 300,
        "dull": soxr.resample(speech(rate=8000), 8000, 22050),
        "opposed": np.stack([speech(seed=8), -speech(seed=8)], 1),
        "slow": speech(4),
        "long": speech(21),
        "emoji": speech(seed=9),
        "silent": np.zeros(9000),
        "endless": speech(31),
        "wordy": speech(seed=10),
    }
    texts = dict.fromkeys([*waves, "other", "broken", "gone"], SAID)
    texts |= {"long": f"{SAID} " * 16, "emoji": f"{SAID} ж", "wordy": "word " * 1001}
    files = {"metadata.csv": "".join(f"{name}|{text}\n" for name, text in texts.items())}
    folder = make(tmp_path_factory.mktemp("faulty"), files | {"broken.wav": "x", "extra.wav": ""})
    for name, wave in waves.items():
        soundfile.write(folder / f"{name}.wav", wave, 22050)
    soundfile.write(folder / "other.wav", speech(rate=16000), 16000)
    return folder


def test_each_fault_is_found_and_the_usable_clips_are_those_that_prepare_keeps(
    faulty, cli, tmp_path
):
    outcome = cli("check", faulty, "--json")
    found, data = json.loads(outcome.out), prepare(Source([faulty]), tmp_path)
    assert outcome.code == 0 and found["usable"] == len(data.clips) == 15
    assert [(c["id"], c["text"]) for c in found["clips"]] == [(c.id, c.text) for c in data.clips]
    assert found["seconds"] == pytest.approx(sum(c.source_seconds for c in data.clips), abs=0.01)
    assert found["speakers"] == data.speakers
    skips = {p["id"]: p["cause"] for p in found["problems"] if p["kind"] == "skipped"}
    stored = {skip["id"]: skip["reason"] for skip in data.skipped}
    assert stored == {name: cause.replace(f"{faulty}/", "") for name, cause in skips.items()}
    assert "jaxtts split AUDIO TEXT" in skips["endless"] and "limit is 5,000" in skips["wordy"]
    places = [(p["kind"], p["file"].rpartition("/")[2], p["line"]) for p in found["problems"]]
    assert places == [
        *(("skipped", "metadata.csv", line) for line in (17, 20)),
        *(("skipped", f"{name}.wav", None) for name in ("broken", "endless", "extra", "silent")),
        ("duplicate", "twin.wav", None),
        ("quiet", "faint.wav", None),
        ("clipped", "loud.wav", None),
        ("channels", "opposed.wav", None),
        ("upsampled", "dull.wav", None),
        ("rate", "other.wav", None),
        ("long", "long.wav", None),
        ("pace", "slow.wav", None),
        ("unknown", "metadata.csv", 14),
    ]


def test_a_rare_symbol_is_named_where_it_occurs(tmp_path, monkeypatch):
    monkeypatch.setattr(outliers, "_RARE_SHARE", 1 / 9)
    make(tmp_path, {"metadata.csv": "a|Me me me.\nb|Me me knee."})
    for seed, name in enumerate("ab"):
        soundfile.write(tmp_path / f"{name}.wav", speech(seed=seed), 22050)
    (problem,) = check_corpus(Source([tmp_path])).problems
    assert (problem.kind, problem.line) == ("rare", 2) and "'n'" in problem.cause


def test_a_small_file_that_lasts_too_long_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(4000 * 601, np.int16), 4000)
    make(tmp_path, {"a.txt": SAID})
    assert "over the limit of 10 minutes" in check_corpus(Source([tmp_path])).refusal


@pytest.mark.parametrize(
    ("table", "line", "words"),
    [("a|ann|One.\nb|bob|Two.", 1, "--columns"), ("\nz|One.", 2, "no audio such as")],
)
def test_json_is_printed_for_a_corpus_that_prepare_refuses(tmp_path, cli, table, line, words):
    outcome = cli("check", make(tmp_path, {"metadata.csv": table}), "--json")
    found = json.loads(outcome.out)
    (problem,) = found["problems"]
    assert (outcome.code, found["usable"], found["clips"]) == (2, 0, [])
    assert (problem["file"], problem["line"]) == (str(tmp_path / "metadata.csv"), line)
    assert words in problem["cause"] and words in outcome.err


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.text += text


def test_users_text_stays_text_and_no_jax_is_loaded(tmp_path):
    table = f"id|speaker|text\n<u>|<i>|{MARKUP}\n<em>\x1b|<i>|x"
    corpus = make(tmp_path / "<b>", {"metadata.csv": table})
    soundfile.write(corpus / "<u>.wav", np.clip(speech(4) * 9, -1, 1), 22050)
    script = (
        "import sys; from jaxtts.cli.main import main; main(sys.argv[1:]);"
        "assert not {'jax', 'tensorflow'} & set(sys.modules)"
    )
    out = python("-c", script, "check", corpus, "--report", tmp_path / "new/r.html").stdout
    assert "Usable: 1 clip," in out and "<u>.wav is clipped" in out and "\x1b" not in out
    page = Page(tmp_path / "new/r.html")
    assert "img" in page.tags and not page.tags & {"script", "b", "i", "u", "em"}
    assert all(text in page.text for text in (MARKUP, "<b>", "<i>", "<u>", "<em>"))


def test_the_report_never_replaces_a_transcript(faulty, refused):
    assert ".html" in refused("check", faulty, "--report", faulty / "metadata.csv")


@pytest.mark.parametrize(
    ("name", "rate", "wanted"),
    [
        ("arctic/slt", 22050, 16000),
        ("arctic/bdl", 44100, 16000),
        ("ljspeech", 48000, 22050),
        *((name, None, None) for name in ("kathleen", "ljspeech", "arctic/bdl", "librispeech")),
    ],
)
def test_real_speech_is_upsampled_only_if_it_was(name, rate, wanted):
    for path in sorted(shared(f"speech/{name}").rglob("*.flac"))[:10]:
        wave, own = soundfile.read(path, dtype="float32")
        wave = np.round(soxr.resample(wave, own, rate or own) * 32768) / 32768
        assert original_rate(*mean_spectrum(wave, rate or own)) == wanted


def test_a_sound_real_corpus_has_no_problems():
    findings = check_corpus(Source([shared("speech/ljspeech")]))
    assert len(findings.clips) == 46 and findings.to_text().endswith("No problems.")
