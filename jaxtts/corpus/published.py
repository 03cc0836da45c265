"""Gives the clips of public corpora the ids, speakers and texts that `tfds:` names give them.

Their folders alone would mislead: the first is `wav48` in VCTK, and `dev-clean` in LibriSpeech.
The sources and licences are in `tfds.py`.
"""

import dataclasses
import re
from pathlib import Path

from jaxtts.corpus.clips import Clip
from jaxtts.corpus.files import last_part

_LIBRI = re.compile(r"(?P<name>(?P<speaker>\d+)[-_]\d+[-_][\d_]+)")
_LIBRI_TEXTS = (".trans.txt", ".trans.tsv", ".normalized.txt", ".original.txt")
_VCTK = re.compile(r"(?P<name>(?P<speaker>[ps]\d+)_\d+)(?P<microphone>_mic[12])?")


def as_published(clip: Clip) -> Clip:
    """The clip as it is, unless it is LibriSpeech's, LibriTTS's or VCTK's."""
    if not clip.text_file or not clip.text or not isinstance(clip.audio, Path):
        return clip
    name, text, found = last_part(clip.id), clip.text, None
    if clip.text_file.name.endswith(_LIBRI_TEXTS):
        found = _LIBRI.fullmatch(name)
        text = text.lower() if text.isupper() and clip.text_file.name.endswith("s.txt") else text
    elif clip.line is None and ("_mic" in name or re.search("(^|/)wav48[^/]*/", clip.id)):
        found = _VCTK.fullmatch(name)
    if not found:
        return clip
    speaker, name = found["speaker"], f"{found['speaker']}/{found['name']}"
    return dataclasses.replace(clip, id=name, speaker=speaker, text=text, is_named=True)
