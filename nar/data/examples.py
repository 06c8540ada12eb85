"""What every reader gives: pictures, each with captions or a label."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    picture: Path | Callable[[], bytes]  # Pictures stay on disk until they are needed.
    captions: tuple[str, ...] = ()
    label: str | None = None
    split: str | None = None  # "train", "validation" or "test", where the data says.
    image_id: int | None = None  # COCO's, for its results format.
    key: bytes = b""  # The picture's `content_key`, once it is known.

    def source(self) -> Path | bytes:
        return self.picture if isinstance(self.picture, Path) else self.picture()


def content_key(example: Example) -> bytes:
    if example.key:
        return example.key
    source = example.source()
    return hashlib.sha256(source.read_bytes() if isinstance(source, Path) else source).digest()
