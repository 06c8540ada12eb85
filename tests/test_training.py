import json
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import python
from PIL import Image, ImageDraw
from safetensors.numpy import load_file

import nar
from nar.cli.main import main
from nar.training import features
from nar.training.recipe import load_recipe, recipe_names

COLOURS = {"red": "rouge", "green": "émeraude", "blue": "azur"}
TINY = ["--set", "model.width=32", "model.hidden=64", "model.layers=1", "precision=float32"]
STAGES = [
    "teacher.epochs=100",
    "teacher.rate=0.01",
    "reward.epochs=2",
    "student.epochs=200",
    "student.rate=0.01",
    "student_reward.epochs=2",
]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Class folders of coloured shapes, each with a sidecar caption."""
    root, random = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    for colour, word in COLOURS.items():
        (root / colour).mkdir()
        for i in range(8):
            image, corner = Image.new("RGB", (64, 64), "white"), random.integers(0, 24, 2)
            (ImageDraw.Draw(image).ellipse if i % 2 else ImageDraw.Draw(image).rectangle)(
                [*corner, *(corner + 30 + i)], colour
            )
            image.save(root / colour / f"{i}.png")
            (root / colour / f"{i}.txt").write_text(f"Un {'cercle' if i % 2 else 'carré'} {word}", encoding="utf-8")
    return root


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "tiny"
    command = ["train", "captioner", "--data", str(shapes), "--out", str(out), *TINY, *STAGES, "validation_share=0.25"]
    assert main(command) == 0
    return SimpleNamespace(out=out, command=command)


def share_right(model, shapes, **options):
    outcomes = list(model.caption_many(shapes, **options))
    return np.mean([o.result.text == o.source.with_suffix(".txt").read_text(encoding="utf-8") for o in outcomes])


@pytest.mark.parametrize("options", [{}, {"ds_rate": 0.06}, {"ds_rate": 1}, {"decoder": "autoregressive"}])
def test_a_tiny_model_overfits_a_tiny_set(trained, shapes, options):
    assert share_right(nar.Captioner.load(trained.out), shapes, **options) >= 0.75


def test_a_run_leaves_curves_scores_and_a_card(trained):
    assert list(json.loads((trained.out / "curves.json").read_text())) == [
        "teacher",
        "reward",
        "student",
        "student_reward",
    ]
    assert Image.open(trained.out / "curves.png").width > 500
    assert "CIDEr-D" in (trained.out / "README.md").read_text()


def test_a_run_never_overwrites_another(trained, cli, shapes, tmp_path):
    before = (trained.out / "model.safetensors").read_bytes()
    assert "finished" in cli(*trained.command).err
    assert "other seed" in cli(*trained.command, "seed=1").err
    assert (trained.out / "model.safetensors").read_bytes() == before
    (tmp_path / "thesis.txt").touch()
    assert "not empty" in cli("train", "classifier", "--data", shapes, "--out", tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_evaluate_scores_both_decoders_and_a_sweep(trained, shapes, cli, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    (data / "red" / "0.txt").write_text("<script>alert(1)</script>")
    (report,) = cli(
        "evaluate", data, "--weights", trained.out, "--ds-rate", 0.5, "--format", "json", "--out", tmp_path
    ).records()
    rows = report["results"]
    assert [(row["beam"], row["queries"]) for row in rows] == [(6, 20), (1, 20), (3, None), (1, None), (6, 50)]
    assert 70 < rows[0]["intervals"]["bleu_1"][0] <= rows[0]["bleu_1"] < 100
    assert len(json.loads((tmp_path / "coco-results.json").read_bytes())) == 24
    assert "&lt;script&gt;" in (tmp_path / "sheet.html").read_text(encoding="utf-8")


def test_a_small_data_set_fine_tunes_the_shipped_weights_and_adds_its_words(shapes, cli, tmp_path, captioner):
    run = cli(
        "train",
        "captioner",
        "--data",
        shapes,
        "--out",
        tmp_path,
        "--set",
        "teacher.min_steps=40",
        "student.min_steps=60",
        "validation_share=0.25",
    )
    assert "Fine-tuning" in run.err
    model = nar.Captioner.load(tmp_path)
    assert model.config.outputs[: len(captioner.config.outputs)] == captioner.config.outputs
    assert "émeraude" not in captioner.config.outputs and share_right(model, shapes) >= 0.75


def test_class_folders_train_a_classifier(shapes, cli, tmp_path):
    assert cli("train", "classifier", "--data", shapes, "--out", tmp_path, *TINY).status == 0
    (report,) = cli("evaluate", shapes, "--weights", tmp_path, "--format", "json").records()
    assert report["confusion"] == (8 * np.eye(3)).tolist() and len(report["tsne"]) == 24


def vit_command(shapes, out, epochs):
    return [
        "train",
        "vit",
        "--data",
        str(shapes),
        "--out",
        str(out),
        *TINY,
        f"classifier.epochs={epochs}",
        "classifier.batch=8",
    ]


def test_a_killed_run_resumes_to_the_same_weights(shapes, tmp_path):
    script = "import sys, nar.training.loop as loop, nar.cli.main as cli; loop.SAVE_EVERY = 0; cli.main(sys.argv[1:])"
    process = subprocess.Popen(
        [sys.executable, "-c", script, *vit_command(shapes, tmp_path / "killed", 40)], stderr=subprocess.DEVNULL
    )
    while not (tmp_path / "killed" / "curves.json").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill(), process.wait()
    assert not (tmp_path / "killed" / "config.json").exists()
    for name in ("killed", "whole"):
        assert main(vit_command(shapes, tmp_path / name, 40)) == 0
    resumed, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("killed", "whole"))
    assert all(np.array_equal(resumed[name], whole[name]) for name in whole)


@pytest.mark.parametrize("recipe", ["captioner", "vit"])
def test_two_processes_have_the_loss_of_one(shapes, tmp_path, recipe):
    def command(out):
        short = [f"{stage}.epochs=3" for stage in ("teacher", "reward", "student", "student_reward")]
        return (
            vit_command(shapes, out, 2)
            if recipe == "vit"
            else ["train", recipe, "--data", str(shapes), "--out", str(out), *TINY, *short]
        )

    assert main(command(tmp_path / "one")) == 0
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2]
    python(*launcher, "-m", "nar", *command(tmp_path / "two"))
    one, two = (json.loads((tmp_path / name / "curves.json").read_text()) for name in ("one", "two"))
    for stage in one:
        assert [p["train_loss"] for p in two[stage]] == pytest.approx(
            [p["train_loss"] for p in one[stage]], rel=2e-3, abs=1e-4
        )


def test_the_published_captioner_trains(shapes, cli, tmp_path):
    options = ["max_pictures=4", "student.epochs=1", "tune_search=false"]
    assert cli("train", "captioner-original", "--data", shapes, "--out", tmp_path, *TINY, *options).status == 0
    assert len(nar.Captioner.load(tmp_path).caption(shapes / "red" / "0.png").frames) == 51


def test_features_that_would_fill_the_disk_are_refused_first(shapes, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(features.shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "NAR_CACHE" in cli("train", "classifier", "--data", shapes, "--out", tmp_path / "out").err


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("student.epohcs=3", "did you mean student.epochs"),
        ("studnet.epochs=3", "did you mean student.epochs"),
        ("student.batch=many", "must be a whole number"),
        ("ds_rate=2", "ds_rate must be from"),
        ("model.width=30", "multiple of model.heads"),
        ("epochs", "NAME=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_with_the_nearest_name(override, message):
    with pytest.raises(nar.OptionError, match=message):
        load_recipe("captioner", [override])


def test_every_shipped_recipe_loads():
    assert {load_recipe(name).task for name in recipe_names()} == {"caption", "classify"}
