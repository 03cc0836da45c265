"""New sentences from old ones, in any language: they sound like it, and mean nothing."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from jaxtts.text.tokens import WORD_END, is_phone

_JUMP_CHANCE = 0.2  # At each phone and word end.


def splice_sentences(
    sentences: Sequence[Sequence[str]], most: int, seed: int
) -> Iterator[list[str]]:
    """Endless token sequences of at most `most` tokens.

    Each reads from the start of one sentence to the end of another. Now and then it jumps to where
    its last token occurs elsewhere, so every pair of neighbours is one that the corpus has.
    """
    random, uses = np.random.RandomState(seed), collections.defaultdict(list)
    for sentence in sentences:
        for index, token in enumerate(sentence):
            if is_phone(token) or token == WORD_END:
                uses[token].append((sentence, index))
    while True:
        sentence, index = sentences[random.randint(len(sentences))], 0
        tokens: list[str] = []
        while index < len(sentence) and len(tokens) <= most:
            tokens.append(sentence[index])
            if (others := uses.get(sentence[index])) and random.uniform() < _JUMP_CHANCE:
                sentence, index = others[random.randint(len(others))]
            index += 1
        if len(tokens) <= most:
            yield tokens
