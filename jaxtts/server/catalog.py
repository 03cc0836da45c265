"""The speakers that a server offers, and the names by which clients ask for them."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxtts.bundle import shipped
from jaxtts.errors import InputError, some
from jaxtts.io.paths import absolute
from jaxtts.synthesis.voice import Voice, load_voice
from jaxtts.text import cldr

# OpenAI's own. Clients send one of them unless they are told otherwise.
_STOCK = {"alloy", "ash", "ballad", "cedar", "coral", "echo", "fable", "marin", "nova", "onyx"}
_STOCK |= {"sage", "shimmer", "verse"}


class Speaker(NamedTuple):
    id: str
    model: str  # The name of its voice.
    voice: Voice
    name: str | None  # In the voice, if that has several.

    @property
    def language(self) -> str:
        """Such as `en_US`."""
        return str(cldr.locale(self.voice.language) or self.voice.language)


class Catalog:
    """A speaker's id is their name, or their voice's. If two share it, it is `VOICE/SPEAKER`."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.models: dict[str, Voice] = {}
        for path in paths:
            name = "default" if path == shipped.VOICE else absolute(path).name.removesuffix(".zip")
            if name in self.models:
                raise InputError(f"Two voices are called {name}. Rename {path}, or give it once.")
            self.models[name] = load_voice(path)
        speakers = [
            Speaker(name or model, model, voice, name)
            for model, voice in self.models.items()
            for name in voice.speakers or [None]
        ]
        counts = collections.Counter(speaker.id.casefold() for speaker in speakers)
        self.speakers = [
            s._replace(id=f"{s.model}/{s.name}") if s.name and counts[s.id.casefold()] > 1 else s
            for s in speakers
        ]

    def find(self, name: str | None, model: str | None = None, language: str = "") -> Speaker:
        """With a stock name or none, the first speaker of that `model` or `language`, or of all."""
        wanted = (name or "").casefold()
        ranked = sorted(self.speakers, key=lambda speaker: speaker.model != model)
        for speaker in ranked:
            names = speaker.id, speaker.name, speaker.model, f"{speaker.model}/{speaker.name}"
            if wanted in (known.casefold() for known in names if known):
                return speaker
        if wanted and wanted not in _STOCK:
            known = some((speaker.id for speaker in self.speakers), 50)
            raise InputError(f"There is no voice {wanted[:40]!r}. Choose from: {known}.")
        return next((s for s in ranked if s.language[:2] == language[:2].lower()), ranked[0])
