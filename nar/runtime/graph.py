"""A model as a function from arrays to arrays, on either runtime.

On a CPU the function is an ONNX graph, exported on first use and cached, so that later processes never
import torch. On any other device it is the PyTorch module itself.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import onnxruntime as ort
from filelock import FileLock

from nar.errors import WeightsError, first_line
from nar.files import PACKAGE, cache_folder, sweep_partials

if TYPE_CHECKING:
    from nar.runtime.programs import Program

# Inputs by name -> outputs in order.
Graph: TypeAlias = Callable[[dict[str, Any]], list[Any]]

GRAPH_VERSION = 1  # Raise it when a change to the models or the export outdates cached graphs.
PREPARED = PACKAGE / "prepared"
FLOAT_CPU = "cpu-float32"  # The PyTorch modules on the CPU: the reference that int8 is held to.

ort.disable_telemetry_events()


def prepare_graph(key: str, build: "Callable[[], Program]") -> Path:
    """The file of the graph named `key`, exported first if need be. A Space brings its own."""
    folder, name = cache_folder("graphs"), f"{key}-v{GRAPH_VERSION}.onnx"
    if (PREPARED / name).exists():
        return PREPARED / name
    path = folder / name
    if not path.exists():
        from nar.runtime.export import export

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            sweep_partials(folder)
            if not path.exists():
                export(build, path)
    return path


def open_graph(key: str, build: "Callable[[], Program]", device: str, threads: int = 1) -> Graph:
    if device != "cpu":
        from nar.runtime.eager import EagerGraph

        return EagerGraph(build(), device)
    path = prepare_graph(key, build)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Threads that kept spinning after a call would take a core from whatever runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise WeightsError(f"cannot open {path}: delete it and run again ({first_line(error)})") from error
    return partial(session.run, [output.name for output in session.get_outputs()])
