"""From a picture's name in a caption file to the picture on disk."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from nar.errors import DataError
from nar.folders import walk
from nar.pictures import SUFFIXES


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Locator:
    """Tries the name as a path under `root`. Failing that, looks for it in any subfolder and letter case."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, name: str) -> Path | None:
        name = name.replace("\\", "/")
        if os.path.isfile(self.root / name):
            return Path(os.path.normpath(self.root / name))
        parts = PurePosixPath(_plain(name)).parts
        matches = self._by_name.get(parts[-1], []) if parts else []
        # The folders in the name must agree as far as the file has any under `root`:
        # a missing `cats/1.jpg` is not `dogs/1.jpg`.
        matches = [
            path
            for path in matches
            if all(
                a == _plain(b) for a, b in zip(parts[-2::-1], path.relative_to(self.root).parts[-2::-1], strict=False)
            )
        ]
        if len(matches) > 1:
            raise DataError(
                f"{name} could be {matches[0]} or {matches[1]}: give its folder in the file, or use --pictures"
            )
        return matches[0] if matches else None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in walk(self.root, SUFFIXES):
            index[_plain(path.name)].append(path)
            index[_plain(path.stem)].append(path)
        return index
