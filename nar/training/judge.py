"""What a whole caption is worth, for the stages that learn from rewards.

CIDEr-D alone would teach endings such as "in front of a", so `<end>` is scored as a word and a faulty
caption earns nothing.
"""

from collections.abc import Sequence

import numpy as np

from nar.decoding.vocabulary import END
from nar.evaluation.fluency import is_faulty
from nar.evaluation.metrics import Cider
from nar.training.corpus import Corpus


class Judge:
    def __init__(self, corpus: Corpus) -> None:
        self.vocabulary = corpus.vocabulary
        self.references = [[(*caption, END) for caption in captions] for captions in corpus.captions]
        self.cider = Cider(self.references)

    def rewards(self, captions: Sequence[Sequence[int]], picture: int) -> np.ndarray:
        """About 1 for a good caption, `<end>` included."""
        scores = self.cider.scores(captions, self.references[picture])
        sound = [caption[-1] == END and not is_faulty(self.vocabulary.decode(caption[:-1])) for caption in captions]
        return np.where(sound, scores, 0.0) / 100
