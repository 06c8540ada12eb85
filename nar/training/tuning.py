"""Choosing a search's settings on the validation split, the same way for both decoders."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from nar.config import Search
from nar.training.corpus import Corpus

ONE_PASS_GRID = {
    "ngram_weight": (0.1, 0.2, 0.3, 0.4, 0.6),
    "word_bonus": (0.0, 0.4, 0.8, 1.2, 1.6, 2.2),
    "repeat_penalty": (0.0, 1.0, 3.0, 6.0),
}
AUTOREGRESSIVE_GRID = {"word_bonus": (0.0, 0.4, 0.8, 1.2), "repeat_penalty": (0.0, 1.0, 3.0)}


def tune(
    search: Search, grid: dict[str, Any], captions: Callable[[Search], Sequence[Sequence[int]]], validation: Corpus
) -> Search:
    """One setting at a time, until none helps. Each percent of faulty captions costs a point of CIDEr-D."""

    @cache
    def merit(candidate: Search) -> float:
        scores = validation.score(captions(candidate))
        return scores["cider"] - scores["faulty"]

    while True:
        before = search
        for name, values in grid.items():
            search = max([search, *(replace(search, **{name: value}) for value in values)], key=merit)
        if search == before:
            return search
