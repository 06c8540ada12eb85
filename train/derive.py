"""Make the derived data sets that the shipped recipes use: `python train/derive.py DATA OUT`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from wide import filtered, wide_pictures

from nar.data.examples import Example
from nar.files import atomic


def write(path: Path, examples: Sequence[Example]) -> None:
    def picture(example: Example) -> dict[str, object]:
        source = example.source()
        return {"bytes": source.read_bytes() if isinstance(source, Path) else source, "path": example.name}

    rows = [{"image": picture(e), "captions": list(e.captions), "label": e.label} for e in examples]
    with atomic(path) as partial:
        pq.write_table(pa.Table.from_pylist(rows), partial, row_group_size=1000)
    print(f"{path}: {len(rows):,} pictures, {sum(len(e.captions) for e in examples):,} captions", file=sys.stderr)


def derive_wide(data: Path, out: Path) -> None:
    train, held = wide_pictures(data)
    write(out / "wide-test.parquet", held)
    write(out / "wide-train.parquet", filtered(train))


if __name__ == "__main__":
    derive_wide(*map(Path, sys.argv[1:]))
