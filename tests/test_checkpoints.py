import json
import shutil

import huggingface_hub
import pytest
from conftest import ROOT

import nar
from nar.backbones import BACKBONES
from nar.files import atomic
from nar.runtime import export


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "weights" / "vit", tmp_path / "copy")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_bit(folder):
    data = bytearray((folder / "model.safetensors").read_bytes())
    data[-1000] ^= 1
    (folder / "model.safetensors").write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_bit, "damaged.*checksum"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"\x80\x04a pickle"), "damaged"),
        (lambda folder: (folder / "model.safetensors").unlink(), "missing"),
        (lambda folder: (folder / "config.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "config.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: edit_config(folder, format=99, novelty=1), "newer format 99"),
        (lambda folder: edit_config(folder, task="caption", backbone="siglip-base-160"), "'caption', not 'classify'"),
        (lambda folder: edit_config(folder, outputs=["one", "two"]), "damaged.*head"),
    ],
)
def test_a_bad_checkpoint_gets_a_message_that_says_why(folder, cat, damage, message):
    damage(folder)
    with pytest.raises(nar.WeightsError, match=message):
        nar.Classifier.load(folder).classify(cat)


def test_a_folder_in_the_working_directory_does_not_replace_the_default(folder, monkeypatch):
    monkeypatch.chdir(folder.rename(folder.with_name("classifier")).parent)
    assert nar.Classifier.load().folder == ROOT / "weights" / "classifier"
    assert nar.Classifier.load("classifier").config.backbone == "none"


def test_a_mistyped_name_lists_the_shipped_models():
    with pytest.raises(nar.WeightsError, match="captioner, classifier, vit"):
        nar.Classifier.load("vti")


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(nar.WeightsError, match=r"no route.*run the command again"):
        BACKBONES["siglip-base-160"].download()


def test_an_interrupted_export_leaves_no_graph_and_the_next_run_recovers(tmp_path, monkeypatch, cat):
    def interrupted(model, path, **options):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setenv("NAR_CACHE", str(tmp_path))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(export, "quantize_dynamic", interrupted)
        nar.Classifier.load("vit").classify(cat)
    assert not list(tmp_path.rglob("*.onnx"))
    (tmp_path / "graphs" / ".nar-partial-of-a-killed-run.onnx").touch()
    assert nar.Classifier.load("vit").classify(cat).label
    assert sorted(path.name.split("-")[0] for path in tmp_path.rglob("*.onnx")) == ["classify", "vit"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "a") as partial:
        partial.write_text("ne")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
