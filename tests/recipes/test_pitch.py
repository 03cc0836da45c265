import json

import numpy as np
import pytest
import soundfile

from jaxtts.audio.contour import Contour, is_close
from jaxtts.audio.praat import LabelConfig, praat_contour
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.prepare import prepare
from jaxtts.data.source import Source
from jaxtts.recipes import pitch
from jaxtts.recipes.catalog import configure, make_training_data
from jaxtts.synthesis.pitch_tracker import PitchTracker
from tests.support import TINY, buzz, flags, metrics


@pytest.fixture
def sounds(tmp_path):
    """Audio alone: two notes, after silence that preparing trims, and a hiss."""
    (tmp_path / "in").mkdir()
    for name, hz in [("low", 100), ("high", 300)]:
        soundfile.write(tmp_path / "in" / f"{name}.wav", buzz(pitch=hz, silence=0.5), 22050)
    soundfile.write(tmp_path / "in" / "hiss.wav", np.random.RandomState(0).randn(9000) / 9, 22050)
    return prepare(Source([tmp_path / "in"]), tmp_path / "data")


def test_it_trains_from_audio_alone_and_the_bundle_holds_all_its_settings(cli, sounds, tmp_path):
    changes = {"model.normalization": "standard", "steps": 2, "batch_size": 1}
    words = flags(TINY["pitch"] | changes)
    assert (
        cli("train", "pitch", sounds.folder, "-o", tmp_path / "run", "--preset=paper", *words).code
        == 0
    )
    for figure in ("error_cents", "within_50_cents", "voicing_error"):
        assert np.isfinite(metrics(tmp_path / "run", f"validation/{figure}")[2])
    assert (tmp_path / "run" / "plots" / "pitch-0000002.png").exists()
    bundle = Bundle.load(tmp_path / "run" / "bundle")
    assert [bundle.weights[f"scale/{n}"] for n in ("mean", "spread")] == pytest.approx(
        [200, 100], abs=3
    )
    assert len(PitchTracker(bundle).of_wave(buzz(0.5, 24000)).hz) == 12000 // 128 + 1
    (labels,) = (sounds.folder / "annotations").iterdir()
    assert json.loads((labels / "pitch.json").read_text())["points"].keys() == {
        "low",
        "high",
        "hiss",
    }
    assert all(np.load(path, allow_pickle=False).size for path in labels.glob("*.npy"))


def test_supplied_labels_are_in_the_time_of_the_untrimmed_recording(refused, sounds, tmp_path):
    changes = TINY["pitch"] | {"labels.folder": tmp_path / "f0", "window_frames": 999}
    words = ["train", "pitch", sounds.folder, "--out", tmp_path / "run", *flags(changes)]
    times = np.arange(0, 2, 0.02)
    for name in ("low", "high"):
        Contour(times, np.where(times >= 1, 123.0, 0)).save(tmp_path / "f0" / f"{name}.csv")
    assert "lacks hiss.csv" in refused(*words)
    Contour(times, 0 * times).save(tmp_path / "f0" / "hiss.csv")
    assert "hiss.csv runs to 1.98 s" in refused(*words)
    Contour(times[:9], times[:9] + 2000).save(tmp_path / "f0" / "hiss.csv")
    assert "beyond the model's bins" in refused(*words)
    Contour(times[:9], 0 * times[:9]).save(tmp_path / "f0" / "hiss.csv")
    examples = pitch.task(
        configure(pitch.RECIPE, None, changes), make_training_data(sounds)
    ).training
    hz = examples.load(examples.ids.index("low"))["hz"]
    trimmed = next(clip.trimmed_seconds for clip in sounds.clips if clip.id == "low")
    assert trimmed > 0.3 and set(hz.round()) == {0, 123}
    assert trimmed + np.argmax(hz > 0) * 256 / 22050 == pytest.approx(0.99, abs=0.012)


@pytest.mark.parametrize("change", ["shift", "resynthesis"])
def test_a_distorted_example_has_the_pitch_of_its_labels(sounds, change):
    chances = {f"distortion.{n}": 0 for n in ("shift", "resynthesis", "noise")}
    settings = configure(
        pitch.RECIPE, None, TINY["pitch"] | chances | {f"distortion.{change}": 0.99}
    )
    examples = pitch.task(settings, make_training_data(sounds)).training
    indices = [i for i, name in enumerate(examples.ids) if "hiss" not in name] * 6
    batch, measured, labels = examples.batch(indices, examples.sizes(indices), seed=[0]), [], []
    assert batch["wave_length"].tolist() == [examples.lengths["wave"][i] for i in indices]
    for wave, hz in zip(batch["wave"], batch["hz"], strict=True):
        praat = praat_contour(wave, 22050, 0.01, LabelConfig(48, 1300, 0.45))
        measured.extend(praat.at((np.arange(len(hz)) * 256 + 512) / 22050))
        labels.extend(hz)
    measured, labels = np.array(measured), np.array(labels)
    assert is_close(measured, labels)[(measured > 0) & (labels > 0)].mean() > 0.85
    assert len(set(labels.round(-1))) > 15
