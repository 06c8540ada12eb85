"""Drawing `ds_rate` at random in training, so that one checkpoint serves every rate."""

import math

import numpy as np

from nar.config import Config
from nar.queries import query_positions


def draw_positions(config: Config, random: np.random.Generator, vary: bool) -> np.ndarray:
    """Mostly the default rate or one near it; about one batch in eight has far fewer queries, and one far more."""
    usual = len(query_positions(config.tokens, config.ds_rate))
    low, high = math.ceil(0.65 * usual), min(config.tokens, math.ceil(1.5 * usual))
    far = round(math.exp(random.uniform(math.log(high), math.log(config.tokens))))
    choices = [usual, int(random.integers(low, high + 1)), int(random.integers(1, low + 1)), far]
    count = int(random.choice(choices, p=[0.38, 0.34, 0.15, 0.13])) if vary else usual
    return query_positions(config.tokens, count / config.tokens)
