"""The decoder's queries: the encoder's own tokens, downsampled."""

from functools import lru_cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from nar.errors import OptionError

Array = TypeVar("Array", bound=Any)  # A NumPy array or a torch tensor.


def check_rate(ds_rate: object) -> float:
    if isinstance(ds_rate, bool) or not isinstance(ds_rate, Real) or not 0 < float(ds_rate) <= 1:
        raise OptionError(f"ds_rate must be a number above 0 and at most 1, not {ds_rate!r}")
    return float(ds_rate)


def downsample(tokens: Array, ds_rate: float, lengths: Any = None) -> tuple[Array, np.ndarray]:
    """Keep `round(length * ds_rate)` evenly spaced tokens of each sample, and at least one.

    tokens: (B, N, ...), padded at the end. lengths: (B,), N for every sample if not given.
    Returns (B, T, ...), padded with zeros, and the new lengths. The tokens kept are those of
    `interpolate(mode="nearest-exact")`. Halves round to even, so 65 tokens at 0.5 give 32.
    """
    batch, size = tokens.shape[:2]
    old = np.full(batch, size) if lengths is None else np.array([int(length) for length in lengths])
    if old.shape != (batch,) or (old < 1).any() or (old > size).any():
        raise OptionError(f"lengths must hold one length from 1 to {size} for each of the {batch} samples")
    new = np.maximum(np.rint(old * check_rate(ds_rate)), 1).astype(np.int64)
    steps = np.arange(new.max(initial=1))
    stride = (old / new).astype(np.float32)  # In float32 like PyTorch, which decides exact ties.
    positions = ((steps + 0.5) * stride[:, None]).astype(np.float32).astype(np.int64)
    kept = tokens[np.arange(batch)[:, None], np.minimum(positions, old[:, None] - 1)]
    kept[steps >= new[:, None]] = 0
    return kept, new


@lru_cache(maxsize=256)
def query_positions(tokens: int, ds_rate: float) -> np.ndarray:
    """Which of the encoder's tokens become queries: (T,). The models gather by these."""
    return downsample(np.arange(tokens, dtype=np.int64)[None], ds_rate)[0][0]
