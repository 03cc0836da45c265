import numpy as np
import pytest

from jaxtts.audio.contour import Contour, read_contour
from jaxtts.audio.praat import LabelConfig, praat_contour
from jaxtts.audio.yin import yin
from jaxtts.errors import InputError
from tests.support import buzz


def test_a_contour_is_read_off_by_time_and_never_glides_into_silence():
    contour = Contour(np.array([1.0, 1.1, 1.2, 1.3]), np.array([100.0, 400.0, 0.0, 300.0]))
    times = np.array([0.5, 0.95, 1.05, 1.14, 1.16, 1.26, 1.35, 1.5])
    assert contour.at(times) == pytest.approx([0, 100, 200, 400, 0, 300, 300, 0])


@pytest.mark.parametrize(("rate", "hop"), [(24000, 128), (22050, 256), (16000, 100)])
def test_labels_line_up_at_any_hop(rate, hop):
    wave = np.concatenate([buzz(0.4, rate, 120), buzz(0.4, rate, 190)])
    times = np.arange(len(wave) // hop) * hop / rate
    hz = praat_contour(wave, rate, hop / rate, LabelConfig()).at(times)
    assert hz[(times > 0.05) & (times < 0.375)] == pytest.approx(120, rel=0.01)
    assert hz[(times > 0.425) & (times < 0.75)] == pytest.approx(190, rel=0.01)


def test_the_range_reaches_high_singing_and_a_tiny_clip_has_no_labels():
    def median(config):
        return np.median(praat_contour(buzz(0.3, pitch=1000), 22050, 0.01, config).hz)

    assert median(LabelConfig()) <= 750
    assert median(LabelConfig(high_hz=1100, narrow=True)) == pytest.approx(1000, rel=0.01)
    assert not praat_contour(buzz(0.02), 22050, 0.01, LabelConfig()).at(np.zeros(3)).any()


@pytest.mark.parametrize(
    "text",
    [
        "time,f0\n0.01,0\n0.02,180.5\n",
        '"time","f0","confidence"\r\n"0.01","NaN","0.1"\r\n\r\n"0.02","180.5","0.9"\r\n,,\r\n',
        "sep=;\nZeit;F0\n0,01;\n0,02;180,5\n",
        "Pitch of take two\n\nf0,frame,time\nHz,-,s\n0,1,0.01\n180.5,2,0.02",
        "Time_s   F0_Hz\n0.01   --undefined--\n0.02   180.5",
        "# from a tracker\n0.01\t-1\n2e-2\t180.5",
    ],
)
def test_label_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-16", newline="")
    contour = read_contour(tmp_path / "a.csv")
    assert (contour.times.tolist(), contour.hz.tolist()) == ([0.01, 0.02], [0, 180.5])


@pytest.mark.parametrize(
    "row", ['0.02,"1,100.5"', '"0,02","1100,5"', "0,02;1.100,5", "0.02\t1,100.5", "0,02;1 100,5"]
)
def test_a_separator_of_thousands_is_read(tmp_path, row):
    (tmp_path / "a.csv").write_bytes(f"Тон\n{row.replace('2', '1')}\n{row}".encode("cp1251"))
    contour = read_contour(tmp_path / "a.csv")
    assert (contour.times.tolist(), contour.hz.tolist()) == ([0.01, 0.02], [1100.5, 1100.5])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0.01,100\n0.02,high", "line 2: cannot read"),
        ("0.02,100\n0.01,100", "line 2: times must rise"),
        ("10,100\n20,100", "several rows for each second"),
        ("0.01\n0.02", "line 1: cannot read"),
        ("time,f0\nn/a,0\n0.02,0\n0.03,0", "line 2: cannot read"),
        ("0.01,100\n0.02,1e39", "line 2: .* is no pitch"),
        ("time,f0", "several rows"),
        ("time,f0\n0.01,900\n0.02,1,100.5", "line 3: it has 3 cells, not 2"),
        ("0.01,1,100.5\n0.02,900", "line 1: it has 3 cells, not 2"),
        ("0.01,1,100.5\n0.02,1,100.5", "line 1: 1 Hz is no pitch"),
        ("time,f0\n0,01,180,5\n0,02,180,5", "line 2: it has 4 cells"),
    ],
)
def test_a_bad_label_file_is_named(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=f"a.csv.*{words}"):
        read_contour(tmp_path / "a.csv")


@pytest.mark.parametrize("hz", [65, 110, 220, 480])
def test_yin_finds_a_buzz_and_nothing_in_silence_or_noise(hz):
    wave = buzz(0.5, 16000, hz, silence=0.25)
    wave[:2000] = np.random.RandomState(0).normal(0, 0.1, 2000)
    found = yin(wave, 16000, 160, 60, 500)
    assert found[30:70] == pytest.approx(hz, rel=0.02) and not found[:20].any() | found[80:].any()
    assert len(yin(wave[:0], 16000, 160, 60, 500)) == 0
