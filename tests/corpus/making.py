"""Corpora whose recordings are empty files, for tests that decode none."""

from jaxtts.corpus.clips import Clip, Skip
from jaxtts.corpus.layouts import read_corpora


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(*folders, hints=None):
    """The clips' texts and the skipped ones' reasons, by id."""
    items = read_corpora(folders, None, hints)
    clips = {item.id: item.text for item in items if isinstance(item, Clip)}
    return clips, {item.id: item.reason for item in items if isinstance(item, Skip)}
