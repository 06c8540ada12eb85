"""A training run's folder: the finished weights at its top, and under `run/` all that resuming needs."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from nar.checkpoint import CURVES
from nar.config import FORMAT
from nar.errors import OptionError, WeightsError, first_line
from nar.files import atomic, read_json, sweep_partials, write_json
from nar.output.formats import printable
from nar.training.recipe import Recipe
from nar.training.team import Team

STAGES = ("teacher", "reward", "student", "student_reward", "classifier")


@dataclass(frozen=True)
class Run:
    out: Path
    recipe: Recipe
    team: Team

    @property
    def folder(self) -> Path:
        return self.out / "run"

    def say(self, message: str) -> None:
        if self.team.leads:
            print(printable(message), file=sys.stderr, flush=True)

    @contextmanager
    def claimed(self, data_digest: str) -> Iterator[None]:
        """Start in an empty folder or resume the same run there. Anything else is refused."""
        with ExitStack() as stack:
            if self.team.leads:
                if not self.folder.is_dir() and self.out.exists() and any(self.out.iterdir()):
                    raise OptionError(f"{self.out} is not empty and holds no nar run: choose another --out")
                self.folder.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(self.folder / ".lock", timeout=0))
                except Timeout:
                    raise OptionError(f"another process is training in {self.out}") from None
                self._record(data_digest)
            self.team.wait()
            yield

    def _record(self, data_digest: str) -> None:
        path = self.folder / "recipe.json"
        new = json.loads(json.dumps({"format": FORMAT, "data": data_digest, **asdict(self.recipe)}))  # As it is read.
        sweep_partials(self.folder)
        if path.exists():
            old = read_json(path)
            # The settings of a stage may change until it, or a later one, has started.
            started = [i for i, stage in enumerate(STAGES) if self._path(stage).exists()]
            free = STAGES[max(started) + 1 :] if started else new
            if changed := [name for name in new if name not in free and new[name] != old.get(name)]:
                raise OptionError(f"{self.out} holds a run with other {', '.join(changed)}: choose another --out")
        elif any(
            not file.name.startswith(".") and file != self.folder
            for file in (*self.out.iterdir(), *self.folder.iterdir())
        ):
            raise OptionError(f"{self.out} is not empty and holds no nar run: choose another --out")
        write_json(path, new)

    def save(self, stage: str, tensors: dict[str, Tensor], notes: Any) -> None:
        if self.team.leads:
            with atomic(self._path(stage)) as partial:
                save_file({k: v.cpu().contiguous() for k, v in tensors.items()}, partial, {"notes": json.dumps(notes)})

    def load(self, stage: str) -> tuple[dict[str, Tensor], Any] | None:
        if not self._path(stage).exists():
            return None
        try:
            with safe_open(self._path(stage), "pt") as file:
                return {k: v.clone() for k, v in file.get_tensors().items()}, json.loads(file.metadata()["notes"])
        except SafetensorError as error:
            raise WeightsError(
                f"{self._path(stage)} is damaged ({first_line(error)}): delete it to redo the stage"
            ) from error

    def record_curve(self, stage: str, points: list[dict[str, float]]) -> None:
        from nar.evaluation.plots import curve_panels, save_png

        path = self.out / CURVES
        if self.team.leads and points:
            curves = read_json(path) if path.exists() else {}
            if curves.get(stage) != points:
                save_png(curve_panels(curves | {stage: points}), path.with_suffix(".png"))
                write_json(path, curves | {stage: points})

    def _path(self, stage: str) -> Path:
        return self.folder / f"{stage}.safetensors"
