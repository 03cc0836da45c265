"""The parsers of a corpus's files."""

import io
import json

import numpy as np
import soundfile

from jaxtts.audio.files import AudioReader
from jaxtts.corpus.clips import Clip
from jaxtts.corpus.layouts import read_corpora
from jaxtts.corpus.textgrid import read_textgrid
from jaxtts.data.splits import read_splits
from jaxtts.io.textfile import decode
from tests.fuzz.target import Target


def lists(raw, folder):
    """The first byte chooses how the rest is come by."""
    folder /= "lists"
    if not folder.exists():
        for name in ("wavs/a.wav", "wavs/001.flac", "ann/b.wav", "bob/b.wav"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
    names = ["metadata.csv", "list.txt", "m.jsonl", "a.txt", "val.txt", "given"]
    path = folder / names[int.from_bytes(raw[:1]) % len(names)]
    path.write_bytes(raw[1:])
    try:
        if path.name == "val.txt":
            return read_splits(folder, ["a", "001", "ann/b", "bob/b"])
        items = read_corpora([path if path.name == "given" else folder], None)
    finally:
        path.unlink()
    for item in items:
        fields = (item.speaker, item.text) if isinstance(item, Clip) else (item.reason,)
        assert json.dumps([item.id, *fields], ensure_ascii=False).encode()
        assert isinstance(item, Clip) or item.reason.endswith("."), item


def textgrids(raw, folder):
    (folder / "a.TextGrid").write_bytes(raw)
    phones = read_textgrid(folder / "a.TextGrid").phones
    times = [time for start, end, _ in phones for time in (start, end)]
    assert times == sorted(times) and times[0] >= 0


def decoding(raw, folder):
    text = decode(raw[1:], "f", [None, "auto", "cp1251", "shift-jis"][int.from_bytes(raw[:1]) % 4])
    assert not set(text.encode()) & set(b"\r\0")


def audio(raw, folder):
    (folder / "a.wav").write_bytes(raw)
    assert np.isfinite(AudioReader(folder / "a.wav", 8000, 600).recording().wave).all()


def sound(kind, subtype=None, channels=1):
    content, wave = io.BytesIO(), np.sin(np.arange(300.0))[:, None].repeat(channels, 1) / 2
    soundfile.write(content, wave, 16000, subtype, format=kind)
    return content.getvalue()


_GRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\nxmin = 0\nxmax = 1\n<exists>\n2\n'
    'item [1]:\n"TextTier"\n"p"\n0\n1\n1\n0.5\n"x" ! A point.\n'
    '"IntervalTier"\n"phones"\n0\n1\n2\n0\n5e-1\n"a"""\n0.5\n1\n"sp"\n'
)
TARGETS = {
    "lists": Target(
        lists,
        [
            b"\0a|One 1.|One one.\n001|Two.|Two.\n",
            b'\0Title\nfile,speaker,text\nwavs/a.wav,ann,"A, ""b""\nc"\n1,bob,x\n',
            b'\0( a "One \\"1\\"." )\n( 001 "Two." )\n',
            b'\0"a|One, two",,\n001|x, y, z\nann/b|x,,\n',
            b"\1/old/ann/b.wav|0|One two.\nwavs\\a.wav|0|Two.\n",
            b'\2{"audio_filepath": "a.wav", "text": "\\u00e9", "speaker": 1, "offset": 0}\n',
            b"\3One two.\n",
            b"\4id\na|x\nann/b.wav\n",
            b"\5a ONE TWO\n001 TWO\n",
        ],
    ),
    "textgrids": Target(textgrids, [_GRID.encode(), _GRID.encode("utf-16")]),
    "decoding": Target(
        decoding,
        [b"\1" + "Café “x”\r\n".encode(name) for name in ("utf-8", "utf-16", "utf-32", "cp1252")],
    ),
    "audio": Target(
        audio, [sound("WAV", "FLOAT", 2), *map(sound, ["WAV", "AIFF", "FLAC", "OGG", "MP3"])]
    ),
}
