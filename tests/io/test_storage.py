import pytest

from jaxtts.errors import InputError
from jaxtts.io.outputs import claim_folder
from jaxtts.io.records import read_record, write_record
from jaxtts.io.storage import replacing
from jaxtts.io.textfile import decode
from jaxtts.training.run import Run


def test_two_writers_of_one_name_do_not_share_a_file(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "file") as first:
        first.write_text("first")
        with replacing(tmp_path / "file") as second:
            second.write_text("second")
    assert (tmp_path / "file").read_text() == "first"
    assert (tmp_path / "file").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert len(list(tmp_path.iterdir())) == 2


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "file") as partial:
        partial.write_text("half")
        raise RuntimeError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format": "jaxtts-run", "version": 99}', "Upgrade jaxtts"),
        ('{"format": "jaxtts-voice", "version": 1}', "holds jaxtts-voice"),
        ('{"format": "jaxtts-run", "version": 1}', "missing required field `config`"),
        ('{"format": "jaxtts-r', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(tmp_path, content, words):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match=words):
        read_record(tmp_path / "run.json", "run", "Cure.", Run)


def test_only_empty_folders_and_our_own_are_claimed(tmp_path):
    claim_folder(tmp_path / "a" / "run", "run")
    (tmp_path / "a" / "run" / "plots").mkdir()
    claim_folder(tmp_path / "a" / "run", "run")
    write_record(tmp_path / "copied" / "run.json", "run", {})
    claim_folder(tmp_path / "copied", "run")
    for folder, kind in [("a", "run"), ("a/run", "data")]:
        with pytest.raises(InputError, match="new or empty folder"):
            claim_folder(tmp_path / folder, kind)
    with pytest.raises(InputError, match="holds the input"):
        claim_folder(tmp_path / "a" / "run", "run", [tmp_path / "a" / "run" / "plots"])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(encoding, newline):
    text = "Größe “so”\ncafé\n"
    assert decode(text.replace("\n", newline).encode(encoding), "f") == text
