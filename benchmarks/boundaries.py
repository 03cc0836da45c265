"""How far one alignment's word boundaries lie from another's."""

from collections.abc import Sequence

_Span = tuple[float, float, str]


def boundary_errors(found: Sequence[_Span], reference: Sequence[_Span]) -> list[float]:
    """The seconds between each word's two starts and its two ends.

    Where the numbers of words differ, they cannot be paired, and the list is empty.
    """
    if len(found) != len(reference):
        return []
    pairs = zip(found, reference, strict=True)
    return [error for a, b in pairs for error in (abs(a[0] - b[0]), abs(a[1] - b[1]))]
