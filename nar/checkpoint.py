"""A weights folder: `config.json` and `model.safetensors`. Reading one needs no torch and unpickles nothing."""

import hashlib
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nar.config import AUTOREGRESSIVE, FORMAT, NO_BACKBONE, Config
from nar.errors import WeightsError, first_line
from nar.files import atomic, read_json, shipped, write_json
from nar.settings import updated

Weights = str | os.PathLike[str]
CONFIG, TENSORS = "config.json", "model.safetensors"
CURVES, EVALUATION = "curves.json", "evaluation.json"
# All that is pushed to the Hub, fetched from it or copied to a Space. A captioner's twin is in a subfolder.
MODEL_FILES = (
    *(CONFIG, TENSORS, "README.md", CURVES, EVALUATION),
    *(f"{AUTOREGRESSIVE}/{name}" for name in (CONFIG, TENSORS)),
)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: Config
    tensors: dict[str, np.ndarray]
    key: str  # Changes with the tensors and the architecture; it names the cached graphs.


def shipped_weights(name: str) -> Path:
    """For defaults, which a folder of the same name in the working directory must not replace."""
    return shipped("weights") / name


def find_weights(weights: Weights) -> Path:
    """The folder for a path, the name of a shipped model, or a Hub id such as `user/model`."""
    path, name = Path(weights).expanduser(), str(weights)
    names = sorted(config.parent.name for config in shipped("weights").glob(f"*/{CONFIG}"))
    if isinstance(weights, str) and name in names and not (path / CONFIG).exists():
        return shipped_weights(name)
    if path.exists():
        return path.parent if path.name in (CONFIG, TENSORS) else path
    # A mistyped local path is not sent to the Hub.
    if isinstance(weights, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not path.parent.is_dir():
        from huggingface_hub import snapshot_download

        try:
            return Path(snapshot_download(name, allow_patterns=list(MODEL_FILES)))
        except Exception as error:  # The Hub client passes on errors of its HTTP library and of the disk.
            raise WeightsError(f"{name} is not a folder, and the Hub did not give it: {first_line(error)}") from error
    raise WeightsError(f"no weights at {name}: give a folder, a Hub id, or one of {', '.join(names)}")


def read_config(folder: Path) -> Config:
    path = folder / CONFIG
    if not path.is_file():
        raise WeightsError(f"{folder} is not a weights folder: it has no {CONFIG}")
    try:
        table = read_json(path)
        if table["format"] > FORMAT:
            raise WeightsError(
                f"{folder} has the newer format {table['format']}, and this nar reads {FORMAT}: upgrade nar"
            )
        if missing := asdict(Config()).keys() - table.keys():
            raise ValueError(f"it lacks {', '.join(sorted(missing))}")
        config = updated(Config(), table)
        if config.task == "caption" and config.backbone == NO_BACKBONE:
            raise ValueError("a captioner needs a backbone")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise WeightsError(f"{path} is damaged or not nar's ({first_line(error)})") from error
    return config


def load_checkpoint(weights: Weights, task: str) -> Checkpoint:
    folder = find_weights(weights)
    config = read_config(folder)
    if config.task != task:
        raise WeightsError(f"{folder} holds weights for the task '{config.task}', not '{task}'")
    path = folder / TENSORS
    try:
        with safe_open(path, "numpy") as file:
            tensors, notes = file.get_tensors(), file.metadata() or {}
    except (OSError, SafetensorError, TypeError) as error:
        raise WeightsError(f"{path} is missing or damaged ({first_line(error)})") from error
    digest = _digest(tensors)
    if notes.get("sha256", digest) != digest:
        raise WeightsError(f"{path} is damaged: its tensors do not match their checksum")
    shape = (digest, config.decoder, config.backbone, config.model, config.views, config.max_words, len(config.outputs))
    return Checkpoint(folder, config, tensors, hashlib.sha256(repr(shape).encode()).hexdigest()[:20])


def save_checkpoint(folder: Path, config: Config, tensors: dict[str, np.ndarray]) -> None:
    """Floats are stored in 16 bits. The config is written last, so a folder that has one is whole."""
    stored = {k: np.array(v, np.float16 if v.dtype.kind == "f" else None, order="C") for k, v in tensors.items()}
    with atomic(folder / TENSORS) as partial:
        partial.write_bytes(save(stored, {"sha256": _digest(stored)}))
    write_json(folder / CONFIG, asdict(config))


def _digest(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.shape}".encode())
        digest.update(tensor.data)
    return digest.hexdigest()
