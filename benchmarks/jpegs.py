"""Test photos of any size for the benchmarks."""

from pathlib import Path

import numpy as np
from PIL import Image

from nar.page.examples import EXAMPLES


def write_photo(path: Path, size: tuple[int, int], number: int = 1) -> Path:
    """An enlarged example with sensor-like grain, so that the JPEG is as heavy as a camera's."""
    pixels = np.asarray(Image.open(EXAMPLES[number % len(EXAMPLES)]).resize(size), np.int16)
    grain = np.random.default_rng(number).integers(-6, 7, (size[1], size[0], 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=90)
    return path
