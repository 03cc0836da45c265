"""The text front end, and lexicons."""

from jaxtts.text import english
from jaxtts.text.lexicon import read_lexicon
from jaxtts.text.normalize import normalize
from jaxtts.text.pieces import pieces
from jaxtts.text.tokenizer import Tokenizer
from tests.fuzz.target import Target

_TEXTS = [
    "Dr. J. Li paid $1,234.50 (15%) on Jan. 3, 1999, at 10:05 p.m. No. 5, Baker St. etc.",
    "Call (555) 123-4567 or jo@example.org, www.a.com/b?c=1. Boston, MA 02134, room 101.",
    "Henry VIII, chapter IV: 3 1/2 km/h, 5'11\", -4°C, 5-10, 01/02/2024, 2^8, the 1990s, 3rd",
    "# Title\n\n<p>“Wait—don’t…” &amp; [a](b.md) 😀</p>\n- am 3. Mai 1.200,5 ٣ ½ {HH AY1}",
]


def _read_text(raw, folder):
    text = raw.decode(errors="ignore")
    for language in ("en-us", "de"):
        normalized = normalize(text, language)
        words = normalized.words
        assert not any(character.isdigit() for character in str(normalized))
        edges = [0, *(edge for word in words for edge in word.span), len(text)]
        assert edges == sorted(edges) and all(word.text and word.plain for word in words)
        assert tuple(word for piece in pieces(words) for word in piece) == words
    english.sentences(english.symbols_of(text, set()))


def _read_lexicon(raw, folder):
    (folder / "lexicon").write_bytes(raw)
    lexicon = read_lexicon(folder / "lexicon")
    assert lexicon and all(lexicon.values())
    tokenizer = Tokenizer("lexicon", "en", lexicon)
    assert Tokenizer.from_json(tokenizer.to_json()) == tokenizer


TARGETS = {
    "text": Target(_read_text, [text.encode() for text in _TEXTS]),
    "lexicon": Target(
        _read_lexicon,
        [
            b";;; note\nREAD  R EH1 D\nread(2) R IY1 D # past\n",
            "the\t0.9\t0.1\t1.2\t1.0\tð ə\r\n".encode("utf-16"),
        ],
    ),
}
