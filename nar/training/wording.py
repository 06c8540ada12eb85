"""How people word the training captions: which words follow each other, and which can come last."""

from collections import Counter
from collections.abc import Sequence

from nar.decoding.ngram import windows
from nar.evaluation.fluency import is_broken
from nar.training.corpus import Corpus, Ids

COMMON = 0.1  # A word in this share of the captions is likely to be grammar, not content.


class Wording:
    def __init__(self, corpus: Corpus) -> None:
        self.vocabulary = corpus.vocabulary
        captions = [caption for captions in corpus.captions for caption in captions]
        self.seen = Counter(gram for caption in captions for n in (1, 2, 3) for gram in windows(caption, n))
        self.last = Counter(caption[-n:] for caption in captions for n in (1, 2) if len(caption) >= n)
        having = Counter(word for caption in captions for word in set(caption))
        self.common = tuple(sorted(word for word, count in having.items() if count >= COMMON * len(captions)))

    def is_odd(self, words: Sequence[int]) -> bool:
        """Three words in a row that no caption has. CIDEr-D hardly notices "holding a in its mouth"; this does."""
        return any(gram not in self.seen for gram in windows(words, 3))

    def ends_naturally(self, words: Ids) -> bool:
        """A caption cut after "a black" or "snow covered" is no caption."""
        word, pair = words[-1:], words[-2:]
        usual = self.last[word] >= 0.005 * self.seen[word] and self.last[pair] + 0.1 >= 0.004 * self.seen[pair]
        return usual and not is_broken(self.vocabulary.decode(words))
