"""Faults of a caption that need no reference. The word lists are English."""

from collections.abc import Sequence
from itertools import pairwise

from nar.decoding.vocabulary import SPECIAL, UNKNOWN

# Words that cannot end a caption.
DANGLING = frozenset(
    "a an the and or but of in on at to with by for from into onto as is are was were has have that which while "
    "its his their some very next near under".split()
)


def is_broken(words: Sequence[str]) -> bool:
    """Empty, a word twice running, `<unk>`, or a dangling last word."""
    return not words or words[-1] in DANGLING or SPECIAL[UNKNOWN] in words or any(a == b for a, b in pairwise(words))


def has_repeated_phrase(words: Sequence[str]) -> bool:
    """Two words that come twice and end in a content word: "a kitchen ... a kitchen", but not "on a ... on a"."""
    pairs = [pair for pair in pairwise(words) if pair[1] not in DANGLING]
    return len(set(pairs)) < len(pairs)


def is_faulty(words: Sequence[str]) -> bool:
    return is_broken(words) or has_repeated_phrase(words)
