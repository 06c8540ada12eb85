"""What both searches count as saying something twice."""

from collections.abc import Container
from itertools import pairwise


def repeats(words: tuple[int, ...], word: int, common: Container[int]) -> bool:
    """Would `word` say something again, as in "on the beach on a beach"?

    A `common` word such as "a" may come back, unless it doubles the last word or finishes a pair that the
    caption already has: a second "on a" is how most repeated phrases start.
    """
    if word not in words:
        return False
    last = words[-1]
    return word not in common or word == last or (last, word) in pairwise(words)
