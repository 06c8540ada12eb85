"""`nar deploy`: the page as a Hugging Face Space. Only the files listed here can go along."""

import shutil
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import SpaceHardware

from nar.checkpoint import Weights
from nar.errors import NarError, OptionError
from nar.files import PACKAGE, shipped, write_text
from nar.hub.client import check_name, hub
from nar.hub.weights import model_files
from nar.page.draw import TEMPLATES
from nar.page.examples import ASSETS, EXAMPLES
from nar.page.measure import Models
from nar.runtime.graph import PREPARED

MARKER = "nar/page/app.py"  # A Space that has this file is a nar demo.
ZERO_GPU_TORCH = "torch>=2.8,<=2.11.0"  # ZeroGPU refuses to start with a release that it does not list.
CARD = """---
title: "{title}"
emoji: ⚡
colorFrom: blue
colorTo: indigo
sdk: gradio
sdk_version: {gradio}
python_version: "3.12"
app_file: app.py
short_description: Image captions in one decoder pass, and how it works
tags: [nar]
---

Image captioning and classification in one decoder pass. The code is under the MIT licence.
Each folder in `weights/` has a card with its data and terms; those of nar's own weights are non-commercial.
"""


def space_files(weights: Sequence[Weights]) -> dict[str, Path]:
    """Name in the Space -> file here. The graphs go too, so the first visitor waits for no export."""
    models = Models.load(weights)
    assets = [*EXAMPLES, ASSETS / "page.css", ASSETS / "page.js", *TEMPLATES.glob("[!.]*.html")]
    code = [
        path
        for package in PACKAGE.rglob("__init__.py")
        for path in package.parent.glob("[!.]*.py")
        if path != shipped("app.py")
    ]
    files = {name: shipped(name) for name in ("app.py", "LICENSE")}
    files |= {f"nar/{path.relative_to(PACKAGE).as_posix()}": path for path in (*code, *assets)}
    for model in models.all:
        name = model.folder.name if model.folder.parent == shipped("weights") else f"own-{model.config.task}"
        files |= {f"weights/{name}/{part}": path for part, path in model_files(model.folder).items()}
        files |= {f"nar/{PREPARED.name}/{path.name}": path for path in model.prepare()}
    return files


def write_space(folder: Path, space: str, weights: Sequence[Weights]) -> None:
    check_name(space)
    if folder.exists() and any(folder.iterdir()):
        raise OptionError(f"{folder} is not empty: choose another folder")
    for name, path in space_files(weights).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    lines = shipped("requirements.txt").read_text(encoding="utf-8").splitlines()
    write_text(
        folder / "requirements.txt",
        "".join(f"{ZERO_GPU_TORCH if line.startswith('torch>') else line}\n" for line in lines),
    )
    write_text(folder / "README.md", CARD.format(title=space.partition("/")[2], gradio=version("gradio")))


def deploy(space: str, weights: Sequence[Weights], hardware_name: str | None, private: bool) -> str:
    hardware = SpaceHardware(hardware_name) if hardware_name else None
    with hub(space) as api, tempfile.TemporaryDirectory() as folder:
        exists = api.repo_exists(space, repo_type="space")
        present = set(api.list_repo_files(space, repo_type="space")) if exists else set()
        if present - {".gitattributes", "README.md"} and MARKER not in present:
            raise NarError(
                f"{space} is taken by a Space that is not a nar demo, and was left alone: choose another name"
            )
        write_space(Path(folder), space, weights)
        if not exists:
            api.create_repo(space, repo_type="space", space_sdk="gradio", space_hardware=hardware, private=private)
        elif private:
            api.update_repo_settings(space, repo_type="space", private=True)
        if exists and hardware:
            api.request_space_hardware(space, hardware)
        api.upload_folder(
            repo_id=space,
            repo_type="space",
            folder_path=folder,
            delete_patterns=["nar/*", "weights/*"],
            commit_message="Deploy nar",
        )
        return f"{api.endpoint}/spaces/{space}"
