"""A classifier's logits -> probabilities that are as often right as they say."""

from itertools import product

import numpy as np

TEMPERATURES = np.geomspace(0.1, 10, 81).round(3).tolist()
FLOORS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)  # As shares of an even guess.
SHARPNESS = 8


def probabilities(logits: np.ndarray, temperature: float, floor: float) -> np.ndarray:
    """(B, classes) -> the same shape. The order of the classes never changes.

    Label smoothing teaches a model to leave a little probability on every class, however sure it is. No
    temperature can take that off without making the doubtful answers too sure, so `floor` is subtracted.
    """
    odds = np.exp((logits - logits.max(1, keepdims=True)).astype(np.float64) / temperature)
    odds /= odds.sum(1, keepdims=True)
    if floor:
        odds = np.logaddexp(0, SHARPNESS * (odds / floor - 1))  # A smooth max(0, odds - floor), up to a factor.
    return odds / odds.sum(1, keepdims=True)


def calibrate(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The temperature (Guo et al., 2017) and the floor that make the labels likeliest."""

    def surprise(setting: tuple[float, float]) -> float:
        each = -np.log(probabilities(logits, *setting) + 1e-300)
        # One imagined picture of any class, so that a small split with no mistake does not teach certainty.
        return each[np.arange(len(labels)), labels].sum() + each.mean()

    return min(product(TEMPERATURES, (round(share / logits.shape[1], 6) for share in FLOORS)), key=surprise)
