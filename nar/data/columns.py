"""Which columns of a table, or keys of a record, hold the picture, its captions, its label and its split."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nar.data.splits import SPLIT_NAMES

# The best name comes first. Names are compared in lower case, letters only: "Caption 2" is "caption".
PICTURE = (
    "image filename imagefilename imagename imagepath imagefile imgpath imgname "
    "path filepath file picture photo img name imageid"
)
CAPTION = "caption captions sentence sentences captiontext text description comment alttext alt prompt"
LABEL = "label labelname class classname category finelabel labels"


@dataclass(frozen=True)
class Record:
    """One row of any format. Rows that name the same picture are joined later."""

    picture: str
    captions: tuple[str, ...] = ()
    label: str | None = None
    split: str | None = None
    image_id: int | None = None


@dataclass(frozen=True)
class Columns:
    picture: int
    captions: tuple[int, ...]
    label: int | None
    split: int | None

    @classmethod
    def find(cls, names: Iterable[str]) -> "Columns | None":
        plain = [re.sub(r"[\W\d_]", "", name.lower()) for name in names]

        def best(wanted: str) -> tuple[int, ...]:
            name = next((name for name in wanted.split() if name in plain), None)
            return tuple(i for i, other in enumerate(plain) if other == name)

        picture, captions, label, split = best(PICTURE), best(CAPTION), best(LABEL), best("split")
        if not picture or not (captions or label):
            return None
        return cls(picture[0], captions, label[0] if label else None, split[0] if split else None)

    def record(self, row: Sequence[Any]) -> Record:
        def text(column: int | None) -> str:
            return "" if column is None or row[column] is None else str(row[column]).strip()

        captions = tuple(caption for column in self.captions for caption in _texts(row[column]))
        return Record(text(self.picture), captions, text(self.label) or None, SPLIT_NAMES.get(text(self.split).lower()))


def _texts(cell: Any) -> Iterator[str]:
    """A cell holds a caption, a list of them, or Karpathy's objects with the caption under "raw"."""
    for item in cell if isinstance(cell, list) else [cell]:
        value = item.get("raw") if isinstance(item, dict) else item
        yield from (text if isinstance(text, str) else "" for text in (value if isinstance(value, list) else [value]))
