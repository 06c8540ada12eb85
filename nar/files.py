"""Where nar keeps files, and how it writes them so that a killed process leaves no half."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("NAR_CACHE") or user_cache_path("nar", appauthor=False)) / name


def shipped(name: str) -> Path:
    """A file or folder such as `weights`: inside the package in a wheel, beside it in a checkout or a Space."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to; it becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".nar-partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sweep_partials(folder: Path) -> None:
    """Delete what killed writers left. Call it only while no one else writes to `folder`."""
    for partial in folder.glob(".nar-partial-*"):
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
