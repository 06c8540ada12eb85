"""Stage 3: the teacher writes the student's targets.

People describe one picture in many ways, and frames that cannot see each other's choices would mix them.
The teacher gives each picture one way. For frames too few to hold it, it also gives shorter captions.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from nar.config import Config
from nar.decoding.autoregressive import Beam
from nar.decoding.ctc import frames_needed
from nar.decoding.vocabulary import BLANK, END
from nar.evaluation.fluency import is_broken
from nar.models.captioners import Autoregressive
from nar.training.corpus import Corpus, Ids
from nar.training.run import Run
from nar.training.teacher import search_all

LIMITS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 21, 27, 35, 50, 70)  # In frames.


@dataclass(frozen=True)
class Targets:
    table: np.ndarray  # (pictures, choices, words): the whole caption, then ever shorter ones; padded with blanks.

    def caption(self, picture: int) -> Ids:
        return tuple(word for word in self.table[picture, 0].tolist() if word != BLANK)

    def fitting(self, picture: int, frames: int) -> Ids:
        """The best caption that fits, with its `<end>`. Failing that, the last words of the shortest, its subject."""
        for row in self.table[picture].tolist():
            words = tuple(word for word in row if word != BLANK)
            if frames_needed(words) < frames:
                return (*words, END)
        return words[-frames:] if frames_needed(words[-frames:]) <= frames else words[-1:]


class Endings:
    """Which words people end a caption on. A caption cut after "a black" or "snow covered" is no caption."""

    def __init__(self, corpus: Corpus) -> None:
        self.vocabulary = corpus.vocabulary
        captions = [caption for captions in corpus.captions for caption in captions]
        self.seen = Counter(
            caption[i : i + n] for caption in captions for n in (1, 2) for i in range(len(caption) - n + 1)
        )
        self.last = Counter(caption[-n:] for caption in captions for n in (1, 2) if len(caption) >= n)

    def natural(self, words: Ids) -> bool:
        word, pair = words[-1:], words[-2:]
        usual = self.last[word] >= 0.005 * self.seen[word] and self.last[pair] + 0.1 >= 0.004 * self.seen[pair]
        return usual and not is_broken(self.vocabulary.decode(words))


def distil(run: Run, name: str, teacher: Autoregressive, config: Config, corpus: Corpus, endings: Endings) -> Targets:
    team = run.team
    saved = run.load(name)
    team.wait()
    if saved:
        return Targets(saved[0]["words"].numpy())
    limits = [config.max_words * 2, *(limit for limit in reversed(LIMITS) if limit <= config.max_words)]
    table = np.zeros((len(corpus.inputs), len(limits), config.max_words + 1), np.int32)
    chunks = list(corpus.inputs.chunks(200))[team.share]
    pictures = [picture for chunk in chunks for picture in chunk]
    beams = search_all(teacher, config, corpus.inputs, replace(config.search, beam=3), chunks)
    for picture, beam in zip(
        pictures, tqdm(beams, name, len(pictures), unit="picture", disable=not team.leads), strict=True
    ):
        for row, words in zip(table[picture], _choices(beam, limits, endings), strict=True):
            row[: len(words)] = words
    words_tensor = team.add(team.tensor(table)).cpu()
    run.save(name, {"words": words_tensor}, None)
    return Targets(words_tensor.numpy())


def _choices(beam: Beam, limits: list[int], endings: Endings) -> list[Ids]:
    """For each limit, the search's own caption if it fits, and else the best natural ending that does."""
    choices = [beam.result()[0]]
    ranked = [choices[0], *(words for _, words, _, _ in sorted(beam.endings, reverse=True) if endings.natural(words))]
    for limit in limits[1:]:
        choices.append(next((words for words in ranked if len(words) < limit), choices[-1]))
    return choices
