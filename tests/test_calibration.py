import numpy as np
import pytest

from nar.calibration import calibrate, probabilities
from nar.evaluation.statistics import calibration_error


def answers(sharpness, smoothing):
    """A model that knows the true odds, and reports them sharpened and smoothed."""
    random = np.random.default_rng(0)
    truth = random.dirichlet(np.full(10, 0.04), 4000)
    labels = np.array([random.choice(10, p=row) for row in truth])
    return sharpness * np.log((1 - smoothing) * truth + smoothing / 10 + 1e-12), labels


@pytest.mark.parametrize(("sharpness", "smoothing"), [(3, 0), (1, 0.1), (0.5, 0.2)])
def test_calibration_undoes_overconfidence_and_label_smoothing(sharpness, smoothing):
    logits, labels = answers(sharpness, smoothing)
    right = logits.argmax(1) == labels
    calibrated = probabilities(logits, *calibrate(logits, labels))
    assert calibration_error(probabilities(logits, 1, 0).max(1), right) > 5
    assert calibration_error(calibrated.max(1), right) < 2
    assert np.array_equal(calibrated.argmax(1), logits.argmax(1)) and np.allclose(calibrated.sum(1), 1)


def test_a_few_right_answers_do_not_teach_certainty():
    logits = 4.0 * np.eye(3)
    assert 0.6 < probabilities(logits, *calibrate(logits, np.arange(3))).max() < 0.95
