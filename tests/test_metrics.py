import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from nar.data.examples import Example
from nar.evaluation.captions import Scorer
from nar.evaluation.fluency import has_repeated_phrase, is_broken
from nar.evaluation.statistics import calibration_error, with_interval


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_pycocoevalcap(seed):
    random = np.random.default_rng(seed)

    def text():
        return " ".join(random.choice(["a", "dog", "cat", "on", "red"], random.integers(1, 14)))

    references = {i: [text() for _ in range(random.integers(1, 6))] for i in range(60)}
    candidates = {i: [text()] for i in references}
    ours = Scorer([Example("", None, tuple(texts)) for texts in references.values()]).scores(
        [c[0] for c in candidates.values()]
    )
    theirs = [
        *Bleu(4).compute_score(references, candidates, 0)[0],
        *(m().compute_score(references, candidates)[0] for m in (Rouge, Cider)),
    ]
    names = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider")
    assert [ours[name] for name in names] == pytest.approx([100 * score for score in theirs], abs=0.006)


@pytest.mark.parametrize(
    ("text", "broken", "repeats"),
    [
        ("a cat on a bed on a blanket", False, False),
        ("", True, False),
        ("a a cat", True, False),
        ("a <unk> cat", True, False),
        ("a man in front of a", True, False),
        ("a man in a kitchen cooking in a kitchen", False, True),
    ],
)
def test_faults(text, broken, repeats):
    assert (is_broken(text.split()), has_repeated_phrase(text.split())) == (broken, repeats)


def test_the_bootstrap_interval_matches_the_normal_one():
    value, interval = with_interval(np.array([0.0, 100.0] * 200))
    assert value == 50 and interval == pytest.approx([45.1, 54.9], abs=0.8)


def test_calibration_error_of_a_worked_case():
    assert calibration_error(np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 0, 1, 0])) == 20
