"""The built-in recipes' input: what the host gathers, and what the device makes of it."""

import itertools
import re
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import soxr

from jaxtts.audio.mel import compute_mels, log_mel_of_padded
from jaxtts.audio.polyphase import resample_whole
from jaxtts.audio.spec import HIFIGAN, TOUCAN, VIETTTS
from jaxtts.data import stream as streams
from jaxtts.data.columns import WAVE_BLOCK, Column, map_side_by_side
from jaxtts.data.examples import Examples
from jaxtts.data.mel_examples import audio_windows
from jaxtts.data.order import BatchOrder
from jaxtts.data.playback import WholeClips
from jaxtts.data.table import Table, Window


def updates_from(examples, step, library="tensorflow", count=3):
    """Of two steps each, on two devices."""
    updates = ([first, first + 1] for first in itertools.count(step, 2))
    order, layout = BatchOrder(examples, 4, 2, seed=1), np.arange(4).reshape(2, 2)
    return list(itertools.islice(streams.stream(examples, order, updates, layout, library), count))


def windows(data, spec=HIFIGAN, size=None, spread=0.0):
    table = audio_windows(data, data.clips, spec, size, {}, 7.0, None, spread)
    return Examples._of([clip.id for clip in data.clips], table)


def test_tf_data_and_numpy_gather_the_same_from_any_step(data, monkeypatch):
    monkeypatch.setattr(streams, "_PLANNED_UPDATES", 7)
    examples = windows(data, size=250, spread=0.1)
    whole = updates_from(examples, 0, count=12)
    assert len({raw.sizes for raw in whole}) == 2 and whole[0].arrays["wave"].any()
    for library in ("tensorflow", "numpy"):
        jax.tree.map(np.testing.assert_array_equal, whole[9:], updates_from(examples, 18, library))


def test_each_visit_to_a_clip_takes_another_window(data):
    updates = updates_from(windows(data, size=10), 0, "numpy", 50)
    firsts = [x for raw in updates for x in raw.arrays["first"][raw.arrays["index"] == 0]]
    assert len(set(firsts)) > 0.6 * len(firsts) > 3


def test_the_pipeline_calls_no_python_and_has_no_tuner_to_delay_its_end(data, monkeypatch):
    kind, started = streams._tensorflow().data.Dataset, []
    start = kind.as_numpy_iterator
    monkeypatch.setattr(kind, "as_numpy_iterator", lambda it: started.append(it) or start(it))
    updates_from(Examples._of(["a"], Table().with_rows(x=[np.ones(3)])), 0)
    graph = started[0]._as_serialized_graph().numpy()
    assert b"GatherV2" in graph and b"PyFunc" not in graph
    assert started[0].options().autotune.enabled is False


def test_a_window_beyond_its_row_holds_zeros_and_nothing_of_the_neighbours():
    class Shifted(Table):
        def plan(self, indices, draws):
            return {"x": Window(0 * indices + 1, 3 * indices - 12, 0 * indices + 7)}

    table, rows = Shifted(), [np.full(5, -1), np.arange(1, 10), np.full(6, -1)]
    table.columns["x"] = Column.spooled(rows, np.int16, (4,))
    batch = Examples._of("abcdefghi", table).batch(range(9), {"x": 8})
    line = np.pad(rows[1], 20)
    assert batch["x"].tolist() == [[*line[8 + 3 * n :][:7], 0] for n in range(9)]


@pytest.mark.parametrize("rates", [(22050, 16000), (22050, 24000), (44100, 22050), (16000, 22051)])
def test_resampling_is_soxrs_and_lets_nothing_fold_over(rates):
    nyquist, times = min(rates) / 2, np.arange(rates[0]) / rates[0]
    tones = sum(np.sin(2 * np.pi * share * nyquist * times) for share in (0.02, 0.5, 0.9))
    if rates[0] > rates[1]:
        tones += np.sin(2 * np.pi * 1.01 * nyquist * times)
    ours, theirs = (f(tones.astype("f4"), *rates) for f in (resample_whole, soxr.resample))
    assert len(ours) == rates[1]
    np.testing.assert_allclose(ours[200:900], theirs[200:900], atol=2e-3)


@pytest.mark.parametrize(("rate", "platform"), [(22050, "win32"), (16000, "linux")])
def test_the_device_gets_each_clips_own_wave(data, rate, platform, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        examples = Examples._of(data.clips, WholeClips(data, data.clips, rate))
    batch = examples.batch([0, 7, 39], examples.sizes(range(40)))
    for index, wave, length in zip(*map(batch.get, ["index", "wave", "wave_length"]), strict=True):
        np.testing.assert_allclose(wave[:length], data.wave(data.clips[index], rate), atol=1e-5)
        assert not wave[length:].any()


@pytest.mark.parametrize("spec", [HIFIGAN, VIETTTS, TOUCAN])
def test_a_windows_mel_is_a_cut_from_the_clips_even_at_its_ends(data, spec):
    examples = windows(data, spec, size=100)
    batch = examples.batch([3] * 64, examples.sizes([3]), seed=[0])
    (whole,) = compute_mels([data.wave(data.clips[3], spec.sample_rate)], spec)
    assert {0, len(whole) - 100} < set(batch["first"])
    wanted = np.stack([whole[first : first + 100] for first in batch["first"]])
    found = log_mel_of_padded(batch["wave"], 100, spec)
    np.testing.assert_allclose(np.exp(found), np.exp(wanted), atol=1e-4, rtol=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.parametrize("library", ["tensorflow", "numpy"])
def test_what_was_gathered_from_the_shards_does_not_stay_in_memory(tmp_path, library):
    paths = [tmp_path / name for name in "ab"]
    for number, path in enumerate(paths, 1):
        np.full(1 << 23, number, np.int16).tofile(path)
    mapping, starts = map_side_by_side(paths)
    table, size = Table(), 1 << 16
    firsts = (starts[:, None] // 2 + np.arange(0, 1 << 23, size)).ravel()
    blocks = np.frombuffer(mapping, np.int16).reshape(-1, WAVE_BLOCK)
    table.columns["x"] = Column(blocks, firsts, 0 * firsts + size, mapping)
    table.lengths["x"] = [size] * len(firsts)

    updates = updates_from(Examples._of(firsts, table), 0, library, count=streams._PLANNED_UPDATES)

    for raw in updates:
        assert (raw.arrays["x"].mean(axis=(3, 4)) == 1 + raw.arrays["index"] // 128).all()
    maps = Path("/proc/self/smaps").read_text()
    assert re.findall(rf"{tmp_path}/[ab]\n(?:.*\n)*?Rss: *(\d+)", maps) == ["0", "0"]
