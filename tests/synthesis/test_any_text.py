import itertools

import pytest
import soundfile

from jaxtts.errors import InputError
from jaxtts.io.textfile import MOST_CHARACTERS
from jaxtts.synthesis import output
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import is_phone
from tests.support import script_of, synthesizer_of


@pytest.mark.parametrize(
    ("unit", "count"), [("cat ", 1250), ("ba", 2500), ("7", 5000)], ids=["words", "word", "number"]
)
def test_five_thousand_characters_without_a_stop_are_all_said_in_short_pieces(bundled, unit, count):
    cut = [piece.tokens for piece in script_of(bundled, unit * count)]
    assert max(map(len, cut)) <= 400
    phones = sum(map(is_phone, itertools.chain(*cut)))
    assert phones == pytest.approx(count * len(Tokenizer()(unit).phones), rel=0.02)


def test_a_text_past_the_limit_is_refused(bundled):
    with pytest.raises(InputError, match="5,000,001 characters, and the limit is 5,000,000"):
        bundled.say("a" * (MOST_CHARACTERS + 1))


def test_more_than_a_wav_file_holds_is_refused_early_and_fits_in_flac(
    bundled, tmp_path, monkeypatch
):
    monkeypatch.setattr(output, "_WAV_SAMPLES", 50_000)
    vocode, spoken = synthesizer_of(bundled).vocode, []
    monkeypatch.setattr(
        synthesizer_of(bundled), "vocode", lambda *given: spoken.append(1) or vocode(*given)
    )
    phrases, options = script_of(bundled, "Hello. " * 8), SynthesisOptions()
    with pytest.raises(InputError, match=r"a\.wav would last about .* End the name with \.flac"):
        output.read_aloud(bundled, phrases, options, output.Destination(tmp_path / "a.wav"))
    assert len(spoken) == 1 and not list(tmp_path.iterdir())
    output.read_aloud(bundled, phrases, options, output.Destination(tmp_path / "a.flac"))
    assert soundfile.info(tmp_path / "a.flac").frames > 50_000


@pytest.mark.parametrize("text", ["Привет, 你好", "<p></p>", "\x07\x1b[0m", "* * *"])
def test_only_another_script_or_markup_is_nothing_to_say(bundled, text):
    with pytest.raises(InputError, match="nothing that this voice can say"):
        bundled.say(text)


def test_normalize_shows_what_is_spoken_and_warns_once(cli, tmp_path):
    (tmp_path / "text").write_text("5 km 你好\n\n<b>你好</b> 3rd\n", encoding="utf-8")
    done = cli("normalize", "--lines", tmp_path / "text")
    assert done.out == "five kilometers\n\nthird\n" and done.err.count("你好") == 1
    done = cli("normalize", "--lines", tmp_path / "text", "--language", "sw")
    assert done.err.count("no number rules for sw") == 1
