"""Texts to speak: their encodings and their limits."""

import io
import types

import pytest

from jaxtts.io import textfile


class Endless(io.RawIOBase):
    given = 0

    def read(self, size):
        self.given += size
        return b"a" * size


@pytest.mark.parametrize("words", ["say --file - --out x.wav", "normalize --lines -"])
def test_an_endless_pipe_is_read_no_further_than_the_limit(refused, monkeypatch, words):
    monkeypatch.setattr("sys.stdin", types.SimpleNamespace(buffer=(pipe := Endless())))
    assert "Standard input: it is over the limit of 20 MB" in refused(*words.split())
    assert pipe.given <= 21_000_000


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("say --file {} --out x.wav", "20 MB"),
        ("normalize --lines {}", "20 MB"),
        ("split a.wav {} --out x", "20 MB"),
        ("say Hi --lexicon {} --out x.wav", "100 MB"),
        ("check {}", "500 MB"),
    ],
)
def test_a_huge_file_is_refused_unread(refused, tmp_path, words, limit):
    with (path := tmp_path / "huge.txt").open("wb") as file:
        file.truncate(600_000_000)
    assert f"limit of {limit}" in refused(*(word.format(path) for word in words.split()))


def test_normalize_has_the_limit_of_say(refused, tmp_path):
    (tmp_path / "long").write_text("a\n" * (textfile.MOST_CHARACTERS // 2 + 1))
    assert "limit is 5,000,000" in refused("normalize", "--lines", tmp_path / "long")


@pytest.mark.parametrize(
    ("page", "flag"), [("cp1251", "auto"), ("koi8-r", "koi8-r"), ("utf-16", "cp1251")]
)
def test_a_text_obeys_the_encoding_or_its_language(cli, tmp_path, page, flag):
    (tmp_path / "text").write_bytes("Это мы.".encode(page))
    outcome = cli("normalize", "--lines", tmp_path / "text", "--language=ru", "--encoding", flag)
    assert outcome.out == "это мы.\n"
