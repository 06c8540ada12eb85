import os
import shutil
import subprocess
import sys

import pytest
from browser import ROOT, running_app
from gradio_client import Client, handle_file
from hub import stand_in
from huggingface_hub import SpaceCard

from nar.hub.space import space_files


@pytest.fixture
def hub(tmp_path):
    space_files([])  # The graphs are prepared first: the stand-in has no backbone to give.
    with stand_in() as hub:

        def nar(*arguments, token="good"):
            settings = {
                "HF_ENDPOINT": hub.address,
                "HF_HOME": str(tmp_path / "home"),
                "HF_TOKEN": token,
                "HF_HUB_DISABLE_XET": "1",
            }
            command = [sys.executable, "-m", "nar", *map(str, arguments)]
            return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

        hub.nar = nar
        yield hub


@pytest.fixture
def own_weights(tmp_path):
    folder = shutil.copytree(ROOT / "weights" / "vit", tmp_path / "mine")
    for name in (".env", "sheet.html", "data.csv"):
        (folder / name).write_text("secret")
    return folder


def test_deploy_creates_a_space_then_updates_it(hub, own_weights):
    first = hub.nar("deploy", "me/demo", "--hardware", "zero-a10g", "--weights", own_weights)
    assert first.stdout.strip() == f"{hub.address}/spaces/me/demo", first.stderr
    files = hub.repos["me/demo"]
    assert {
        "app.py",
        "requirements.txt",
        "nar/page/assets/page.css",
        "weights/own-classify/config.json",
    } <= files.keys()
    assert b"secret" not in files.values()
    assert hub.nar("deploy", "me/demo").returncode == 0
    assert "weights/own-classify/config.json" not in files and "weights/vit/config.json" in files


@pytest.mark.parametrize(
    ("name", "token", "message"),
    [
        ("me/new", "", "hf auth login"),
        ("me/new", "expired", "did not accept your token"),
        ("me/new", "good", "--hardware zero-a10g"),
        ("me/chatbot", "good", "not a nar demo"),
        ("no-user", "good", "my-user/my-demo"),
    ],
)
def test_a_refused_deploy_says_what_to_do(hub, name, token, message):
    hub.repos["me/chatbot"] = {"app.py": b"mine"}
    done = hub.nar("deploy", name, token=token)
    assert done.returncode != 0 and message in done.stderr and "Traceback" not in done.stderr
    assert hub.repos == {"me/chatbot": {"app.py": b"mine"}}


def test_pushed_weights_load_back_by_id(hub, own_weights, cat, cli):
    for _ in range(2):
        done = hub.nar("push", own_weights, "me/model")
        assert done.returncode == 0, done.stderr
    assert b"secret" not in hub.repos["me/model"].values()
    assert hub.nar("classify", cat, "--weights", "me/model").stdout == cli("classify", cat, "--weights", "vit").out
    hub.repos["me/bert"] = {"config.json": b"{}", "model.safetensors": b"theirs"}
    assert "is taken" in hub.nar("push", own_weights, "me/bert").stderr


@pytest.mark.parametrize("zero_gpu", ["", "true"])
def test_the_dry_run_folder_serves_without_exporting_or_using_the_gpu(cli, tmp_path, cat, zero_gpu):
    space = tmp_path / "space"
    assert cli("deploy", "me/demo", "--dry-run", space).status == 0
    card = SpaceCard.load(space / "README.md").data
    assert card.sdk == "gradio" and len(card["short_description"]) <= 60
    assert "not empty" in cli("deploy", "me/demo", "--dry-run", space).err
    (space / "torch.py").write_text("raise ImportError('the Space should not need torch')")
    (space / "spaces.py").write_text("def GPU(duration):\n    return lambda handler: open('decorated', 'w').close()")
    with running_app(cwd=space, NAR_CACHE=str(tmp_path / "cache"), HF_HUB_OFFLINE="1", SPACES_ZERO_GPU=zero_gpu) as (
        address,
        _,
    ):
        answer = Client(address, verbose=False, analytics_enabled=False).predict(handle_file(cat), api_name="/caption")
    assert "cat" in answer["caption"] and not (tmp_path / "cache").exists()
    assert (space / "decorated").exists() == bool(zero_gpu)
