"""Choosing a search's settings on the validation split, the same way for both decoders."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from nar.config import Search
from nar.training.corpus import Corpus

ONE_PASS_GRID = {
    "ngram_weight": (0.2, 0.4, 0.7, 1.0),
    "word_bonus": (0.4, 1.0, 1.6, 2.2, 2.8),
    "repeat_penalty": (0.0, 1.0, 3.0, 6.0),
}
AUTOREGRESSIVE_GRID = {"word_bonus": (0.0, 0.4, 0.8, 1.2), "repeat_penalty": (0.0, 1.0, 3.0)}


def tune(
    search: Search,
    grid: dict[str, Any],
    captions: Callable[[Search], Sequence[Sequence[int]]],
    train: Corpus,
    validation: Corpus,
) -> Search:
    """One setting at a time, until none helps.

    CIDEr-D hardly notices a dropped word, as in "holding a in its mouth". So a point is taken off for each percent
    of captions that are faulty, and for each percent with three words in a row that no training caption has.
    """
    known = {triple for picture in train.captions for caption in picture for triple in _triples(caption)}

    @cache
    def merit(candidate: Search) -> float:
        found = captions(candidate)
        scores, odd = validation.score(found), sum(not known.issuperset(_triples(caption)) for caption in found)
        return scores["cider"] - scores["faulty"] - 100 * odd / len(found)

    while True:
        before = search
        for name, values in grid.items():
            search = max([search, *(replace(search, **{name: value}) for value in values)], key=merit)
        if search == before:
            return search


def _triples(words: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return zip(words, words[1:], words[2:], strict=False)
