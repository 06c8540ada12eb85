"""CTC decoding: one token a frame -> a caption.

Decoding takes each frame's likeliest tokens and their probabilities, best first, as lists of shape (T, k),
and returns a path: the token chosen in each frame.
"""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

from nar.config import Search
from nar.decoding.ngram import NgramModel
from nar.decoding.repeats import repeats
from nar.decoding.vocabulary import BLANK, END

# Its score, its prefix, the last frame's token (a repeat of which is no new word), the score of its best single
# path, and that path as nested pairs. A plain list, because the search makes hundreds in a fraction of a millisecond.
Hypothesis = list[Any]

PRUNE = 0.01  # A step this much less likely than the best is not tried, even if the beam has room.
# The frames have already charged a rare word for being rare. The n-gram model is there to judge word order, so
# this share of its charge is given back.
RARITY = 0.5
# A word misfits by as much as its context lowers its log-probability beyond this, as "on" does after "with a".
MISFIT = 1.5


def collapse(path: Sequence[int]) -> list[int]:
    """Merge neighbouring repeats, drop blanks, and stop at `<end>`."""
    words = [token for token, _ in groupby(path) if token != BLANK]
    return words[: words.index(END)] if END in words else words


def frames_needed(tokens: Sequence[int]) -> int:
    """One a token, and a blank between equal neighbours."""
    return len(tokens) + sum(a == b for a, b in pairwise(tokens))


def decode_frames(
    tokens: list[list[int]], probabilities: list[list[float]], ngram: NgramModel, search: Search
) -> list[int]:
    if search.beam == 1:
        return [frame[0] for frame in tokens]
    return beam_search(tokens, probabilities, ngram, search)


class Prefix:
    """The start of a caption: a node in the tree of all those that the search has tried."""

    __slots__ = ("children", "context", "factor", "last", "words")

    def __init__(self, words: tuple[int, ...], context: int, factor: float) -> None:
        self.words, self.context = words, context
        self.factor = factor  # What the language model, the bonus and the penalties make of the last word.
        self.last = words[-1] if words else BLANK
        self.children: dict[int, Prefix] = {}

    def grow(self, word: int, ngram: NgramModel, search: Search) -> "Prefix":
        score, context = ngram.score(self.context, word)
        veto = search.misfit_penalty * max(0.0, -score - ngram.rarity[word] - MISFIT)
        if context not in ngram.logp:  # The context is now the last three words.
            veto += search.unseen_penalty
        if word == END:
            score *= search.ngram_weight
        else:
            score = search.ngram_weight * (score + RARITY * ngram.rarity[word]) + search.word_bonus
            score -= search.repeat_penalty * repeats(self.words, word, search.common_words)
        child = self.children[word] = Prefix((*self.words, word), context, math.exp(score - veto))
        return child


def beam_search(
    tokens: list[list[int]], probabilities: list[list[float]], ngram: NgramModel, search: Search, prune: float = PRUNE
) -> list[int]:
    """The best path of the caption whose paths, summed and weighed by the n-gram model, score highest."""
    beam = _search_prefixes(tokens, probabilities, ngram, search, prune)
    totals = _finish(beam, ngram, search)
    path = max(beam, key=lambda hypothesis: (totals[hypothesis[1].words], hypothesis[3]))[4]
    chosen = []
    while path is not None:
        path, token = path
        chosen.append(token)
    return chosen[::-1]


def ranked_captions(
    tokens: list[list[int]], probabilities: list[list[float]], ngram: NgramModel, search: Search, prune: float = PRUNE
) -> dict[tuple[int, ...], float]:
    """Every caption left in the beam, with its `<end>`, and its score; best first."""
    totals = _finish(_search_prefixes(tokens, probabilities, ngram, search, prune), ngram, search)
    return dict(sorted(totals.items(), key=itemgetter(1), reverse=True))


def _search_prefixes(
    tokens: list[list[int]], probabilities: list[list[float]], ngram: NgramModel, search: Search, prune: float
) -> list[Hypothesis]:
    """Prefix beam search. Paths that agree on the prefix and the last token have the same future, so they merge."""
    beam: list[Hypothesis] = [[1.0, Prefix((), ngram.start, 1.0), BLANK, 1.0, None]]
    for frame_tokens, frame_probabilities in zip(tokens, probabilities, strict=True):
        scale, floor = 1 / beam[0][0], min(search.floor, frame_probabilities[0])
        cutoff = prune * frame_probabilities[0]
        merged: dict[Any, Hypothesis] = {}
        for token, probability in zip(frame_tokens, frame_probabilities, strict=True):
            if probability < floor:
                break
            for score, prefix, last, best, path in beam:
                factor = probability * scale
                if score * factor < cutoff:
                    break  # The hypotheses after this one are weaker still.
                if token not in (BLANK, last) and prefix.last != END:
                    prefix = prefix.children.get(token) or prefix.grow(token, ngram, search)
                    factor *= prefix.factor
                key = prefix if token == BLANK or prefix.last == END else prefix.words
                twin = merged.get(key)
                if twin is None:
                    merged[key] = [score * factor, prefix, token, best * factor, (path, token)]
                else:
                    twin[0] += score * factor
                    if best * factor > twin[3]:
                        twin[3:] = best * factor, (path, token)
        beam = sorted(merged.values(), key=itemgetter(0), reverse=True)[: search.beam]
    return beam


def _finish(beam: list[Hypothesis], ngram: NgramModel, search: Search) -> dict[tuple[int, ...], float]:
    """End every hypothesis, and sum their scores by caption.

    Those that ran out of frames still pay the language model for ending where they do.
    """
    totals: dict[tuple[int, ...], float] = {}
    for hypothesis in beam:
        if hypothesis[1].last != END:
            ended = hypothesis[1] = hypothesis[1].grow(END, ngram, search)
            hypothesis[0] *= ended.factor
            hypothesis[3] *= ended.factor
        totals[hypothesis[1].words] = totals.get(hypothesis[1].words, 0.0) + hypothesis[0]
    return totals
