"""Random shifts, flips, tints and masks for the small ViT's pixels."""

import numpy as np

SHIFT, MASK = 3, 10


def augment(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(B, size, size, 3) uint8 -> float32 of the same shape."""
    count, size = pixels.shape[:2]
    line = np.arange(size)
    padded = np.pad(pixels, ((0, 0), (SHIFT, SHIFT), (SHIFT, SHIFT), (0, 0)), mode="reflect")
    rows, columns = line + random.integers(0, 2 * SHIFT + 1, (2, count, 1))
    columns = np.where(random.random((count, 1)) < 0.5, columns, columns[:, ::-1])
    moved = padded[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None]].astype(np.float32)
    contrast, brightness = random.uniform(-1, 1, (2, count, 1, 1, 1)).astype(np.float32)
    tinted = (moved - 128) * (1 + 0.15 * contrast) + (128 + 15 * brightness)
    near_row, near_column = np.abs(line + 0.5 - random.integers(0, size, (2, count, 1))) < MASK / 2
    tinted[near_row[:, :, None] & near_column[:, None]] = 128
    return tinted
