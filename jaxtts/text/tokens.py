"""The token sequence that every front end, aligner and model shares.

A token is one of three kinds:

- a *phone*, which takes time;
- a *mark* (stress, tone, word end), which takes none;
- a *pause* (silence, punctuation), which may take time.

"Hi, you" is `<sil> h <stress> aɪ <end> <,> j <stress> uː <end> <sil>`.
"""

import dataclasses
from collections.abc import Sequence

PAD = "<pad>"
SILENCE = "<sil>"
WORD_END = "<end>"
STRESS = {"ˈ": "<stress>", "ˌ": "<stress2>"}
TONES = {str(number): f"<tone{number}>" for number in range(10)}
SIGNS = {token: sign for sign, token in (STRESS | TONES).items()}  # As IPA writes them.
PUNCTUATION = {mark: f"<{mark}>" for mark in "?!.;:,"}  # Strongest first.
SENTENCE_ENDS = {PUNCTUATION[mark] for mark in ".?!"}

_MARKS = {WORD_END, *STRESS.values(), *TONES.values()}
_PAUSES = {SILENCE, *PUNCTUATION.values()}

NO_WORD = -1


def is_mark(token: str) -> bool:
    return token in _MARKS


def is_pause(token: str) -> bool:
    return token in _PAUSES


def is_phone(token: str) -> bool:
    return token not in _MARKS and token not in _PAUSES and token != PAD


@dataclasses.dataclass(frozen=True)
class Word:
    """A written word. It may be spoken as several ("$5"), each a run of phones and marks."""

    text: str
    spoken: tuple[tuple[str, ...], ...]
    pause: str | None = None  # The token that follows it.


@dataclasses.dataclass(frozen=True)
class Utterance:
    """Tokens, and for each the index of the written word that it belongs to, or `NO_WORD`."""

    tokens: tuple[str, ...]
    owners: tuple[int, ...]
    words: tuple[str, ...]

    @classmethod
    def of(cls, words: Sequence[Word]) -> "Utterance":
        """Lays words out as tokens. Training and speaking both get their tokens here."""
        pairs = [(SILENCE, NO_WORD)]
        for index, word in enumerate(words):
            for sounds in word.spoken:
                pairs += [(token, index) for token in sounds] + [(WORD_END, NO_WORD)]
            if word.pause:
                pairs.append((word.pause, NO_WORD))
        if pairs[-1][0] != SILENCE:
            pairs.append((SILENCE, NO_WORD))
        tokens, owners = zip(*pairs, strict=True)
        return cls(tokens, owners, tuple(word.text for word in words))

    @property
    def phones(self) -> list[str]:
        return [token for token in self.tokens if is_phone(token)]


@dataclasses.dataclass(frozen=True)
class Alignment:
    """An utterance with the time, in seconds, at which each token ends. The first starts at 0."""

    utterance: Utterance
    ends: tuple[float, ...]

    @classmethod
    def of(
        cls, utterance: Utterance, phone_spans: Sequence[tuple[float, float]], seconds: float
    ) -> "Alignment":
        """Times every token from its phones' starts and ends.

        The time between two words goes to the last pause token between them. Where the text
        has none, the reader paused all the same, and a silence token is added.
        """
        rows: list[tuple[str, int, float]] = []
        spans, now = [*phone_spans, (seconds, seconds)], 0.0
        next_phone = 0
        following = [*utterance.tokens[1:], PAD]
        for token, owner, after in zip(utterance.tokens, utterance.owners, following, strict=True):
            if is_phone(token):
                now, next_phone = spans[next_phone][1], next_phone + 1
            start = spans[next_phone][0]
            if is_pause(token) and not is_pause(after):
                now = max(now, start)
            rows.append((token, owner, now))
            inside = is_phone(token) and is_phone(after)
            if (inside or token == WORD_END and not is_pause(after)) and start > now:
                now = start
                rows.append((SILENCE, NO_WORD, now))
        tokens, owners, ends = zip(*rows, strict=True)
        return cls(Utterance(tokens, owners, utterance.words), ends)

    @property
    def starts(self) -> tuple[float, ...]:
        return (0.0, *self.ends[:-1])

    def word_spans(self) -> list[tuple[float, float, str]]:
        """Start, end and text of each written word that has a sound."""
        spans: dict[int, tuple[float, float]] = {}
        for owner, start, end in zip(self.utterance.owners, self.starts, self.ends, strict=True):
            if owner != NO_WORD:
                spans[owner] = (spans.get(owner, (start, end))[0], end)
        return [(start, end, self.utterance.words[i]) for i, (start, end) in spans.items()]

    def phone_spans(self) -> list[tuple[float, float, str]]:
        """Start, end and label of each phone, with its stress before it and its tone after."""
        spans: list[tuple[float, float, str]] = []
        stress = ""
        for token, start, end in zip(self.utterance.tokens, self.starts, self.ends, strict=True):
            if is_phone(token):
                spans.append((start, end, stress + token))
                stress = ""
            elif token in STRESS.values():
                stress = SIGNS[token]
            elif token in SIGNS and spans:
                spans[-1] = (*spans[-1][:2], spans[-1][2] + SIGNS[token])
        return spans
