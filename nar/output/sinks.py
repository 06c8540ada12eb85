"""Destinations for records. Those that write files know what an earlier run did, so that a run can resume."""

import csv
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path

from tqdm import tqdm

from nar.errors import OptionError
from nar.files import sweep_partials, write_text
from nar.output.formats import (
    BOM,
    COLUMNS,
    Record,
    answer,
    csv_header,
    csv_line,
    json_line,
    parse_csv_line,
    printable,
    text_line,
)
from nar.pictures import SUFFIXES


class Sink:
    def has(self, path: str) -> bool:
        """Is this picture done already?"""
        return False

    def write(self, record: Record) -> None:
        raise NotImplementedError


class Terminal(Sink):
    def __init__(self, task: str, form: str, with_paths: bool) -> None:
        self.task, self.form, self.with_paths = task, form, with_paths
        if form == "csv":
            self._send(csv_header(task))

    def write(self, record: Record) -> None:
        if self.form != "text":
            self._send(json_line(record) if self.form == "jsonl" else csv_line(record, self.task))
        elif "error" not in record:
            self._send(text_line(record, self.with_paths))

    def _send(self, line: str) -> None:
        """As UTF-8, whatever the locale."""
        with tqdm.external_write_mode() if sys.stdout.isatty() else nullcontext():
            sys.stdout.buffer.write(line.encode())
            sys.stdout.buffer.flush()


class ResultsFile(Sink):
    """JSON lines or CSV, appended a whole line at a time."""

    def __init__(self, path: Path, task: str, form: str, overwrite: bool) -> None:
        self.path, self.task, self.form = path, task, form
        self.header = csv_header(task) if form == "csv" else ""
        earlier = self._earlier() if path.exists() and not overwrite else []
        self.done = {self._key(record["path"]) for _, record in earlier}
        write_text(path, self.header + "".join(line for line, _ in earlier))

    def has(self, path: str) -> bool:
        return self._key(path) in self.done

    def write(self, record: Record) -> None:
        with self.path.open("ab") as file:
            file.write((csv_line(record, self.task) if self.form == "csv" else json_line(record)).encode())

    def _key(self, path: str) -> str:
        return os.path.abspath(printable(path))

    def _is_cut_short(self, line: str) -> bool:
        return len(next(csv.reader([line]))) < len(COLUMNS[self.task]) if self.header else line[:7] in '{"path"'

    def _earlier(self) -> list[tuple[str, Record]]:
        """The lines to keep: not failures, which are tried again, nor a last line that a crash cut short."""
        kept: list[tuple[str, Record]] = []
        try:
            lines = [line.rstrip("\r") for line in self.path.read_text(encoding="utf-8-sig").split("\n")]
            if self.header and any(lines) and BOM + lines.pop(0) != self.header.rstrip():
                raise ValueError("another header")
            for number, line in enumerate(lines, 1):
                try:
                    record = line.strip(", ") and (parse_csv_line(line, self.task) if self.header else json.loads(line))
                except ValueError:
                    if number == len(lines) and self._is_cut_short(line):
                        break
                    raise
                if record and not (record.get("error") and not record.get(COLUMNS[self.task][1])):
                    if not (isinstance(record["path"], str) and COLUMNS[self.task][1] in record):
                        raise ValueError("another task")
                    kept.append((line + ("\r\n" if self.header else "\n"), record))
        except (ValueError, LookupError, AttributeError, csv.Error, RecursionError) as error:
            raise OptionError(f"{self.path} holds something else than these results: choose another file") from error
        return kept


class Sidecars(Sink):
    """`a.txt` beside `a.jpg`, or `a.jpg.txt` where there is also an `a.png`."""

    def __init__(self, prefix: str, suffix: str, overwrite: bool) -> None:
        self.prefix, self.suffix, self.overwrite = prefix, suffix, overwrite
        self._claims = lru_cache(maxsize=64)(self._enter)

    def has(self, path: str) -> bool:
        return not self.overwrite and os.path.isfile(path) and os.path.lexists(self._target(Path(path)))

    def write(self, record: Record) -> None:
        if "error" not in record:
            picture = Path(record["path"])
            target = self._target(picture)
            write_text(target, self.prefix + answer(record) + self.suffix)
            if target.stem != picture.stem:
                tqdm.write(
                    printable(f"nar: another file has the same stem as {picture}, so it gets {target.name}"), sys.stderr
                )

    def _target(self, picture: Path) -> Path:
        return picture.with_name(sidecar_name(picture.name, self._claims(picture.parent)))

    def _enter(self, folder: Path) -> Counter[str]:
        sweep_partials(folder)
        return stem_claims(os.listdir(folder))


def stem_claims(names: Iterable[str]) -> Counter[str]:
    """How many of a folder's pictures could want each sidecar stem. Case is ignored, as on Windows and macOS."""
    pictures = [Path(name.casefold()) for name in names if Path(name).suffix.lower() in SUFFIXES]
    return Counter(claim for picture in pictures for claim in (picture.stem, picture.name))


def sidecar_name(name: str, claims: Counter[str]) -> str:
    stem, usual = Path(name).stem, Path(name).suffix.lower() in SUFFIXES
    return f"{stem if usual and claims[stem.casefold()] <= 1 else name}.txt"
