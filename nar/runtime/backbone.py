"""Running the frozen backbone: pixels -> features."""

import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nar.backbones import BACKBONES
from nar.parallel import cores
from nar.runtime.graph import Graph, open_graph, prepare_graph

if TYPE_CHECKING:
    from nar.runtime.programs import Program


class Backbone:
    def __init__(self, name: str, device: str) -> None:
        self.name, self.device, self.spec = name, device, BACKBONES[name]
        self._graphs: dict[int, Graph] = {}
        self._lock = threading.Lock()

    def program(self) -> "Program":
        from nar.runtime import programs

        return programs.backbone(self.name)

    def graph(self, alone: bool = True) -> Graph:
        """pixels (B, size, size, 3) -> features (B, 1 + N, width). On a CPU, B is 1.

        A call that runs alone gets every core. Calls that run side by side get one each, which is faster.
        """
        threads = min(cores(), 8) if alone and self.device == "cpu" else 1
        with self._lock:
            if threads not in self._graphs:
                self._graphs[threads] = open_graph(self.name, self.program, self.device, threads)
            return self._graphs[threads]

    def prepare(self) -> Path:
        return prepare_graph(self.name, self.program)


@cache
def shared_backbone(name: str, device: str) -> Backbone:
    """One copy in memory, however many models use it."""
    return Backbone(name, device)
