"""Hugging Face Parquet files, with the pictures inside. Pictures are read a row group at a time."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nar.data.columns import Columns, Record
from nar.errors import DataError, first_line


def read_parquet(path: Path) -> Iterator[tuple[Record, Callable[[], bytes] | None]]:
    """Each row, and a way to fetch its picture's bytes; None where the row only names a file."""
    try:
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            columns = Columns.find(names) or (
                Columns(names.index("image"), (), None, None) if "image" in names else None
            )
            if columns is None:
                raise DataError(
                    f"{path} needs an 'image' column and a 'caption' or 'label' column; it has {', '.join(names)}"
                )
            classes = _class_names(file.schema_arrow, names[columns.label]) if columns.label is not None else {}
            stamp, number = path.stat().st_mtime_ns, 0
            for group in range(file.num_row_groups):
                rows = (row for batch in file.iter_batches(256, row_groups=[group]) for row in batch.to_pylist())
                for offset, cells in enumerate(list(row.values()) for row in rows):
                    cell = cells[columns.picture]
                    picture = cell if isinstance(cell, dict) else {"bytes" if isinstance(cell, bytes) else "path": cell}
                    cells[columns.picture] = picture.get("path") or f"{path.name}#{number}"
                    record = columns.record(cells)
                    fetch = partial(_picture_bytes, path, stamp, names[columns.picture], group, offset)
                    yield (
                        replace(record, label=classes.get(record.label, record.label)),
                        fetch if picture.get("bytes") else None,
                    )
                    number += 1
    except pa.ArrowException as error:
        raise DataError(f"{path} is not a readable Parquet file ({first_line(error)})") from error


def _class_names(schema: pa.Schema, column: str) -> dict[str | None, str | None]:
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    names = features[column].get("names", []) if isinstance(features.get(column), dict) else []
    return {str(i): name for i, name in enumerate([None, *names], -1)} if names else {}  # -1 means unlabelled.


def _picture_bytes(path: Path, stamp: int, column: str, group: int, offset: int) -> bytes:
    cell = _row_group(path, stamp, column, group)[offset].as_py()
    return cell["bytes"] if isinstance(cell, dict) else cell


@lru_cache(maxsize=2)
def _row_group(path: Path, stamp: int, column: str, group: int) -> pa.ChunkedArray:
    """`stamp` is only there to make a rewritten file miss the cache."""
    with pq.ParquetFile(path) as file:
        return file.read_row_group(group, [column])[column]
