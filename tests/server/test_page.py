"""The page, in headless Chromium."""

import http.server
import os
import threading

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.server.serving import serving
from tests.support import program

# Notes each buffer that is sent to the speakers, with the time at which it starts.
LISTENER = """window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  played.push([when, this.buffer.duration, document.getElementById("download").hidden]);
  start.call(this, when);
};"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or program("chromium")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", faults.append)
    page.add_init_script(LISTENER)
    expect.set_options(timeout=30_000)
    yield page
    page.close()
    assert not faults


def test_type_choose_listen_and_download_by_keyboard(page, server, bundled):
    page.goto(server.url)
    expect(page.get_by_label("Speaker").get_by_role("option")).to_have_count(7)
    for key in [
        "Control+a",
        *"Hi. Go on.",
        "Tab",
        "ArrowDown",
        "Tab",
        "ArrowRight",
        "Tab",
        "Enter",
    ]:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Done.")
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")

    own = bundled.say("Hi. Go on.", speaker="af_bella", speed=1.1, sample_rate=24000).wave
    wave, rate = soundfile.read(download.value.path())
    np.testing.assert_allclose(wave, own, atol=1e-4)
    starts, seconds, was_unfinished = np.array(page.evaluate("played")).T
    assert rate == 24000 and seconds.sum() == pytest.approx(len(own) / rate)
    assert (np.diff(starts) >= seconds[:-1] - 1e-6).all() and was_unfinished.all()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_stopping_and_mistakes(page, server):
    page.goto(server.url)
    text, status = page.get_by_label("Text"), page.get_by_role("status")
    text.fill("The ship sailed at dawn. " * 150)
    text.press("Control+Enter")
    expect(status).to_have_text("Speaking…")
    text.press("Escape")
    expect(status).to_have_text("Stopped.")
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    text.fill("<b></b>")
    page.get_by_role("button", name="Speak").click()
    expect(status).to_contain_text("can say: '<b></b>'")


def test_the_key_and_a_server_that_has_gone(page, tmp_path):
    with serving(tmp_path, key="sesame") as server:
        page.goto(server.url)
        page.get_by_label("Text").fill("Hi.")
        key, status = page.get_by_label("Key"), page.get_by_role("status")
        for typed, answer in ("wrong", "The key is wrong"), ("sesame", "Done."):
            key.fill(typed)
            key.press("Enter")
            expect(status).to_contain_text(answer)
    key.press("Enter")
    expect(status).to_contain_text("The server does not answer")


def test_another_sites_page_gets_no_speech(page, server):
    other = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    page.goto(f"http://127.0.0.1:{other.server_port}")
    other.shutdown()
    other.server_close()
    post = """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"input": "Hi"}'})
        .then(() => "answered", () => "refused")"""
    assert page.evaluate(post, f"{server.url}/v1/audio/speech") == "refused"
