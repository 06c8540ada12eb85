"""BLEU, ROUGE-L and CIDEr-D as the COCO caption toolkit defines them, on sequences of words or ids."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from nar.decoding.ngram import windows

Words = Sequence[Hashable]
Gram = tuple[Hashable, ...]
LONGEST = 4


def ngrams(words: Words) -> Counter[Gram]:
    return Counter(gram for n in range(1, LONGEST + 1) for gram in windows(words, n))


class Cider:
    """CIDEr-D (Vedantam et al., 2015), times 100. An n-gram weighs less the more pictures' references have it."""

    def __init__(self, references: Iterable[Sequence[Words]]) -> None:
        self.frequency: Counter[Gram] = Counter()
        self.pictures = 0
        for captions in references:
            self.frequency.update({gram for caption in captions for gram in ngrams(caption)})
            self.pictures += 1

    def scores(self, candidates: Sequence[Words], references: Sequence[Words]) -> list[float]:
        """The score of each of several candidates for one picture."""
        truths = [(len(words), *self._vector(words)) for words in references]
        scores = []
        for words in candidates:
            vector, norms = self._vector(words)
            total = 0.0
            for length, truth, truth_norms in truths:
                similarity = sum(
                    min(vector[gram], truth[gram]) * truth[gram] / (norms[len(gram) - 1] * truth_norms[len(gram) - 1])
                    for gram in vector
                    if gram in truth
                )
                total += similarity * math.exp(-((max(len(words), 1) - max(length, 1)) ** 2) / 72)
            scores.append(1000 * total / LONGEST / len(references))
        return scores

    def each(self, candidates: Sequence[Words], references: Sequence[Sequence[Words]]) -> np.ndarray:
        """The score of one candidate for each picture."""
        return np.array([self.scores([words], truths)[0] for words, truths in zip(candidates, references, strict=True)])

    def _vector(self, words: Words) -> tuple[dict[Gram, float], list[float]]:
        vector, squares = {}, [0.0] * LONGEST
        for gram, count in ngrams(words).items():
            vector[gram] = weight = count * math.log(self.pictures / self.frequency.get(gram, 1))
            squares[len(gram) - 1] += weight * weight
        return vector, [math.sqrt(square) or 1.0 for square in squares]


def bleu_counts(words: Words, references: Sequence[Words]) -> list[int]:
    """Matched n-grams of each order, all n-grams of each order, and the closest reference length."""
    allowed: Counter[Gram] = Counter()
    for reference in references:
        allowed |= ngrams(reference)
    matched = [0] * LONGEST
    for gram, count in (ngrams(words) & allowed).items():
        matched[len(gram) - 1] += count
    closest = min((abs(len(reference) - len(words)), len(reference)) for reference in references)[1]
    return [*matched, *(max(0, len(words) - n) for n in range(LONGEST)), closest]


def bleu(counts: np.ndarray) -> np.ndarray:
    """BLEU-1 to 4, times 100, from the sum of `bleu_counts` over the pictures."""
    precisions = (counts[:LONGEST] + 1e-15) / (counts[LONGEST:-1] + 1e-9)
    brevity = math.exp(min(0.0, 1 - counts[-1] / (counts[LONGEST] + 1e-9)))
    return 100 * brevity * precisions.cumprod() ** (1 / np.arange(1, LONGEST + 1))


def rouge_l(words: Words, references: Sequence[Words], beta: float = 1.2) -> float:
    common = [_common_subsequence(words, reference) for reference in references]
    if not any(common):
        return 0.0
    precision = max(common) / len(words)
    recall = max(length / len(reference) for length, reference in zip(common, references, strict=True))
    return 100 * (1 + beta**2) * precision * recall / (recall + beta**2 * precision)


def _common_subsequence(a: Words, b: Words) -> int:
    row = [0] * (len(b) + 1)
    for word in a:
        above, row = row, [0]
        for j, other in enumerate(b):
            row.append(above[j] + 1 if word == other else max(above[j + 1], row[j]))
    return row[-1]
