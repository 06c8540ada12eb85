"""What both searches count as saying something twice."""

from itertools import pairwise


def repeats_phrase(words: tuple[int, ...], word: int) -> bool:
    """Would `word` double the last word, or finish a pair of words that the caption already has?

    Common pairs such as "on a" count too: a second one is how most repeated phrases start.
    """
    if word not in words:
        return False
    last = words[-1]
    return word == last or (last, word) in pairwise(words)
