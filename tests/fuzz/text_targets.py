"""The text front end, SSML and lexicons."""

import contextlib
import functools

from jaxtts.bundle import shipped
from jaxtts.bundle.bundle import Bundle
from jaxtts.errors import InputError
from jaxtts.synthesis.frontend import Frontend
from jaxtts.synthesis.options import SynthesisOptions
from jaxtts.text import gpt_cleaner
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.marked import SourceText, Style
from jaxtts.text.normalize import normalize
from jaxtts.text.phrases import split_phrases
from jaxtts.text.tokenizer import TextWarnings, Tokenizer
from tests.fuzz.target import Target

_TEXTS = [
    "Dr. J. Li paid $1,234.50 (15%) on Jan. 3, 1999, at 10:05 p.m. No. 5, Baker St. etc.",
    "Call (555) 123-4567 or jo@example.org, www.a.com/b?c=1. Boston, MA 02134, room 101.",
    "Henry VIII, chapter IV: 3 1/2 km/h, 5'11\", -4°C, 5-10, 01/02/2024, 2^8, the 1990s, 3rd",
    "# Title\n\n<p>“Wait—don’t…” &amp; [a](b.md) 😀</p>\n- am 3. Mai 1.200,5 ٣ ½ {HH AY1}",
]
_SSML = [
    '<?xml version="1.0"?><speak><p><s>A &amp; é<break time="1.5s"/></s></p><!-- b --></speak>',
    '<prosody rate="80%" pitch="+20Hz" range="low" volume="-3dB">[[HH AY1]] <break/></prosody>',
    '<sub alias="5 km">k</sub>\'s <phoneme ph="ˈt͡ʃɛ.ri"/> [[həˈloʊ wɝld]]’s <![CDATA[<]]>',
    '<say-as interpret-as="date" format="dmy">1.2.03</say-as>',
    '<say-as interpret-as="ordinal">IV</say-as> <say-as interpret-as="digits">1-2</say-as>',
]


def _read_text(raw, folder):
    text = raw.decode(errors="ignore")
    for language in ("en-us", "de"):
        normalized = normalize(text, language)
        words = normalized.words
        assert not any(character.isdigit() for character in str(normalized))
        edges = [0, *(edge for word in words for edge in word.span), len(text)]
        assert edges == sorted(edges) and all(word.text and word.plain for word in words)
        assert tuple(word for phrase in split_phrases(words) for word in phrase) == words
    gpt_cleaner.sentences(gpt_cleaner.text_to_symbols(text, set()))


@functools.cache
def _frontend():
    return Frontend(Bundle.load(shipped.VOICE / "acoustic"))


def _read_ssml(raw, folder):
    text = raw.decode(errors="ignore")
    for ssml in (False, True):
        with contextlib.suppress(InputError):
            phrases = list(
                _frontend().phrases(
                    SourceText(text), SynthesisOptions(ssml=ssml), TextWarnings(), lambda _: 200.0
                )
            )
            for phrase in phrases:
                controls = phrase.controls(Style(), 0, 0)
                assert not any(Style(*row).fault() for row in controls.styles)
                assert all(
                    0 <= a < b <= len(text) for a, b in (c.word.core for c in phrase.marked_words)
                )


def _read_lexicon(raw, folder):
    (folder / "lexicon").write_bytes(raw)
    lexicon = read_lexicon(folder / "lexicon")
    assert lexicon and all(lexicon.values())
    tokenizer = Tokenizer("lexicon", "en", lexicon)
    assert Tokenizer.from_json(tokenizer.to_json()) == tokenizer


TARGETS = {
    "text": Target(_read_text, [text.encode() for text in _TEXTS]),
    "ssml": Target(_read_ssml, [text.encode() for text in _SSML]),
    "lexicon": Target(
        _read_lexicon,
        [
            b";;; note\nREAD  R EH1 D\nread(2) R IY1 D # past\n",
            "the\t0.9\t0.1\t1.2\t1.0\tð ə\r\n".encode("utf-16"),
        ],
    ),
}
