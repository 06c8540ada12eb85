import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from nar import DataError
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.data.read import read_examples
from nar.data.splits import split_for_evaluation, split_for_training

ONE, TWO, THREE = "A dog, running", "Un café noir", "猫がいる"
EXPECTED = {"a.jpg": (ONE, TWO), "b.jpg": (THREE,)}
ROWS = [("a.jpg", ONE), ("a.jpg", TWO), ("b.jpg", THREE)]
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}],
    "annotations": [{"image_id": 7 + (name == "b.jpg"), "caption": f"{text}\n"} for name, text in ROWS],
}
KARPATHY = {
    "images": [
        {"filename": name, "split": "val", "sentences": [{"raw": t} for t in texts]} for name, texts in EXPECTED.items()
    ]
}
FILES = {
    "clean.csv": f'image,caption\na.jpg,"{ONE}"\na.jpg,{TWO}\nb.jpg,{THREE}\n',
    "unquoted.txt": f"image,caption\na.jpg,{ONE}\na.jpg,{TWO}\nb.jpg,{THREE}",
    "excel.csv": f"\ufeffMy data; 2026\r\n\r\nCaption ;File Name;\r\n"
    f"{ONE};A.JPG;\r\n;;\r\n{TWO}; a.jpg ;\r\n{THREE};Images\\b.jpg;\r\n",
    "wide.tsv": f"file\tcaption 1\tcaption 2\na.jpg\t{ONE}\t{TWO}\nb.jpg\t{THREE}\t\n",
    "bare.tsv": "".join(f"{name}\t{text}\n" for name, text in ROWS),
    "multiline.csv": f'image,caption\na.jpg,"A dog,\nrunning"\na.jpg,{TWO}\nb.jpg,{THREE}\n',
    "stray-quote.csv": f'image,caption\na.jpg,"{ONE}\na.jpg,{TWO}\nb.jpg,{THREE}"\n'.replace(f'{THREE}"', f'"{THREE}"'),
    "kaggle.csv": f"image_name| comment_number| comment\na.jpg| 0| {ONE}\na.jpg| 4   {TWO}\nb.jpg| 0| {THREE}\n",
    "flickr.token": f"a.jpg#0\t{ONE}\na.jpg#1\t{TWO} b.jpg#0\t{THREE}\ngone.jpg.1#0\tA ghost\n",
    "metadata.jsonl": "\n\n".join(json.dumps({"file_name": f"images/{name}", "text": text}) for name, text in ROWS),
    "coco.json": json.dumps(COCO),
    "karpathy.json": json.dumps(KARPATHY),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name, colour in (("a.jpg", "red"), ("b.jpg", "blue")):
        Image.new("RGB", (8, 8), colour).save(tmp_path / "images" / name)
    return tmp_path


def read(path, task="caption", problems=None):
    return read_examples([path], task, problems or Problems())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_captions(folder, name):
    assert {e.picture.name: e.captions for e in read(write(folder / name, FILES[name]))} == EXPECTED


def test_a_folder_is_read_by_its_metadata_or_its_sidecars(folder):
    write(folder / "images" / "a.txt", f"{ONE}\r\n\r\n{TWO}\r\n")
    write(folder / "images" / "b.jpg.txt", THREE)
    assert {e.picture.name: e.captions for e in read(folder)} == EXPECTED
    write(folder / "metadata.csv", "file_name,text\nimages/a.jpg,Only this")
    assert [e.captions for e in read(folder)] == [("Only this",)]


def test_parquet_with_pictures_captions_and_class_names(folder):
    data = (folder / "images" / "a.jpg").read_bytes()
    features = {"info": {"features": {"label": {"names": ["cat", "dog"]}}}}
    rows = [{"image": {"bytes": data + bytes(i), "path": None}, "captions": [ONE], "label": i} for i in (0, 1)]
    pq.write_table(
        pa.Table.from_pylist(rows, metadata={"huggingface": json.dumps(features)}), folder / "x-test.parquet", 1
    )
    assert [(e.source(), e.captions, e.split) for e in read(folder)] == [
        (data + bytes(i), (ONE,), "test") for i in (0, 1)
    ]
    assert [e.label for e in read(folder, "classify")] == ["cat", "dog"]


def test_class_folders_with_splits_and_mixed_case(tmp_path):
    for name in ("train/cat/1.png", "train/cat/deep/2.png", "train/dog/1.png", "Val/Cat/1.png"):
        write(tmp_path / name, name)
    found = sorted((e.split, e.label) for e in read(tmp_path, "classify"))
    assert found == [("train", "cat"), ("train", "cat"), ("train", "dog"), ("validation", "cat")]


def test_the_public_coco_and_flickr8k_layouts(folder):
    (coco, _) = read(write(folder / "annotations" / "captions_val2014.json", FILES["coco.json"]))
    assert (coco.image_id, coco.split) == (7, "validation")
    write(folder / "Flickr_8k.testImages.txt", "b.jpg\n")
    assert [e.split for e in read(write(folder / "Flickr8k.token.txt", FILES["flickr.token"]))] == [None, "test"]


def test_cifar10_through_torchvision(tmp_path, monkeypatch):
    import numpy as np
    import torchvision

    class Tiny:
        def __init__(self, root, train, download):
            assert (root, download) == (tmp_path, False)
            self.data, self.targets, self.classes = np.full((1, 32, 32, 3), 9, np.uint8), [int(train)], ["cat", "dog"]

    (tmp_path / "cifar-10-batches-py").mkdir()
    with pytest.raises(DataError, match="whole download"):
        read(tmp_path, "classify")
    monkeypatch.setattr(torchvision.datasets, "CIFAR10", Tiny)
    assert [(e.split, e.label, e.source()[:2]) for e in read(tmp_path, "classify")] == [
        ("train", "dog", b"BM"),
        ("test", "cat", b"BM"),
    ]


def test_what_is_left_out_is_counted_and_named(folder):
    problems = Problems()
    read(
        write(folder / "x.csv", "image,caption\na.jpg,Fine\na.jpg, \nb.jpg,...\nc.jpg,Gone\nother/a.jpg,Not this one"),
        problems=problems,
    )
    assert problems.names == {
        "missing pictures": ["c.jpg", "other/a.jpg"],
        "empty captions": ["a.jpg"],
        "pictures with no caption": ["b.jpg"],
    }


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x.csv", "image,caption\na.jpg,é".encode("cp1252"), "save it as UTF-8"),
        ("x.csv", "image,caption\na.jpg,b".encode("utf-16"), "save it as UTF-8"),
        ("x.csv", b"foo,bar\n1,2", "add a header row"),
        ("x.csv", b"a.jpg,0,A dog\nb.jpg,1,A cat", "add a header row"),
        ("x.csv", b"caption,image\nA dog, running,a.jpg", "line 2: more cells"),
        ("x.csv", b"image,caption\nnone.jpg,A dog", "--pictures"),
        ("x.json", b"{", "not valid JSON"),
        ("x.json", b"[" * 100_000, "nested too deeply"),
        ("x.json", b'{"a": 1}', "not COCO"),
        ("x.parquet", b"junk", "not a readable Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_a_message_that_names_the_cause(folder, name, data, message):
    (folder / name).write_bytes(data)
    with pytest.raises(DataError, match=message):
        read(folder / name)


def test_a_name_that_fits_two_pictures_is_not_guessed(folder):
    write(folder / "more" / "a.jpg", "another")
    with pytest.raises(DataError, match="could be"):
        read(write(folder / "x.csv", FILES["clean.csv"]))


def example(content, split=None, caption="A dog"):
    return Example(content, lambda: content.encode(), (caption,), split=split)


def test_validation_is_cut_by_picture_content_and_test_is_never_trained_on():
    examples = [example(str(i), caption=text) for i in range(30) for text in ("One", "Two")] + [example("0", "test")]
    problems = Problems()
    train, validation = split_for_training(examples, 0.1, 1000, 0, problems)
    assert sorted(int(e.name) for e in train + validation) == list(range(1, 30)) and len(validation) == 3
    assert all(e.captions == ("One", "Two") for e in train + validation)
    assert list(problems.names.values()) == [["0"]]
    assert [e.split for e in split_for_evaluation(examples, None)] == ["test"]
    with pytest.raises(DataError, match="only validation or test"):
        split_for_training(examples[-1:], 0.1, 1000, 0, problems)


def test_a_missing_path_is_named():
    with pytest.raises(DataError, match="nowhere does not exist"):
        read(Path("nowhere"))
