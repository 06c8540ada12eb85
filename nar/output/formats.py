"""One picture's record as a line of text, JSON or CSV. File names and words stay text in each."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from nar.results import Outcome

Record = dict[str, Any]
BOM = "\ufeff"  # Excel reads a CSV file as UTF-8 only if it starts with this.
COLUMNS = {"caption": ("path", "caption", "confidence", "error"), "classify": ("path", "label", "probability", "error")}
FORMULA_START = re.compile(r"'*\s*[=+\-@\t\r]")


def record_of(outcome: Outcome[Any]) -> Record:
    return {"path": str(outcome.source), **(outcome.result.to_json() if outcome.result else {"error": outcome.error})}


def answer(record: Record) -> str:
    return record["caption"] if "caption" in record else record["label"]


def printable(text: str) -> str:
    """Control characters, and the bytes of a file name that is not UTF-8, are spelled out."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def text_line(record: Record, with_path: bool) -> str:
    text = printable(answer(record)) + (f" ({record['probability']:.0%})" if "probability" in record else "")
    return f"{printable(record['path'])}\t{text}\n" if with_path else f"{text}\n"


def json_line(record: Record) -> str:
    return json.dumps(record) + "\n"


def csv_header(task: str) -> str:
    return BOM + _csv_row(COLUMNS[task])


def csv_line(record: Record, task: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    cells = (printable(str(record.get(name, ""))) for name in COLUMNS[task])
    return _csv_row([f"'{cell}" if FORMULA_START.match(cell) else cell for cell in cells])


def parse_csv_line(line: str, task: str) -> Record:
    cells = (cell[1:] if cell[:1] == "'" and FORMULA_START.match(cell) else cell for cell in next(csv.reader([line])))
    return dict(zip(COLUMNS[task], cells, strict=True))


def _csv_row(cells: Sequence[str]) -> str:
    """Some locales split on semicolons, so a row that has one is quoted whole."""
    row = io.StringIO()
    csv.writer(row, quoting=csv.QUOTE_ALL if ";" in "".join(cells) else csv.QUOTE_MINIMAL).writerow(cells)
    return row.getvalue()
