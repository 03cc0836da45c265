"""Lists of words that are typed as one string, in `str.casefold`'s letters."""


def any_word(words: str) -> str:
    """A pattern for one of the words, in which a `*` stands for any ending."""
    forms = sorted(words.casefold().split(), key=len, reverse=True)
    return "(?:" + "|".join(forms).replace("*", r"[^\W\d_]*") + ")"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.casefold().split())
