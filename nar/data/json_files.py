"""COCO caption files, Karpathy splits, and JSON lines such as `metadata.jsonl`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from nar.data.columns import Columns, Record
from nar.data.problems import Problems
from nar.data.tables import read_text
from nar.errors import DataError


def read_json_file(path: Path, problems: Problems) -> Iterator[Record]:
    text = read_text(path)
    if path.suffix.lower() == ".jsonl":
        items = [_parse(line, f"{path}, line {n}") for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    else:
        items = _parse(text, str(path))
    try:
        if isinstance(items, dict):
            yield from _coco(items, problems) if "annotations" in items else map(_karpathy, items["images"])
        else:
            yield from _records(items, path, problems)
    except (LookupError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not COCO captions, a Karpathy split or a list of records ({error!r})") from error


def _parse(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise DataError(f"{where} is nested too deeply") from None
    except ValueError as error:
        raise DataError(f"{where} is not valid JSON: {error}") from error


def _coco(document: dict[str, Any], problems: Problems) -> Iterator[Record]:
    captions: dict[str, list[str]] = {str(image["id"]): [] for image in document["images"]}
    for annotation in document["annotations"]:
        if str(annotation["image_id"]) in captions:
            captions[str(annotation["image_id"])].append(str(annotation["caption"] or ""))
        else:
            problems.add("captions of missing pictures", f"image_id {annotation['image_id']}")
    for image in document["images"]:
        number = int(image["id"]) if str(image["id"]).isdecimal() else None
        yield Record(image["file_name"].strip(), tuple(captions[str(image["id"])]), image_id=number)


def _karpathy(image: dict[str, Any]) -> Record:
    name = "/".join(filter(None, (image.get("filepath"), image["filename"])))
    return replace(
        Columns(0, (1,), None, 2).record([name, image["sentences"], image.get("split")]), image_id=image.get("cocoid")
    )


def _records(items: list[dict[str, Any]], path: Path, problems: Problems) -> Iterator[Record]:
    for number, item in enumerate(items, 1):
        if columns := Columns.find(item.keys()):
            yield columns.record(list(item.values()))
        else:
            problems.add("records with no 'file_name' and 'caption' or 'label'", f"{path.name} record {number}")
