"""A Kneser-Ney word n-gram model, stored as a back-off table with the weights.

An n-gram's key is its ids + 1 as the digits of one number. The blank's id stands for a caption's start.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from nar.decoding.vocabulary import BLANK, END

Word = TypeVar("Word")
ORDER = 4
DISCOUNT = 0.75
TENSOR_NAMES = ("ngram.keys", "ngram.logp", "ngram.backoff")


class NgramModel:
    def __init__(self, tensors: dict[str, np.ndarray], vocabulary_size: int) -> None:
        keys, logp, backoff = (tensors[name] for name in TENSOR_NAMES)
        self.base = vocabulary_size + 1
        self.start = BLANK + 1
        self.logp: dict[int, float] = dict(zip(keys.tolist(), logp.tolist(), strict=True))
        used = backoff != 0
        self.backoff: dict[int, float] = dict(zip(keys[used].tolist(), backoff[used].tolist(), strict=True))
        self.rarity = [-self.logp[word + 1] for word in range(vocabulary_size)]  # -log P(word), with no context.
        self.spans = [self.base**n for n in reversed(range(ORDER))]

    def score(self, context: int, word: int) -> tuple[float, int]:
        """log P(word | context), and the context that follows. A caption's first context is `start`."""
        key, total = context * self.base + word + 1, 0.0
        following = key % self.spans[0]
        for span in self.spans:
            logp = self.logp.get(key)
            if logp is not None:
                return total + logp, following
            if key >= span:  # Drop the oldest word.
                total += self.backoff.get(key // self.base, 0.0)
                key %= span
        raise KeyError(word)


def windows(words: Sequence[Word], n: int) -> Iterator[tuple[Word, ...]]:
    """Every run of `n` words."""
    return zip(*(words[i:] for i in range(n)), strict=False)


def count_ngrams(captions: Iterable[Sequence[int]], vocabulary_size: int, min_count: int) -> dict[str, np.ndarray]:
    """The model's tensors. N-grams of three words or more are kept only if seen `min_count` times."""
    seen: list[Counter[tuple[int, ...]]] = [Counter() for _ in range(ORDER + 1)]
    for caption in captions:
        ids = (BLANK, *caption, END)
        for n in range(2, ORDER + 1):
            seen[n].update(windows(ids, n))

    probability: dict[tuple[int, ...], float] = {(): 1 / (vocabulary_size - 1)}
    backoff: dict[tuple[int, ...], float] = {}

    def lookup(gram: tuple[int, ...]) -> float:
        return probability[gram] if gram in probability else backoff.get(gram[:-1], 1.0) * lookup(gram[1:])

    for n in range(1, ORDER + 1):
        counts = seen[n]
        if n < ORDER:  # Lower orders count how many different words come before, where any can.
            counts = Counter(gram[1:] for gram in seen[n + 1])
            counts.update({gram: count for gram, count in seen[n].items() if gram[0] == BLANK})
        kept = {gram: count for gram, count in counts.items() if n < 3 or seen[n][gram] >= min_count}
        totals: Counter[tuple[int, ...]] = Counter()
        for gram, count in counts.items():
            totals[gram[:-1]] += count
        for gram, count in kept.items():
            backoff[gram[:-1]] = backoff.get(gram[:-1], 1.0) - (count - DISCOUNT) / totals[gram[:-1]]
        for gram, count in kept.items():
            probability[gram] = (count - DISCOUNT) / totals[gram[:-1]] + backoff[gram[:-1]] * lookup(gram[1:])

    probability.update({(word,): lookup((word,)) for word in range(vocabulary_size)})
    del probability[()]
    base = vocabulary_size + 1
    columns = (
        np.array(
            [sum((word + 1) * base**i for i, word in enumerate(reversed(gram))) for gram in probability], np.int64
        ),
        np.array([math.log(value) for value in probability.values()], np.float16),
        np.array([math.log(backoff.get(gram, 1.0)) for gram in probability], np.float16),
    )
    return dict(zip(TENSOR_NAMES, columns, strict=True))
