"""The feature cache: each picture goes through the frozen backbone once, on the path that is served.

A folder for each backbone holds `rows`, 16-bit features end to end, and `keys`, the SHA-256 of each row's
picture file. A row's key is written after the row, so a killed run leaves nothing that counts.
"""

import math
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from nar.config import VIT_SIZE
from nar.data.examples import Example, content_key
from nar.errors import DataError, PictureError
from nar.files import cache_folder
from nar.parallel import cores, ordered_map
from nar.pictures import load_picture, squeeze
from nar.runtime.backbone import Backbone

FEATURE_VERSION = 2  # Raise it when a change to the loader or the backbone changes the features.
KEY_BYTES = 32
CHUNK = 64


class FeatureCache:
    def __init__(self, backbone: Backbone | None) -> None:
        """With no backbone, the rows are the small ViT's pixels."""
        self.backbone = backbone
        name, self.size = "pixels", VIT_SIZE
        self.dtype = np.dtype("float16" if backbone else "uint8")
        self.shape: tuple[int, ...] = (VIT_SIZE, VIT_SIZE, 3)
        if backbone:
            name = f"{backbone.name}-{'int8' if backbone.device == 'cpu' else 'float'}"
            self.size = backbone.spec.size
            self.shape = (1 + backbone.spec.tokens, backbone.spec.width)
        self.row_bytes = math.prod(self.shape) * self.dtype.itemsize
        self.folder = cache_folder("features") / f"{name}-v{FEATURE_VERSION}"
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in ("keys", "rows"):
            (self.folder / name).touch()

    def fill(self, examples: Sequence[Example]) -> tuple[np.ndarray, dict[int, str]]:
        """Each example's row in `mapped()`, or -1 where its picture is unreadable, and why, by position."""
        keys = [content_key(example) for example in examples]
        index = self._index()
        todo = {key: example for key, example in zip(keys, examples, strict=True) if key not in index}
        self._check_disk(len(todo))
        failed: dict[bytes, str] = {}
        if todo:
            sources = ((key, example.source()) for key, example in todo.items())
            chunk: dict[bytes, np.ndarray] = {}
            for key, result in tqdm(self._encode(sources), "Features", len(todo), unit="picture"):
                if isinstance(result, str):
                    failed[key] = result
                    continue
                chunk[key] = result
                if len(chunk) == CHUNK:
                    self._append(chunk)
                    chunk = {}
            self._append(chunk)
            index = self._index()
        rows = np.array([index.get(key, -1) for key in keys], dtype=np.int64)
        return rows, {i: failed[key] for i, key in enumerate(keys) if key in failed}

    def mapped(self) -> np.ndarray:
        """(rows, 1 + N, width) float16, read from disk on demand."""
        count = (self.folder / "keys").stat().st_size // KEY_BYTES
        return np.memmap(self.folder / "rows", self.dtype, "r", shape=(count, *self.shape))

    def _encode(self, sources: Iterable[tuple[bytes, Path | bytes]]) -> Iterator[tuple[bytes, np.ndarray | str]]:
        graph = self.backbone.graph(alone=False) if self.backbone else None

        def encode(item: tuple[bytes, Path | bytes]) -> tuple[bytes, np.ndarray | str]:
            try:
                pixels = squeeze(load_picture(item[1]), self.size)
            except PictureError as error:
                return item[0], str(error)
            return item[0], graph({"pixels": pixels[None]})[0][0].astype(self.dtype) if graph else pixels

        return ordered_map(encode, sources, cores())

    def _index(self) -> dict[bytes, int]:
        keys = (self.folder / "keys").read_bytes()
        return {keys[i * KEY_BYTES : (i + 1) * KEY_BYTES]: i for i in range(len(keys) // KEY_BYTES)}

    def _check_disk(self, pictures: int) -> None:
        needed, free = pictures * self.row_bytes, shutil.disk_usage(self.folder).free
        if needed > free:
            raise DataError(
                f"the features of {pictures:,} pictures need {needed / 1e9:.1f} GB, but {self.folder} has "
                f"{free / 1e9:.1f} GB free. Free some space, or set NAR_CACHE to a folder on a larger disk."
            )

    def _append(self, chunk: dict[bytes, np.ndarray]) -> None:
        with FileLock(self.folder / ".lock"):
            count = (self.folder / "keys").stat().st_size // KEY_BYTES
            rows = b"".join(features.tobytes() for features in chunk.values())
            for name, size, data in (("rows", self.row_bytes, rows), ("keys", KEY_BYTES, b"".join(chunk))):
                with (self.folder / name).open("r+b") as file:
                    file.seek(count * size)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
