"""The language, the code page and the lexicon that a corpus is read with."""

import dataclasses
import json
import shutil

import pytest

import jaxtts
from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.corpus.textgrid import write_textgrid
from jaxtts.data.front_end import TextFlags, with_front_end
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.pipeline.request import Request
from jaxtts.pipeline.voice_checks import _with_front_end
from jaxtts.synthesis.voice_models import VoiceModels
from jaxtts.text.detection import DetectedLanguages
from jaxtts.text.language_choice import detect_language, read_book
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.tokenizer import Tokenizer
from tests.support import script_of, shared, write_corpus

TEXTS = {
    "en-us": "We walked home along the river. Nobody knew where the children had gone. "
    "It’s going to rain before the evening.",
    "de": "Wir gingen am Fluss entlang nach Hause. Niemand wusste, wo die Kinder geblieben waren. "
    "Es wird noch vor dem Abend regnen, und wir müssen früh gehen.",
    "nl": "We liepen langs de rivier naar huis. Niemand wist waar de kinderen gebleven waren. "
    "Het gaat vanavond nog regenen, dus we moeten vroeg weg.",
    "es": "¿Dónde están los niños que jugaban ayer? Volvimos a casa por la orilla del río. "
    "Va a llover antes de que llegue la noche.",
    "pl": "Wracaliśmy do domu wzdłuż rzeki. Nikt nie wiedział, dokąd poszły dzieci. "
    "Przed wieczorem będzie padać deszcz.",
    "cs": "Šli jsme domů podél řeky. Nikdo nevěděl, kam děti odešly. Večer bude pršet.",
    "sk": "Išli sme domov popri rieke. Nikto nevedel, kam deti odišli. Večer bude pršať.",
    "ru": "Мы шли домой вдоль реки. Никто не знал, куда ушли дети. К вечеру будет дождь, "
    "поэтому нам нужно выйти пораньше.",
    "uk": "Ми йшли додому вздовж річки. Ніхто не знав, куди пішли діти. Надвечір буде дощ.",
    "hi": "हम नदी के किनारे घर लौटे. किसी को नहीं पता था कि बच्चे कहाँ गए हैं. शाम से पहले बारिश होगी.",
    "ja": "私たちは川沿いを歩いて家に帰りました. 子供たちがどこへ行ったのか誰も知りませんでした.",
    "tl": "Naglakad kami pauwi sa tabi ng ilog. Walang nakakaalam kung saan pumunta ang mga bata. "
    "Uulan bago sumapit ang gabi kaya kailangan nating umalis nang maaga.",
}


def sentences(*languages):
    return [text for code in languages for text in TEXTS[code].replace("? ", "?. ").split(". ")]


@pytest.fixture
def corpus_of(tmp_path):
    def write(texts, encoding="utf-8"):
        folder = tmp_path / "corpus"
        shutil.rmtree(folder, ignore_errors=True)
        write_corpus(
            folder, {f"c{n}": text for n, text in enumerate(texts)}, seconds=2.5, rate=8000
        )
        listing = folder / "metadata.csv"
        listing.write_bytes(listing.read_text("utf-8").encode(encoding))
        return folder

    return write


@pytest.fixture
def prepared(cli, tmp_path):
    def run(corpus, *words):
        outcome = cli("prepare", corpus, "--out", tmp_path / "data", "--sample_rate=8000", *words)
        assert outcome.code == 0, outcome.err
        return PreparedData(tmp_path / "data"), outcome.err

    return run


@pytest.mark.parametrize("language", [code for code in TEXTS if code != "tl"])
def test_the_text_tells_its_language(language):
    assert detect_language(DetectedLanguages(sentences(language))) == language


@pytest.mark.parametrize(
    "texts",
    [
        ["Aha."],
        ["Nguyen"],
        ["42", "3.5"],
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"],
        ["Wojciech Szczęsny met Björk Guðmundsdóttir in São Paulo."],
        ["Ask François Mitterrand.", "Giuseppe Verdi wrote Rigoletto.", "Call José García."],
        ["ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ"],
    ],
)
def test_short_english_and_foreign_names_are_english(texts):
    assert detect_language(DetectedLanguages(texts)) == "en-us"


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("kerstin", "de"),
        ("nathalie", "nl"),
        *[(name, "en-us") for name in ("kathleen", "ljspeech", "ws", "librispeech", "arctic/bdl")],
    ],
)
def test_real_corpora_get_their_language_and_lose_no_clip(name, language):
    source = Source([shared(f"speech/{name}")])
    read = with_front_end(source, TextFlags())
    assert read.tokenizer == Tokenizer("espeak", language) and read.items == source.items


@pytest.mark.parametrize(
    ("language", "page"), [("de", "cp1252"), ("es", "cp1252"), ("cs", "cp1250")]
)
def test_the_language_that_is_found_gives_the_code_page(corpus_of, prepared, language, page):
    data, messages = prepared(corpus_of(sentences(language), page))
    assert data.tokenizer.language == language and f"({language})" in messages
    assert [clip.text for clip in data.clips] == sentences(language)


def test_a_book_tells_its_language_too(tmp_path):
    (book := tmp_path / "book").write_bytes(TEXTS["cs"].encode("cp1250"))
    assert read_book(book, None, "auto") == ("cs", TEXTS["cs"])
    with pytest.raises(jaxtts.InputError, match="but the text is in Czech"):
        read_book(book, "en", "auto")


@pytest.mark.parametrize("command", ["prepare", "voice", "align", "check"])
@pytest.mark.parametrize(
    ("texts", "flags", "words"),
    [
        (["Это мы."], [], "--language"),
        (sentences("tl"), [], "--characters"),
        (sentences("en-us", "de"), [], "several languages"),
        (sentences("de"), ["--language=en-us"], "Use --language de"),
    ],
)
def test_a_doubt_stops_the_command_before_it_writes(
    refused, corpus_of, tmp_path, command, texts, flags, words
):
    out = [] if command == "check" else ["--out", tmp_path / "out"]
    assert words in refused(command, corpus_of(texts), *out, *flags)
    assert not (tmp_path / "out").exists()


def test_of_two_languages_the_named_one_is_kept_unless_it_is_forced(corpus_of, prepared):
    corpus = corpus_of(sentences("en-us", "de"))
    data, messages = prepared(corpus, "--language=de")
    assert [clip.text for clip in data.clips] == sentences("de")
    assert "line 1: the text is in English" in messages
    assert len(prepared(corpus, "--language=de", "--force_language")[0].clips) == 6


def test_a_language_that_espeak_lacks_is_read_by_letters_or_as_another(corpus_of, prepared):
    corpus = corpus_of(sentences("tl"))
    assert prepared(corpus, "--characters")[0].tokenizer.language in ("tl", "und")
    assert prepared(corpus, "--language=id")[0].tokenizer == Tokenizer("espeak", "id")


def test_letters_need_no_espeak(corpus_of, monkeypatch):
    monkeypatch.setattr("jaxtts.text.espeak._voices", None)
    source = with_front_end(Source([corpus_of(sentences("de"))]), TextFlags(characters=True))
    assert source.tokenizer == Tokenizer("characters", "de")


def test_a_rerun_keeps_its_language_until_the_text_is_in_another(corpus_of, prepared, refused):
    first, _ = prepared(corpus := corpus_of(sentences("es")), "--language=es-419")
    again, messages = prepared(corpus)
    assert again.identity == first.identity and "up to date" in messages
    message = refused("prepare", corpus_of(sentences("nl")), "--out", first.folder)
    assert "but the text is in Dutch" in message


def test_a_voice_reads_as_it_began_or_as_its_start_if_the_text_allows(corpus_of, tmp_path):
    def front_end(language, init=None, **flags):
        request = Request(Source([corpus_of(sentences(language))]), tmp_path / "V", init=init)
        source = _with_front_end(request, TextFlags(**flags), init and VoiceModels.load(init))
        return dataclasses.replace(request, source=source)

    assert front_end("en-us", shipped.VOICE).source.tokenizer == Tokenizer()
    assert front_end("de", shipped.VOICE).source.tokenizer == Tokenizer("espeak", "de")
    (tmp_path / "words").write_text("wir fir", "utf-8")
    first = front_end("de", characters=True, lexicon=tmp_path / "words")
    assert first.source.tokenizer == Tokenizer("characters", "de", {}, {"wir": (tuple("fir"),)})
    prepare(first.source, first.run_folder("data"))
    assert front_end("de").source.tokenizer == first.source.tokenizer


def test_a_lexicon_corrects_its_words_in_training_and_the_voice_keeps_them(
    corpus_of, prepared, tmp_path
):
    (words := tmp_path / "words").write_text("Nguyen: wɪn\n", "utf-8")
    data, _ = prepared(corpus_of(["Hello, Nguyen’s dog."]), "--lexicon", words)
    assert data.clips[0].utterance.tokens == Tokenizer()("Hello, wins dog.").tokens

    VoiceModels.load(shipped.VOICE).save(tmp_path / "V")
    record = json.loads((path := tmp_path / "V/acoustic/bundle.json").read_text("utf-8"))
    path.write_text(json.dumps(record | {"text": data.tokenizer.to_json()}))
    assert Bundle.load(path.parent).tokenizer == data.tokenizer
    voice, other = (
        jaxtts.load_voice(tmp_path / "V", lexicon=words) for words in ({}, {"nguyen": "wɛn"})
    )
    assert script_of(voice, "Nguyen")[0].tokens == script_of(voice, "win")[0].tokens
    assert script_of(other, "Nguyen")[0].tokens == script_of(voice, "wen")[0].tokens


def test_a_correction_may_use_a_sound_that_a_small_corpus_lacks(corpus_of, prepared, tmp_path):
    (words := tmp_path / "words").write_bytes("мы ʃuk".encode())
    data, _ = prepared(corpus_of(["Это мы."], "cp1251"), "--lexicon", words, "--language=ru")
    assert data.clips[0].utterance.phones[-3:] == ["ʃ", "u", "k"]


def test_a_dictionary_gives_the_symbols_and_its_data_keeps_them(
    corpus_of, prepared, refused, tmp_path
):
    (words := tmp_path / "words").write_bytes("это E1 t_d A0\nмы m Y1\n".encode("cp1251"))
    corpus, flags = corpus_of(["Это мы."], "cp1251"), ["--language=ru", "--encoding=cp1251"]
    message = refused("prepare", corpus, "--out", tmp_path / "x", "--lexicon", words, *flags)
    assert "line 1" in message and "--dictionary" in message
    data, _ = prepared(corpus, "--dictionary", words, *flags)
    assert data.clips[0].utterance.phones == ["E1", "t_d", "A0", "m", "Y1"]
    assert prepared(corpus, "--lexicon", words, *flags)[0].identity == data.identity


def test_textgrids_obey_the_encoding_and_tell_the_language(corpus_of, prepared, tmp_path):
    corpus, words = corpus_of(["-"]), TEXTS["ru"].lower().replace(".", "").replace(",", "").split()
    (corpus / "metadata.csv").unlink()
    times = [(n / 10, (n + 1) / 10, word) for n, word in enumerate(words)]
    phones = [(start, end, word[0]) for start, end, word in times]
    write_textgrid(grid := corpus / "wavs/c0.TextGrid", {"words": times, "phones": phones}, 2.5)
    grid.write_bytes(grid.read_text("utf-8").encode("koi8-r"))
    (lexicon := tmp_path / "words").write_text("дети р к\n", "utf-8-sig")
    tokenizer = prepared(corpus, "--encoding=koi8-r", "--lexicon", lexicon)[0].tokenizer
    assert tokenizer.language == "ru" and tokenizer("мы дети").phones == ["м", "р", "к"]


@pytest.mark.parametrize(
    "line",
    ["Nguyen, wɪn", "Nguyen: wɪn", "Nguyen = /wɪn/", "Nguyen,wɪn,", "Nguyen=wɪn", "Nguyen:wɪn"]
    + ['"Nguyen";"wɪn"', "Nguyen | wɪn", "Nguyen -> wɪn", "Nguyen – wɪn", "Nguyen:\twɪn"]
    + ["Nguyen => wɪn", "Nguyen\twɪn\ta surname", "Nguyen\t0.9\t0.25\twɪn"],
)
def test_a_lexicon_line_as_people_type_it(tmp_path, line):
    (tmp_path / "words").write_text(f"{line}\n1,000 θ aʊ\n10:30 t ɑ: n\n", "utf-8")
    wanted = {"nguyen": ("wɪn",), "1,000": ("θ", "aʊ"), "10:30": ("t", "ɑ:", "n")}
    assert read_lexicon(tmp_path / "words") == wanted


def test_a_spreadsheets_header_says_where_the_words_are(tmp_path):
    (tmp_path / "words").write_text(
        'Our names\n\nIPA;Note;Word\nw ɪ n;"a; b";Nguyen\n;;\n', "utf-8"
    )
    assert read_lexicon(tmp_path / "words") == {"nguyen": ("w", "ɪ", "n")}


@pytest.mark.parametrize("line", ["... dɑt", "🙂 smaɪl"])
def test_a_lexicon_line_that_can_match_no_word_is_refused(refused, tmp_path, line):
    (words := tmp_path / "words").write_text(f"Dr. dɹaɪv\n{line}\n", "utf-8")
    assert "words, line 2" in refused("say", "Hi", "--lexicon", words, "--out", tmp_path / "x.wav")


def test_an_entry_with_a_stop_serves_its_word():
    voice = jaxtts.load_voice(lexicon={"Dr.": "dɹaɪv"})
    assert script_of(voice, "Dr. Li")[0].tokens == script_of(voice, "drive Li")[0].tokens
