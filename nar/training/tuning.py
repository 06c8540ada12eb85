"""Choosing a search's settings on the validation split, the same way for both decoders."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from nar.config import Search
from nar.training.corpus import Corpus
from nar.training.wording import Wording

ONE_PASS_GRID = {
    "unseen_penalty": (0.0, 1.5, 3.0),
    "misfit_penalty": (0.0, 1.0, 2.0),
    "ngram_weight": (0.25, 0.4, 0.55, 0.7, 1.0),
    "word_bonus": (-0.3, 0.0, 0.3, 0.6, 1.0, 1.5),
    "repeat_penalty": (0.0, 1.0, 3.0, 6.0),
}
AUTOREGRESSIVE_GRID = {"word_bonus": (0.0, 0.4, 0.8, 1.2, 1.6), "repeat_penalty": (0.0, 1.0, 3.0)}


def tune(
    search: Search,
    grid: dict[str, Any],
    captions: Callable[[Search], Sequence[Sequence[int]]],
    wording: Wording,
    validation: Corpus,
) -> Search:
    """One setting at a time, until none helps.

    The merit is CIDEr-D, less a point for each percent of captions that are faulty, and of those oddly worded.
    """

    @cache
    def merit(candidate: Search) -> float:
        found = captions(candidate)
        scores, odd = validation.score(found), sum(map(wording.is_odd, found))
        return scores["cider"] - scores["faulty"] - 100 * odd / len(found)

    while True:
        before = search
        for name, values in grid.items():
            search = max([search, *(replace(search, **{name: value}) for value in values)], key=merit)
        if search == before:
            return search
