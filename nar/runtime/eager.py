"""A graph that runs its PyTorch module directly: on a GPU, in training, and as the float32 reference."""

from typing import Any

import numpy as np
import torch

from nar.errors import OptionError, first_line
from nar.runtime.graph import FLOAT_CPU
from nar.runtime.programs import Program


def torch_device(name: str) -> torch.device:
    try:
        device = torch.device("cpu" if name == FLOAT_CPU else name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise OptionError(f"the device '{name}' cannot be used: {first_line(error)[:120]}") from error
    return device


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class EagerGraph:
    def __init__(self, program: Program, device: str) -> None:
        self.program, self.device = program, torch_device(device)
        program.module.to(self.device).eval()

    @torch.no_grad()
    def __call__(self, inputs: dict[str, Any]) -> list[Any]:
        tensors = (
            torch.tensor(value, device=self.device) if isinstance(value, np.ndarray) else value
            for value in map(inputs.__getitem__, self.program.inputs)
        )
        outputs = self.program.module(*tensors)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        # Copying to the CPU waits for the device, so times taken round this call are true.
        count = len(outputs) - self.program.kept_on_device
        arrays = [(x.float() if x.is_floating_point() else x).cpu().numpy() for x in outputs[:count]]
        return [*arrays, *outputs[count:]]
