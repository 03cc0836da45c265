"""When each word, phone and mark of a recording is heard. All times are in seconds."""

import dataclasses

Interval = tuple[float, float, str]


@dataclasses.dataclass(frozen=True, slots=True)
class Word:
    """A word as it was typed, and when it is heard, in seconds.

    `text[char_start:char_end]` is where it was typed.
    """

    word: str
    start: float
    end: float
    char_start: int
    char_end: int


@dataclasses.dataclass(frozen=True, slots=True)
class Mark:
    """The name of an SSML `<mark>`, and the second at which the speech reaches it."""

    name: str
    time: float


@dataclasses.dataclass
class Timings:
    words: list[Word] = dataclasses.field(default_factory=list)
    phones: list[Interval] = dataclasses.field(default_factory=list)
    marks: list[Mark] = dataclasses.field(default_factory=list)
    # The words again, with their quotes and punctuation, as subtitles show them.
    sentences: list[list[Word]] = dataclasses.field(default_factory=list)

    def extend(self, later: "Timings") -> None:
        """A word that was too long for one phrase becomes one again."""
        words, sentences = later.words, later.sentences
        if self.words and words and self.words[-1].char_start == words[0].char_start:
            for kept in self.words, self.sentences[-1]:
                kept[-1] = dataclasses.replace(kept[-1], end=words[0].end)
            self.sentences[-1] += sentences[0][1:]
            words, sentences = words[1:], sentences[1:]
        self.words += words
        self.phones += later.phones
        self.marks += later.marks
        self.sentences += map(list, sentences)

    def delayed(self, seconds: float) -> "Timings":
        def later(time: float) -> float:
            return round(time + seconds, 4)

        def moved(words: list[Word]) -> list[Word]:
            return [dataclasses.replace(w, start=later(w.start), end=later(w.end)) for w in words]

        return Timings(
            moved(self.words),
            [(later(start), later(end), label) for start, end, label in self.phones],
            [Mark(mark.name, later(mark.time)) for mark in self.marks],
            list(map(moved, self.sentences)),
        )
