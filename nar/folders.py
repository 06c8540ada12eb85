"""Walking folders as people have them: with hidden files, `._*` files and symlink loops."""

import os
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import TypeGuard

from nar.pictures import SUFFIXES, Source

JUNK_FOLDERS = ("__MACOSX", "@eaDir")  # Left by macOS archives and Synology drives; they mimic picture names.


def walk(folder: Path, suffixes: Container[str], on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """Visible files with one of these suffixes, in any letter case, sorted. Each real folder is entered once."""
    seen: set[str] = set()
    waiting = [folder]
    for root in waiting:  # Linked folders come last, so a picture goes by its real path if it has one here.
        for parent, folders, files in os.walk(root, onerror=on_error):
            real = os.path.realpath(parent)
            if real in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in JUNK_FOLDERS)
            waiting += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
            for name in sorted(files):
                if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes:
                    yield Path(parent, name)


def is_folder(source: Source) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def find_pictures(sources: Iterable[Source]) -> Iterator[Source]:
    """Put each folder's pictures in its place. One that cannot be listed is passed on, to fail as a picture does."""
    for source in sources:
        if is_folder(source):
            errors: list[OSError] = []
            yield from walk(Path(source), SUFFIXES, errors.append)
            yield from (Path(error.filename) for error in errors)
        else:
            yield source
