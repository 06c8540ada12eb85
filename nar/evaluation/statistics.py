"""Bootstrap intervals, rank correlation and calibration error."""

from collections.abc import Callable

import numpy as np

RESAMPLES = 500


def with_interval(values: np.ndarray, figure: Callable[[np.ndarray], float] | None = None) -> tuple[float, list[float]]:
    """A figure of the pictures' `values`, their mean unless given, and its 95% interval. Seeded."""
    figure = figure or (lambda sample: sample.mean())
    random = np.random.default_rng(0)
    again = [figure(values[random.integers(len(values), size=len(values))]) for _ in range(RESAMPLES)]
    return round(float(figure(values)), 2), np.percentile(again, [2.5, 97.5]).round(2).tolist()


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float | None:
    from scipy.stats import spearmanr

    return round(float(spearmanr(a, b).statistic), 3) if np.ptp(a) and np.ptp(b) else None


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 15) -> float:
    """Expected calibration error, in percent: how far confidence lies from accuracy, over equal bins."""
    gaps = np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), weights=confidence - right)
    return round(100 * float(np.abs(gaps).sum()) / len(right), 2)
