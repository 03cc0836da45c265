"""A real `jaxtts record`, asked as its page asks."""

import io
import json
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import pytest
import soundfile

from jaxtts.io.records import write_record
from tests.studio.recording import recording
from tests.support import write_corpus

TEXT = "The kettle is on, so come and sit down."


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """Its corpus is as `split` leaves one."""
    corpus = write_corpus(tmp_path_factory.mktemp("studio"), {"a": "A.", "b": "Bee.", "c": "Sea."})
    doubts = [{"text": t, "words": [t[:-1]], "weight": w} for t, w in (("A.", 0.5), ("Bee.", 0.9))]
    write_record(corpus / "cuts" / "x.json", "cuts", {"sound": "", "clips": {}, "doubts": doubts})
    with recording(corpus) as server:
        yield server.url, corpus


def ask(url, path, body=None, **headers):
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        with urllib.request.urlopen(urllib.request.Request(f"{url}/{path}", body, headers)) as got:
            return got.status, json.load(got)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)["error"]["message"]


def post(url, path, body):
    return ask(url, f"api/{path}", body, X_Corpus=ask(url, "api/state")[1]["corpus"])


def send(url, upload, wave, rate=22050):
    soundfile.write(wav := io.BytesIO(), wave, rate, "FLOAT", format="WAV")
    query = urllib.parse.urlencode({"upload": upload, "text": TEXT})
    return post(url, f"take?{query}", wav.getvalue())[1]


def test_the_doubtful_clips_come_first_until_they_are_approved(studio):
    takes = ask(studio[0], "api/state")[1]["takes"]
    assert [take["id"] for take in takes[:2]] == ["b", "a"]
    assert takes[0]["advice"] == ["Check these words: Bee."]
    assert post(studio[0], "approve", {"id": "b"})[1]["takes"][0]["id"] == "a"


def test_a_take_is_saved_once_and_silence_does_not_replace_it(studio, bundled):
    url, corpus = studio
    wave = np.pad(bundled.say(TEXT).wave, 5000)
    one_input_of_two = np.stack([wave, 0 * wave], axis=1)
    answer = send(url, "1", one_input_of_two)
    assert answer["advice"] == [] and send(url, "1", one_input_of_two)["id"] == answer["id"]
    for wave in np.zeros(20000), np.random.RandomState(0).normal(0, 0.01, 20000), np.zeros(9):
        refused = send(url, "2", wave)
        assert refused["id"] is None and refused["advice"]
    assert (corpus / "metadata.csv").read_text().count(TEXT) == 1
    assert len(refused["state"]["missing"]) > 10 and not refused["state"]["bin"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.com"},
        {"Origin": "null"},
        {"Host": "example.com"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "audio"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "script"},
    ],
)
def test_another_site_can_neither_read_nor_write(studio, headers):
    url, corpus = studio
    identity = ask(url, "api/state")[1]["corpus"]
    assert ask(url, "api/state", **headers)[0] == 403
    assert ask(url, "api/delete", {"id": "c"}, X_Corpus=identity, **headers)[0] == 403
    assert (corpus / "wavs" / "c.wav").exists()


def test_a_tab_of_another_corpus_changes_nothing(studio):
    assert ask(studio[0], "api/delete", {"id": "c"}, X_Corpus="other")[0] == 409


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("hear", {"id": "../metadata.csv"}, "not in the corpus"),
        ("correct", {"id": "c", "text": "|…"}, "nothing to say"),
        ("train", {"minutes": -1}, "minutes"),
        ("say", {"text": "Hi."}, "no voice yet"),
        ("room", b"RIFF", "not audio"),
        ("delete", b"[", "request is wrong"),
    ],
)
def test_a_wrong_request_gets_its_cause(studio, path, body, message):
    status, answer = post(studio[0], path, body)
    assert status == 400 and message in answer


def test_what_cannot_be_opened_is_refused_and_nothing_is_made(refused, studio, tmp_path):
    (tmp_path / "prompts.txt").write_text("…")
    new, taken = tmp_path / "new", studio[0].rpartition(":")[2]
    assert "is in use" in refused("record", studio[1])
    assert "metadata.csv" in refused("record", tmp_path)
    assert "--prompts" in refused("record", new, "--language", "de")
    assert "nothing to read" in refused("record", new, "--prompts", tmp_path / "prompts.txt")
    assert not new.exists()
    (tmp_path / "prompts.txt").write_text("Hello.")
    assert "--port" in refused(
        "record", new, "--prompts", tmp_path / "prompts.txt", "--port", taken
    )
