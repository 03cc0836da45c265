"""The studio in headless Chromium, in a narrow window, with real speech as its microphone."""

import http.server
import os
import resource
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

import jaxtts
from jaxtts.audio.level import speech_span
from jaxtts.corpus.layouts import read_corpora
from tests.studio.recording import browsing, fake_microphone, read_aloud, recording, tab_to
from tests.support import shared, write_corpus

pytestmark = pytest.mark.slow

MARKUP = "Say <img src=x onerror=document.title='run'> and <b>this</b>."


@pytest.fixture
def playwright():
    with sync_playwright() as running:
        yield running


def look(page, name):
    """With SCREENSHOTS=FOLDER, it leaves a picture of each state there."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def texts_in(corpus):
    return {clip.id: clip.text for clip in read_corpora([corpus], None)}


def test_from_a_microphone_to_a_voice_by_keyboard(playwright, tmp_path):
    clips = read_corpora([shared("speech/kathleen")], None)[700:760]
    clips = sorted(clips, key=lambda clip: len(clip.text))[4:9]
    speech = {clip.text: soundfile.read(clip.audio) for clip in clips}
    (tmp_path / "prompts.txt").write_text("\n".join(speech))
    corpus, microphone = tmp_path / "me", tmp_path / "microphone.wav"
    with browsing(playwright, *fake_microphone(microphone)) as page:
        status, press = page.locator("#status"), page.keyboard.press

        def read(text=None, **options):
            shown = page.locator("#prompt").text_content()
            read_aloud(page, microphone, *speech[text or shown], **options)
            return shown

        with recording(corpus, "--prompts", tmp_path / "prompts.txt") as server:
            page.goto(server.url)
            expect(page.get_by_text("given with consent")).to_be_visible()
            look(page, "01-welcome")
            press("Enter")
            expect(page.get_by_text("check of your room")).to_be_visible()
            look(page, "02-room")
            wave, rate = speech[clips[0].text]
            read_aloud(page, microphone, (40 * wave).clip(-1, 1), rate)
            expect(status).to_contain_text("it distorts")
            look(page, "03-bad-room")
            read(clips[0].text)
            expect(status).to_contain_text("Your room sounds good")

            first = read(stop_early=0.8)  # The key comes before the last word.
            expect(status).to_contain_text("Good.")
            saved, rate = soundfile.read(corpus / "wavs" / "take_0001.wav")
            true, true_rate = speech[first]
            assert np.sum(saved**2) / rate == pytest.approx(np.sum(true**2) / true_rate, rel=0.03)
            start, end = speech_span(saved, rate)
            assert start > 0.1 and end < len(saved) / rate - 0.1

            second = read(first)
            expect(status).to_contain_text("not sound like the words shown")
            look(page, "04-wrong-words")
            press("ArrowLeft")
            expect(page.locator("#prompt")).to_have_text(first)
            tab_to(page, "[data-id=take_0002] .redo")
            press("Enter")
            expect(page.locator("#prompt")).to_have_text(second)
            read()
            expect(status).to_contain_text("Good.")
            assert texts_in(corpus) == {"take_0001": first, "take_0003": second}

            page.reload()
            expect(page.get_by_text("given with consent")).to_be_hidden()
            expect(page.locator("#turn-on")).to_be_focused()
            press("Space")
            expect(page.get_by_text("Sentence 3 of 5")).to_be_visible()

            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, -1))
            third = read()
            expect(page.get_by_role("alert")).to_contain_text("The disk is full")
            look(page, "05-full-disk")
            assert len(texts_in(corpus)) == 2
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
            expect(status).to_have_text("Your takes are saved now.")
            press("ArrowRight")
            fourth = read(meanwhile=server.process.kill)

        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        look(page, "06-no-server")
        page.goto("about:blank")
        with recording(corpus, port=server.port) as server:
            page.goto(server.url)
            expect(page.locator("#review-title")).to_have_text("4 takes")
            assert list(texts_in(corpus).values()) == [first, second, third, fourth]

            tab_to(page, "[data-id=take_0003] .delete")
            press("Enter")
            expect(page.locator("#undo")).to_be_focused()
            assert "take_0003" not in texts_in(corpus)
            look(page, "07-deleted")
            press("Enter")
            expect(page.locator("#review-status")).to_have_text("The take is back.")
            tab_to(page, "[data-id=take_0001] textarea")
            press("Control+a")
            page.keyboard.type(f"{first[:-1]}!\n")
            expect(page.locator("#review-status")).to_have_text("The text is corrected.")
            assert list(texts_in(corpus).values()) == [f"{first[:-1]}!", second, third, fourth]

            tab_to(page, "#minutes")
            page.keyboard.type("0.5\n")
            voice_status = page.locator("#voice-status")
            expect(voice_status).to_contain_text("seconds left")
            look(page, "08-training")
            expect(voice_status).to_have_text("Your voice is ready.", timeout=400_000)
            page.keyboard.type("Hello from my own voice.\n")
            page.wait_for_selector("#player", state="attached")
            expect(page.locator("#player")).to_have_js_property("ended", True)
            heard = page.evaluate("document.getElementById('player').duration")
            look(page, "09-voice")
            tab_to(page, "#download")
            with page.expect_download() as download:
                press("Enter")
            download.value.save_as(packed := tmp_path / download.value.suggested_filename)

    own = jaxtts.load_voice(packed).say("Hello from my own voice.")
    assert heard == pytest.approx(len(own.wave) / own.sample_rate, abs=0.01) and heard > 1
    assert not [name for name in zipfile.ZipFile(packed).namelist() if name.endswith(".wav")]
    assert "too little speech" in (tmp_path / "me-voice" / "report.html").read_text()


def test_no_microphone_other_sites_and_markup(playwright, tmp_path):
    corpus = write_corpus(tmp_path / "me", {"a": "<script>document.title='run'</script> Hi."})
    (tmp_path / "prompts.txt").write_text(MARKUP)
    other = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    with recording(corpus, "--prompts", tmp_path / "prompts.txt") as server:
        for name, switches, message in [
            (
                "10-refused",
                ["--use-fake-device-for-media-stream", "--deny-permission-prompts"],
                "may not use",
            ),
            (
                "11-none",
                ["--disable-audio-input", "--use-fake-ui-for-media-stream"],
                "No microphone",
            ),
        ]:
            with browsing(playwright, *switches) as page:
                page.goto(server.url)
                page.get_by_role("button", name="Turn on").click()
                expect(page.locator("#status")).to_contain_text(message)
                look(page, name)

        with browsing(playwright, *fake_microphone(tmp_path / "microphone.wav")) as page:
            # WebKit says this of a microphone that has only just been opened.
            page.add_init_script("MediaStreamTrack.prototype.getSettings = () => ({sampleRate: 0})")
            page.goto(server.url)
            page.get_by_role("button", name="Turn on").click()
            page.get_by_role("button", name="Skip").click()
            expect(page.locator("#prompt")).to_have_text(MARKUP)
            look(page, "12-markup")
            assert page.title() == "jaxtts studio" and not page.locator("main img, main b").count()

            before = (corpus / "metadata.csv").read_bytes()
            page.goto(f"http://127.0.0.1:{other.server_port}")
            attempts = """async url => {
              const body = '{"id": "a"}', results = [];
              for (const mode of ["cors", "no-cors"]) {
                for (const [path, more] of [["state", {}], ["delete", {method: "POST", body}]]) {
                  const text = fetch(`${url}/api/${path}`, {mode, ...more}).then(r => r.text());
                  results.push(await text.catch(() => ""));
                }
              }
              return results;
            }"""
            assert page.evaluate(attempts, server.url) == [""] * 4
            assert (corpus / "metadata.csv").read_bytes() == before
    other.shutdown()
    other.server_close()
