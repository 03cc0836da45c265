"""The table of tokens that a model knows, and stand-ins for those that it never saw."""

import dataclasses
import unicodedata
from collections.abc import Iterable

from jaxtts.text.tokens import PAD, PUNCTUATION, SILENCE, STRESS, WORD_END, is_pause, is_phone

# Sounds that pass for one another, the likeliest stand-in first.
_ALIKE = [
    *("iɪɨᵻy", "eɛœø", "aæɑɐʌ", "əɐʌɜɘɚ", "oɔɒɤ", "uʊʉɯ"),
    *("ɹrɾɻʁʀ", "lɫɭʎɬ", "nŋɲɳ", "mɱ", "tʈʔɾ", "dɖɾð", "kcqx", "ɡgɟɣ"),
    *("sθʂ", "zʐ", "ʃɕçʂ", "ʒʑʐ", "hɦxχħ", "fɸ", "vβʋ", "wʍɥ", "jʝ"),
]
_ALIKE_PAUSES = {"?": ".!", "!": ".?", ".": "!;,", ";": ":,.", ":": ";,.", ",": ";:"}


@dataclasses.dataclass(frozen=True)
class Symbols:
    """Token names in id order. Id 0 is padding, which no real token shares."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, tokens: Iterable[str], first: Iterable[str] = ()) -> "Symbols":
        """A table of `tokens`. Those in `first`, an older model's table, keep their ids."""
        return cls(tuple(dict.fromkeys([PAD, SILENCE, WORD_END, *first, *sorted(set(tokens))])))

    def __len__(self) -> int:
        return len(self.names)

    def id_of(self, token: str) -> int | None:
        """The id of the token or of its nearest stand-in. None if nothing is near."""
        name = self.nearest(token)
        return None if name is None else self.names.index(name)

    def stand_ins(self, tokens: Iterable[str]) -> dict[str, str | None]:
        """The nearest known token, or None, for each of `tokens` that is not in the table."""
        return {token: self.nearest(token) for token in set(tokens) - set(self.names)}

    def nearest(self, token: str) -> str | None:
        if token in self.names:
            return token
        if is_pause(token):
            choices = [PUNCTUATION[mark] for mark in _ALIKE_PAUSES[token[1]]] + [SILENCE]
        elif is_phone(token):
            choices = self._near_phones(token)
        else:
            choices = list(STRESS.values()) if token in STRESS.values() else []
        return next((choice for choice in choices if choice in self.names), None)

    def _near_phones(self, phone: str) -> list[str]:
        """The same letters with other accents, then ever fewer of them, then a like sound."""
        bare = _bare(phone)
        wanted = [bare[:length] for length in range(len(bare), 0, -1)]
        wanted += [sound for group in _ALIKE if bare and bare[0] in group for sound in group]
        parts = set(unicodedata.normalize("NFD", phone))
        known = sorted(
            filter(is_phone, self.names),
            key=lambda name: len(parts ^ set(unicodedata.normalize("NFD", name))),
        )
        return [name for letters in wanted for name in known if _bare(name) == letters]


def _bare(phone: str) -> str:
    """The phone without accents, length signs or stress digits."""
    parts = unicodedata.normalize("NFD", phone)
    return "".join(part for part in parts if unicodedata.category(part) in ("Ll", "Lu", "Lo"))
