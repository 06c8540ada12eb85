"""`nar push`: a weights folder to a model repository, from which `--weights USER/MODEL` loads it."""

from pathlib import Path

from nar.checkpoint import CONFIG, MODEL_FILES, TENSORS, load_checkpoint, read_config
from nar.errors import NarError, WeightsError
from nar.hub.client import hub


def model_files(folder: Path) -> dict[str, Path]:
    """Name -> file, for weights that load. The run's state and its sheet of pictures stay behind."""
    load_checkpoint(folder, read_config(folder).task)
    return {name: folder / name for name in MODEL_FILES if (folder / name).is_file()}


def push(folder: Path, repo: str, private: bool) -> str:
    files = model_files(folder)
    with hub(repo) as api:
        address = api.create_repo(repo, private=private, exist_ok=True)
        present = set(api.list_repo_files(repo)) - {".gitattributes"}
        if present and not ({CONFIG, TENSORS} <= present and _is_nar_config(Path(api.hf_hub_download(repo, CONFIG)))):
            raise NarError(f"{repo} is taken by something that is not nar's weights: choose another name")
        # Stale files are deleted, or an old twin would be loaded beside the new model.
        stale = [name for name in MODEL_FILES if name in present and name not in files]
        api.upload_folder(
            repo_id=repo,
            folder_path=folder,
            allow_patterns=list(files),
            delete_patterns=stale,
            commit_message="Upload nar weights",
        )
    return str(address)


def _is_nar_config(path: Path) -> bool:
    try:
        read_config(path.parent)
    except WeightsError:
        return False
    return True
