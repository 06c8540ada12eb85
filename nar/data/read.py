"""The one way in for `nar train` and `nar evaluate`: files and folders of any known layout -> examples."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nar.data import cifar
from nar.data.columns import Record
from nar.data.examples import Example
from nar.data.json_files import read_json_file
from nar.data.locate import Locator
from nar.data.parquet import read_parquet
from nar.data.problems import Problems
from nar.data.splits import SPLIT_NAMES, split_named_in
from nar.data.tables import read_table, read_text
from nar.decoding.vocabulary import split_words
from nar.errors import DataError, NoExamplesError
from nar.files import cache_folder
from nar.folders import walk
from nar.pictures import SUFFIXES

JSON_SUFFIXES, TABLE_SUFFIXES = (".json", ".jsonl"), (".csv", ".tsv", ".txt", ".token", ".tab")
FLICKR_SPLITS = {
    "train": "Flickr_8k.trainImages.txt",
    "validation": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}


def read_examples(paths: Sequence[Path], task: str, problems: Problems, pictures: Path | None = None) -> list[Example]:
    """The pictures that have what `task` needs. `pictures` is where to look for those that a file names."""
    reader = Reader(task, problems, pictures)
    examples = [example for path in dict.fromkeys(paths) for example in reader.read(path)]
    examples = _with_captions(examples, problems) if task == "caption" else _with_labels(examples, problems)
    if not examples:
        wanted = "captioned" if task == "caption" else "labelled"
        hint = (
            ". If the pictures are elsewhere, name their folder with --pictures"
            if "missing pictures" in problems.names
            else ""
        )
        raise NoExamplesError(
            "; ".join([f"no {wanted} pictures in {', '.join(map(str, paths))}", *problems.lines()]) + hint
        )
    return examples


class Reader:
    def __init__(self, task: str, problems: Problems, pictures: Path | None) -> None:
        self.task, self.problems, self.pictures = task, problems, pictures

    def read(self, path: Path) -> Iterable[Example]:
        if path.is_file():
            return self._file(path, path.parent)
        if path.name == cifar.FOLDER or (path / cifar.FOLDER).is_dir():
            return cifar.read_cifar(path.parent if path.name == cifar.FOLDER else path, download=False)
        if path.is_dir():
            return self._folder(path)
        if str(path) == "cifar10":
            return cifar.read_cifar(cache_folder("cifar10"), download=True)
        raise DataError(f"{path} does not exist")

    def _folder(self, folder: Path) -> Iterable[Example]:
        files = list(walk(folder, {*SUFFIXES, *JSON_SUFFIXES, *TABLE_SUFFIXES, ".parquet"}))
        pictures = [path for path in files if path.suffix.lower() in SUFFIXES]
        stems = {path.with_suffix("") for path in pictures}
        sidecars = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".txt"}
        tables = [path for path in files if path.suffix.lower() == ".parquet" or path.stem.lower() == "metadata"]
        if not tables and self.task == "caption" and sidecars.keys() & (stems | set(pictures)):
            return self._sidecars(folder, pictures, sidecars)
        if not tables:
            words = ("caption", "dataset_", "8k.token") if self.task == "caption" else ("labels.csv", "labels.tsv")
            tables = [
                p for p in files if p.suffix.lower() not in SUFFIXES and any(word in p.name.lower() for word in words)
            ]
        if tables:
            return [example for table in tables for example in self._file(table, folder)]
        if self.task == "caption":
            raise NoExamplesError(
                f"{folder} has no captions: no .txt beside the pictures, no metadata.csv or .jsonl, no Parquet file"
            )
        return [self._in_class_folder(folder, path) for path in pictures]

    def _sidecars(self, folder: Path, pictures: list[Path], sidecars: dict[Path, Path]) -> Iterator[Example]:
        """`a.jpg.txt` or `a.txt`, a caption a line."""
        sharing = Counter(path.with_suffix("") for path in pictures if path not in sidecars)
        for path in pictures:
            sidecar = sidecars.get(path) or sidecars.get(path.with_suffix(""))
            if sidecar and path not in sidecars and sharing[path.with_suffix("")] > 1:
                self.problems.add(f"pictures that share a .txt file (name it as in {path.name}.txt)", str(path))
                continue
            captions = tuple(filter(str.strip, read_text(sidecar).splitlines())) if sidecar else ()
            yield Example(str(path), path, captions, split=_split_of(path.parent, folder))

    def _in_class_folder(self, folder: Path, path: Path) -> Example:
        names = [name for name in path.relative_to(folder).parts[:-1] if name.lower() not in SPLIT_NAMES]
        return Example(str(path), path, label=names[0] if names else None, split=_split_of(path.parent, folder))

    def _file(self, path: Path, top: Path) -> Iterator[Example]:
        split = split_named_in(path.stem) or _split_of(path.parent, top)
        records: list[Record] = []
        if path.suffix.lower() == ".parquet":
            for record, fetch in read_parquet(path):
                if fetch:
                    yield Example(record.picture, fetch, record.captions, record.label, record.split or split)
                else:
                    records.append(record)
        elif path.suffix.lower() in JSON_SUFFIXES:
            records += read_json_file(path, self.problems)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            records += read_table(path, self.task, self.problems)
        else:
            raise DataError(f"{path}: expected a folder, or a Parquet, JSON, JSON lines, CSV, TSV or token file")
        yield from self._join(records, path, split)

    def _join(self, records: list[Record], path: Path, split: str | None) -> Iterable[Example]:
        """One example a picture, however many rows name it."""
        home = path.absolute().parent
        locator = Locator(
            self.pictures or (home.parent if home.name.lower() in ("annotations", "flickr8k_text") else home)
        )
        listed = {
            name: part
            for part, file in FLICKR_SPLITS.items()
            if (home / file).exists()
            for name in read_text(home / file).split()
        }
        found = {name: locator.find(name) for name in dict.fromkeys(record.picture for record in records)}
        for name in (name for name, picture in found.items() if picture is None):
            self.problems.add("missing pictures", name or "(no name)")
        rows: dict[Path, list[Record]] = {}
        for record in records:
            if picture := found[record.picture]:
                rows.setdefault(picture, []).append(record)
        for picture, (first, *others) in rows.items():
            if self.task == "classify" and any(
                (r.label or "").casefold() != (first.label or "").casefold() for r in others
            ):
                raise DataError(f"{path} gives {first.picture} more than one label")
            captions = tuple(caption for record in (first, *others) for caption in record.captions)
            yield Example(
                first.picture,
                picture,
                captions,
                first.label,
                first.split or listed.get(picture.name) or split,
                first.image_id,
            )


def _split_of(folder: Path, top: Path) -> str | None:
    """A folder named exactly as a split, from `top` down."""
    names = (top.absolute().name, *folder.relative_to(top).parts)
    return next((SPLIT_NAMES[name.lower()] for name in reversed(names) if name.lower() in SPLIT_NAMES), None)


def _with_captions(examples: list[Example], problems: Problems) -> list[Example]:
    kept = []
    for example in examples:
        captions = tuple(" ".join(caption.split()) for caption in example.captions if split_words(caption))
        if not captions:
            problems.add("pictures with no caption", example.name)
            continue
        for _ in range(len(example.captions) - len(captions)):
            problems.add("empty captions", example.name)
        kept.append(replace(example, captions=captions, label=None))
    return kept


def _with_labels(examples: list[Example], problems: Problems) -> list[Example]:
    """Labels that differ only in letter case are one class, in its commonest spelling."""
    counts = Counter(example.label for example in examples if example.label)
    spelling = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    for example in (example for example in examples if not example.label):
        problems.add("pictures with no label", example.name)
    return [
        replace(example, label=spelling[example.label.casefold()], captions=()) for example in examples if example.label
    ]
