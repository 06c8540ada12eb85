"""CIFAR-10 through torchvision, which checks the files against their published checksums."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from nar.data.examples import Example
from nar.errors import DataError, first_line

FOLDER = "cifar-10-batches-py"


def read_cifar(root: Path, download: bool) -> Iterator[Example]:
    try:
        from torchvision.datasets import CIFAR10

        splits = {split: CIFAR10(root, train=split == "train", download=download) for split in ("train", "test")}
    except (ImportError, OSError, RuntimeError) as error:
        raise DataError(f"CIFAR-10 needs torchvision and a whole download in {root} ({first_line(error)})") from error
    for split, data in splits.items():
        for i, (pixels, label) in enumerate(zip(data.data, data.targets, strict=True)):
            yield Example(f"cifar10-{split}#{i}", partial(_encoded, pixels), label=data.classes[label], split=split)


def _encoded(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "BMP")
    return file.getvalue()
