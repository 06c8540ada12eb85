"""Stage 3: the teacher writes the student's targets.

People describe one picture in many ways, and frames that cannot see each other's choices would mix them.
The teacher gives each picture one way. For frames too few to hold it, it also gives shorter captions.
"""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor
from tqdm import tqdm

from nar.decoding.autoregressive import Beam
from nar.decoding.ctc import frames_needed
from nar.decoding.vocabulary import BLANK, END
from nar.training.corpus import Ids
from nar.training.inputs import Inputs
from nar.training.run import Run
from nar.training.teacher import Searcher
from nar.training.wording import Wording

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


class Distiller:
    def __init__(self, teacher: Searcher, wording: Wording) -> None:
        self.teacher, self.wording = teacher, wording
        longest = teacher.config.max_words
        self.limits = [limit for limit in reversed(LIMITS) if limit <= longest]
        self.shape = (1 + len(self.limits), longest + 1)

    def targets(self, features: Tensor, beam: int) -> Targets:
        table = np.zeros((len(features), *self.shape), np.int32)
        for rows, found in zip(
            table, self.teacher(features, replace(self.teacher.config.search, beam=beam)), strict=True
        ):
            for row, words in zip(rows, self._choices(found), strict=True):
                row[: len(words)] = words
        return Targets(table)

    def saved_targets(self, run: Run, name: str, inputs: Inputs) -> Targets:
        """For every picture, with beam 3. A resumed run reads them back."""
        team = run.team
        saved = run.load(name)
        team.wait()
        if saved:
            return Targets(saved[0]["words"].numpy())
        table = np.zeros((len(inputs), *self.shape), np.int32)
        for pictures in tqdm(list(inputs.chunks(200))[team.share], name, unit="batch", disable=not team.leads):
            table[pictures] = self.targets(inputs.whole(pictures), beam=3).table
        words = team.add(team.tensor(table)).cpu()
        run.save(name, {"words": words}, None)
        return Targets(words.numpy())

    def _choices(self, beam: Beam) -> list[Ids]:
        """For each limit, the search's own caption if it fits, and else the best natural ending that does."""
        choices = [beam.result()[0]]
        endings = (words for _, words, _, _ in sorted(beam.endings, reverse=True))
        ranked = [choices[0], *filter(self.wording.ends_naturally, endings)]
        for limit in self.limits:
            choices.append(next((words for words in ranked if len(words) < limit), choices[-1]))
        return choices
