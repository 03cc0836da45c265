import codecs
import os
import pickle

import numpy as np
import pytest
import torch

from jaxtts.data.code_files import CodeList, read_codes
from jaxtts.errors import InputError

LINES = ["wavs/a.wav|One, said Zoë.", 'wavs/sub/b.wav|"Two" is {T UW1}.']


@pytest.fixture
def folder(tmp_path):
    """Its own path has `wavs/` in it, which the original would have replaced too."""
    folder = tmp_path / "wavs" / "corpus"
    (folder / "quantized_mels" / "sub").mkdir(parents=True)
    torch.save(torch.tensor([0, 5, 8191]), folder / "quantized_mels" / "a.wav.pth")
    np.save(folder / "quantized_mels" / "sub" / "b.npy", np.array([[7, 7]], np.int16))
    return folder


@pytest.mark.parametrize(
    "save",
    [
        lambda lines, _: "\n".join(lines).encode(),
        lambda lines, _: codecs.BOM_UTF8 + "\r\n\r\n".join([*lines, ""]).encode(),
        lambda lines, _: "\n".join(lines).encode("utf-16"),
        lambda lines, _: "\r\n".join(lines).replace("/", "\\").encode("cp1252"),
        lambda lines, _: "\n".join(["path|text", *lines]).replace("|", "\t").encode(),
        lambda lines, folder: "\n".join(f"{folder}/{line}" for line in lines).encode(),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(folder, save):
    (folder / "list.txt").write_bytes(save(LINES, folder))
    listed = CodeList(folder / "list.txt")
    assert [clip.text for clip in listed.clips] == [line.partition("|")[2] for line in LINES]
    assert {name: codes.tolist() for name, codes in listed.codes.items()} == {
        "a": [0, 5, 8191],
        "sub/b": [7, 7],
    }


def test_lines_that_cannot_be_used_are_named(folder, caplog):
    (folder / "list.txt").write_text("\n".join([*LINES, "wavs/c.wav|Three.", LINES[0]]))
    assert len(CodeList(folder / "list.txt").clips) == 2
    assert "line 3 (it has no codes), line 4 (it is listed twice)" in caplog.text
    (folder / "list.txt").write_text("wavs/c.wav|Three.")
    with pytest.raises(InputError, match="list.txt"):
        CodeList(folder / "list.txt")


def test_a_pickle_runs_nothing(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save(Maker(), tmp_path / "a.pth")
    (tmp_path / "b.pth").write_bytes(pickle.dumps(Maker()))
    np.save(tmp_path / "c.npy", np.array([Maker()]), allow_pickle=True)
    for name in ("a.pth", "b.pth", "c.npy"):
        with pytest.raises(InputError, match=name):
            read_codes(tmp_path / name)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("wrong", [[0.5], [[1, 2], [3, 4]], [-1], np.zeros(0, int), 3])
def test_an_array_that_is_not_codes_is_refused(tmp_path, wrong):
    np.save(tmp_path / "a.npy", wrong)
    with pytest.raises(InputError, match="a.npy"):
        read_codes(tmp_path / "a.npy")
