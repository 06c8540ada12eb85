import csv
import json
import shutil
import sys

import pytest
from PIL import Image

from nar.page.examples import ASSETS

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and free-form names")


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    (folder / "sub").mkdir(parents=True)
    shutil.copy(ASSETS / "cat.jpg", folder / "a.jpg")
    shutil.copy(ASSETS / "coffee.jpg", folder / "sub" / "b.JPG")
    return folder


def test_jsonl_has_the_documented_keys(cli, cat):
    (caption,), (label,) = (cli(task, cat, "--format", "jsonl").records() for task in ("caption", "classify"))
    assert caption["path"] == str(cat) and "cat" in caption["caption"] and 0 < caption["confidence"] <= 1
    assert caption["timings"]["encoder_ms"] > 0 and caption["timings"]["decoder_ms"] > 0
    assert label["label"] == "cat" and label["probability"] > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ds-rate", "0"], "ds_rate must be"),
        (["--ds-rate", "1.5"], "ds_rate must be"),
        (["--ds-rate", "nan"], "ds_rate must be"),
        (["--ds-rate", "much"], "invalid float"),
        (["--beam", "0"], "beam must be"),
        (["--threads", "0"], "threads must be"),
        (["--weights", "vit"], "not 'caption'"),
        (["--device", "abacus"], "cannot be used"),
        (["--prefix", "x"], "add --sidecar"),
    ],
)
def test_a_bad_option_gets_one_line(cli, cat, options, message):
    run = cli("caption", cat, *options)
    assert run.status != 0 and run.out == ""
    assert message in run.err and run.err.count("\n") == 1


def test_a_file_that_is_no_picture_gets_one_line(cli):
    run = cli("caption", __file__)
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)


@posix_only
def test_a_bad_file_is_reported_and_clutter_does_no_harm(cli, photos):
    for name in ("broken.png", "._a.jpg", ".hidden.jpg", "notes.md"):
        (photos / name).write_text("junk")
    (photos / "sub" / "loop").symlink_to(photos)
    run = cli("caption", photos, photos / "a.jpg", "--format", "jsonl")
    found = [(record["path"].removeprefix(f"{photos}/"), "error" in record) for record in run.records()]
    assert found == [("a.jpg", False), ("broken.png", True), ("sub/b.JPG", False)]
    assert run.status == 1


def test_sidecars_are_never_overwritten_unless_asked(cli, photos):
    (photos / "a.txt").write_text("mine")
    (photos / "sub" / ".nar-partial-1.txt").write_text("A cu")
    assert cli("caption", photos, "--sidecar", "--prefix", "é, ", "--suffix", ".").status == 0
    text = (photos / "sub" / "b.txt").read_text(encoding="utf-8")
    assert text.startswith("é, A ") and text.endswith(".")
    assert (photos / "a.txt").read_text() == "mine"
    assert sorted(path.name for path in (photos / "sub").iterdir()) == ["b.JPG", "b.txt"]
    cli("caption", photos, "--sidecar", "--overwrite")
    assert "cat" in (photos / "a.txt").read_text()


def test_pictures_with_one_stem_get_a_sidecar_each_even_when_named_alone(cli, photos):
    Image.open(ASSETS / "flower.jpg").save(photos / "A.png")
    assert "a.jpg.txt" in cli("caption", photos / "a.jpg", "--sidecar").err
    cli("caption", photos, "--sidecar")
    assert "cat" in (photos / "a.jpg.txt").read_text() and "flower" in (photos / "A.png.txt").read_text()
    assert not (photos / "a.txt").exists()


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize("lost", [1, 3, 12, 40])
def test_a_run_cut_off_in_mid_line_resumes(cli, photos, tmp_path, name, lost):
    output = tmp_path / name
    cli("caption", photos, "-o", output)
    whole = output.read_bytes().replace(b"A ", b"My ", 1)  # An edit to a finished line must survive.
    output.write_bytes(whole[:-lost])
    assert cli("caption", photos, "-o", output).status == 0
    before, after = (data.split(b"\n") for data in (whole, output.read_bytes()))
    assert after[:-2] == before[:-2]
    assert after[-2].split(b"timings")[0] == before[-2].split(b"timings")[0]


def test_a_failed_picture_is_tried_again(cli, photos, tmp_path, cat):
    (photos / "c.jpg").write_text("still copying")
    assert cli("caption", photos, "-o", tmp_path / "out.jsonl").status == 1
    shutil.copy(cat, photos / "c.jpg")
    assert cli("caption", photos, "-o", tmp_path / "out.jsonl").status == 0
    assert ["caption" in json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [True] * 3


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "name,price\npear,2\n"), ("a.jsonl", "my notes"), ("a.jsonl", '{"path": "a", "label": "b"}\n')],
)
def test_another_file_is_not_taken_for_results(cli, photos, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert "something else" in cli("caption", photos, "-o", tmp_path / name).err
    assert (tmp_path / name).read_text() == text


@posix_only
def test_csv_opens_in_excel_and_names_stay_text(cli, tmp_path, cat, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("=1+1.jpg", 'é, "x"\n.jpg'):
        shutil.copy(cat, name)
    for _ in range(2):
        cli("caption", ".", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfpath,caption")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)] == ["'=1+1.jpg", 'é, "x"\\n.jpg']


def test_benchmark_times_each_stage(cli, cat):
    (report,) = cli("benchmark", cat, "--weights", "vit", "--format", "json").records()
    assert set(report["results"][0]) >= {"model", "load_ms", "encoder_ms", "decoder_ms", "total_ms"}


def test_label_writes_data_that_train_can_read_and_resumes(cli, tmp_path, cat):
    from nar.data.problems import Problems
    from nar.data.read import read_examples

    assert cli("label", cat, "-o", tmp_path / "labels.jsonl").status == 0
    assert "1 of 1 pictures are done" in cli("label", cat, "-o", tmp_path / "labels.jsonl").err
    (example,) = read_examples([tmp_path / "labels.jsonl"], "caption", Problems())
    assert example.picture == cat and "cat" in example.captions[0]
