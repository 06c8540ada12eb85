"""CSV, TSV and Flickr token files: finding the separator, the header and the columns."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from nar.data.columns import Columns, Record
from nar.data.problems import Problems
from nar.errors import DataError
from nar.pictures import SUFFIXES

SEPARATORS = "\t,;|"
HEADER_WITHIN = 30  # Rows. Titles and notes may stand above the header.
_SUFFIX = rf"\.(?i:{'|'.join(suffix[1:] for suffix in sorted(SUFFIXES))})"
_PICTURE_CELL = re.compile(rf"{_SUFFIX}\"?\s*(?:[{SEPARATORS}]|$)")
_TOKEN = re.compile(rf"\s*\"?([^\t#\"]+{_SUFFIX}(?:\.\d+)?)#\d+\"?[\s,;|]*(.*)", re.DOTALL)
_JOINED_TOKEN = re.compile(rf"(?<![\w-])(?=[\w-]+{_SUFFIX}#\d+\s)")  # One copy of Flickr8k has two records on a line.


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text (byte {error.start}): save it as UTF-8") from error
    if "\0" in text:
        raise DataError(f"{path} is not UTF-8 text (it holds zero bytes, as UTF-16 does): save it as UTF-8")
    return text


def read_table(path: Path, task: str, problems: Problems) -> Iterator[Record]:
    lines = read_text(path).split("\n")
    if any(_TOKEN.match(line) for line in lines[:HEADER_WITHIN]):
        yield from _read_tokens(path, lines, problems)
        return
    separator, header, start, columns = _find_layout(path, lines, task)
    width = len(header)
    for number, row in _rows(lines, separator, start):
        if not any(cell.strip() for cell in row) or row[:width] == header:  # Joined files repeat the header.
            continue
        while len(row) > width and not row[-1].strip():
            row.pop()
        if len(row) > width:
            if width - 1 not in columns.captions or len(columns.captions) > 1:
                raise DataError(
                    f"{path}, line {number + 1}: more cells than columns; quote text that holds {separator!r}"
                )
            row[width - 1 :] = [f"{separator} ".join(row[width - 1 :])]  # The caption has the separator in it.
        elif len(row) == width - 1 and (glued := re.fullmatch(r"(\d+)\s{2,}(.+)", row[-1])):
            row[-1:] = glued.groups()  # Kaggle's Flickr30k has a row that lacks its last separator.
        yield columns.record(row + [""] * (width - len(row)))


def _read_tokens(path: Path, lines: list[str], problems: Problems) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        first = _TOKEN.match(line)
        if first:
            caption, *joined = _JOINED_TOKEN.split(first[2])
            yield Record(first[1], (caption.partition("\t")[0],))
            yield from (Record(match[1], (match[2],)) for match in map(_TOKEN.match, joined) if match)
        elif line.strip():
            problems.add("lines that are not `picture#number caption`", f"{path.name} line {number}")


def _find_layout(path: Path, lines: list[str], task: str) -> tuple[str, list[str], int, Columns]:
    """The separator, the header, the first line of data, and the columns."""
    top = [
        (number, separator, row)
        for separator in SEPARATORS
        for number, row in islice(_rows(lines, separator), HEADER_WITHIN)
    ]
    top.sort(key=lambda item: item[0])
    for number, separator, row in top:
        while row and not row[-1].strip():
            row.pop()
        pictures = [i for i, cell in enumerate(row) if re.search(rf"{_SUFFIX}\s*$", cell)]
        if pictures == [0] and len(row) > 1:  # Data before any header.
            sample = [
                cells for _, other, cells in top if other == separator and cells and _PICTURE_CELL.search(cells[0])
            ]
            if min(sum(bool(cell.strip()) for cell in cells) for cells in sample) > 2:
                break
            return separator, ["", ""], number, Columns(0, (1,) if task == "caption" else (), 1, None)
        if not pictures and (columns := Columns.find(row)):
            return separator, row, number + 1, columns
    wanted = "caption" if task == "caption" else "label"
    raise DataError(
        f"{path}: cannot tell which columns to read: add a header row that names them 'image' and '{wanted}'"
    )


def _rows(lines: list[str], separator: str, number: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line's index. A stray quote stays text, and never swallows the rows after it."""
    while number < len(lines):
        reader = csv.reader(_record_lines(lines, number), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            row, used = next(reader), reader.line_num
        except csv.Error:
            row, used = [cell.strip().strip('"') for cell in lines[number].split(separator)], 1
        yield number, row
        number += used


def _record_lines(lines: list[str], start: int) -> Iterator[str]:
    """A quoted cell may run on over lines, but not into the next picture's."""
    named = False
    for number in range(start, min(start + 100, len(lines))):
        if _PICTURE_CELL.search(lines[number]):
            if named:
                return
            named = True
        yield lines[number] + "\n"
