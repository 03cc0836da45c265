"""The exported voice, under Piper and sherpa-onnx as their makers ship them."""

import json
import shutil

import numpy as np
import onnx
import piper
import pytest
import sherpa_onnx
import soundfile

from jaxtts.bundle import shipped
from jaxtts.cli.main import main
from jaxtts.piper.phonemes import PiperPhonemes
from jaxtts.synthesis.vocoders.base import VocoderChoice
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text import espeak
from jaxtts.text.folding import fold_marks
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Tokenizer
from tests.support import ROOT, python

FIXTURES = ROOT / "tests" / "fixtures"
PAUSE = 17 * 256


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    main(["export", "default", "--out", str(path := tmp_path_factory.mktemp("piper") / "a.onnx")])
    return path


@pytest.fixture(scope="module")
def stock(model):
    return piper.PiperVoice.load(model)


def spoken(stock, text, **settings):
    config = piper.SynthesisConfig(normalize_audio=False, **settings)
    (chunk,) = stock.synthesize(text, config, include_alignments=True)
    return chunk


def assert_same_speech(wave, own):
    """jaxtts also fades each end, and leaves the pause for the next sentence to add."""
    assert not wave[len(own) :].any() and len(wave) > len(own)
    np.testing.assert_allclose(wave[256 : len(own) - 256], own[256:-256], atol=2e-3)


@pytest.mark.parametrize(
    ("text", "speaker", "speed"),
    [
        ("A very old ship sailed there, slowly.", 0, 1),
        ("Did you feed my cat?", 2, 1),
        ("So, what's that noise?", 5, 1),
        ("When you go, will you call?", 0, 1),
        ("What fun!", 3, 1.25),
        ("Oh", 1, 0.5),
    ],
)
def test_piper_gives_the_samples_that_say_gives(stock, bundled, text, speaker, speed):
    chunk = spoken(stock, text, speaker_id=speaker, length_scale=1 / speed)
    own = bundled.say(text, speaker=bundled.speakers[speaker], speed=speed)
    assert_same_speech(chunk.audio_float_array, own.wave)
    assert chunk.phoneme_id_samples.sum() == len(chunk.audio_float_array)
    assert chunk.phoneme_id_samples[0] / 22050 == pytest.approx(own.words[0].start, abs=0.012)


@pytest.mark.parametrize("phonemes", ["", "?", "!", "ˈ", "sss?", "ːː ˌ ,,, ʘ", "mˈɑː " * 500])
def test_any_ids_give_a_finite_sound(stock, phonemes):
    wave = stock.phoneme_ids_to_audio(stock.phonemes_to_ids(list(phonemes)))
    assert len(wave) > PAUSE and np.isfinite(wave).all() and np.abs(wave).max() <= 1


def test_the_stock_command_and_sherpa_speak_it(model, stock, bundled, tmp_path):
    text, out = "My friend likes green tea.", tmp_path / "a.wav"
    own = bundled.say(text, speaker="bm_george").wave
    python("-m", "piper", "-m", model, "-f", out, "--speaker", 4, "--no-normalize", "--", text)
    assert_same_speech(soundfile.read(out)[0], own)

    tokens = model.with_suffix(".tokens.txt")
    vits = sherpa_onnx.OfflineTtsVitsModelConfig(model=str(model), tokens=str(tokens))
    sherpa = sherpa_onnx.OfflineTts(
        sherpa_onnx.OfflineTtsConfig(sherpa_onnx.OfflineTtsModelConfig(vits))
    )
    assert (sherpa.num_speakers, sherpa.sample_rate) == (6, 22050)
    asked = sherpa_onnx.GenerationConfig()  # From version 2 on, the caller brings the phonemes.
    asked.phoneme_codepoints = [list(map(ord, sentence)) for sentence in stock.phonemize(text)]
    asked.sid, asked.silence_scale = 4, 1
    assert_same_speech(np.array(sherpa.generate(text, asked).samples), own)
    asked.speed = 2
    assert len(sherpa.generate(text, asked).samples) < 0.6 * len(own)


def test_it_is_valid_and_carries_its_credits(model):
    graph, settings = onnx.load(model), json.loads(model.with_suffix(".onnx.json").read_bytes())
    onnx.checker.check_model(graph, full_check=True)
    assert settings["speaker_id_map"]["kathleen"] == 5
    for credits in settings["credits"], {p.key: p.value for p in graph.metadata_props}["license"]:
        assert "Carnegie Mellon" in credits and "TERMS AND CONDITIONS" in credits


def test_one_speaker_of_a_harmonic_voice_gets_the_learned_vocoder(cli, bundled, tmp_path):
    VoiceModels.load(shipped.VOICE).with_vocoder(VocoderChoice("harmonic")).save(tmp_path / "v")
    done = cli("export", tmp_path / "v", "--out", tmp_path / "k.onnx", "--speaker", "Kathleen")
    assert "in place of harmonic" in done.err and len(done.out.splitlines()) == 3
    stock = piper.PiperVoice.load(tmp_path / "k.onnx")
    own = bundled.say("Good night.", speaker="kathleen").wave
    assert stock.config.num_speakers == 1
    assert_same_speech(spoken(stock, "Good night.").audio_float_array, own)


def test_an_edited_file_is_kept(refused, model, tmp_path):
    main(["export", "default", "--out", str(tmp_path / "a.onnx")])
    assert (tmp_path / "a.onnx").read_bytes() == model.read_bytes()
    (tmp_path / "a.onnx.json").write_text("{}")
    assert "a.onnx.json exists" in refused("export", "default", "--out", tmp_path / "a.onnx")
    assert (tmp_path / "a.onnx.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("voice", "words"),
    [("v1/voice", "is a tacotron voice"), ("v2/voice", "does not read espeak-ng's phonemes")],
)
def test_a_voice_that_cannot_be_exported_says_why(refused, tmp_path, voice, words):
    assert words in refused("export", FIXTURES / voice, "--out", tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


def test_a_gan_vocoder_is_not_dropped_in_silence(refused, cli, tmp_path):
    generator = shutil.copytree(FIXTURES / "v2" / "hifigan", tmp_path / "generator")
    cli("assemble", "--acoustic", "default", "--vocoder", generator, "--out", tmp_path / "v")
    words = "export", tmp_path / "v", "--out", tmp_path / "a.onnx"
    assert refused(*words).endswith("Add --vocoder source-filter.")
    assert cli(*words, "--vocoder", "source-filter").code == 0


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en-us", "Careful children marry there: little fires."),
        ("de", "Zwölf Vögel pfeifen heute schön, nicht wahr."),
        ("nl", "Mijn huis is nieuw; jouw stoel niet."),
        ("fr-fr", "Mon grand chien dort bien."),
        ("vi", "Xin chào các bạn."),
    ],
)
def test_characters_become_the_rows_that_jaxtts_would_make(language, text):
    """The voice has the English symbols too, as one that started from the bundled voice has."""
    tokens = Tokenizer(language=language)(text).tokens
    symbols = Symbols.of(tokens, VoiceModels.load(shipped.VOICE).acoustic.symbols.names)
    phonemes = PiperPhonemes(symbols, language)
    (sent,) = piper.phonemize_espeak.EspeakPhonemizer().phonemize(espeak.voice_file(language), text)
    rows, _ = fold_marks(list(map(symbols.id_of, tokens)), symbols)
    names = np.array(symbols.names)
    assert names[phonemes(phonemes.ids_of("".join(sent))).rows].tolist() == names[rows].tolist()
