"""A real `jaxtts record`, and a real browser whose microphone hears a file."""

import contextlib
import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import soundfile
from playwright.sync_api import expect

from tests.support import program

LEAD_SECONDS = 0.5


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    @property
    def port(self):
        return self.url.rpartition(":")[2]


@contextlib.contextmanager
def recording(corpus, *flags, port=0):
    """It ends by being killed."""
    command = [sys.executable, "-m", "jaxtts", "record", corpus, f"--port={port}", *flags]
    no_screen = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": ""}
    pipes = {"stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen(command, env=os.environ | no_screen, **pipes)
    try:
        yield Server(process.stdout.readline().split()[-1], process)
    finally:
        process.kill()
        process.communicate()


@contextlib.contextmanager
def browsing(playwright, *switches, width=360):
    path = os.environ.get("CHROMIUM") or program("chromium")
    browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic", *switches])
    page, faults = browser.new_context(viewport={"width": width, "height": 740}).new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: dialog.accept())
    expect.set_options(timeout=30_000)
    yield page
    browser.close()
    assert not faults


def fake_microphone(path):
    soundfile.write(path, np.zeros(100), 22050)
    fakes = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    return *fakes, f"--use-file-for-fake-audio-capture={path}%noloop"


def read_aloud(page, microphone, wave, rate, stop_early=0.0, meanwhile=lambda: None):
    """Chromium plays the file anew each time that the page opens the microphone."""
    soundfile.write(microphone, np.pad(wave, (round(LEAD_SECONDS * rate), 0)), rate, "PCM_16")
    page.locator("#device").dispatch_event("change")
    page.wait_for_selector("#device:enabled")
    page.keyboard.press("Space")
    expect(page.locator("#record")).to_have_text("Stop")
    meanwhile()
    time.sleep(LEAD_SECONDS + len(wave) / rate - stop_early)
    page.keyboard.press("Space")


def tab_to(page, selector):
    for _ in range(60):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {selector}")
