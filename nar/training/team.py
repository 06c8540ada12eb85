"""The processes that train together: one, or as many as `torchrun` started."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from nar.parallel import cores
from nar.runtime.eager import has_bfloat16, torch_device


@dataclass(frozen=True)
class Team:
    device: torch.device
    bfloat16: bool
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device_name: str, precision: str) -> "Team":
        size = int(os.environ.get("WORLD_SIZE", "1"))
        if device_name == "cuda":
            device_name = f"cuda:{os.environ.get('LOCAL_RANK', '0')}"
        device = torch_device(device_name)
        torch.set_num_threads(max(1, min(torch.get_num_threads(), cores())))
        if device.type == "cuda":
            torch.cuda.set_device(device)
        if size > 1 and not dist.is_initialized():
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6))
        return cls(device, has_bfloat16(device) and precision == "auto", dist.get_rank() if size > 1 else 0, size)

    @property
    def leads(self) -> bool:
        """Only the first process writes files and prints."""
        return self.rank == 0

    @property
    def share(self) -> slice:
        """This process's part of a batch."""
        return slice(self.rank, None, self.size)

    def autocast(self) -> AbstractContextManager[None]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def tensor(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(np.ascontiguousarray(values)).to(self.device)
        return tensor.float() if tensor.is_floating_point() else tensor

    def add(self, tensor: Tensor) -> Tensor:
        """The sum over all processes, in place."""
        if self.size > 1:
            dist.all_reduce(tensor)
        return tensor

    def add_gradients(self, model: nn.Module) -> None:
        for parameter in model.parameters():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            self.add(parameter.grad)

    def wait(self) -> None:
        if self.size > 1:
            dist.barrier()

    def leave(self) -> None:
        if self.size > 1:
            dist.destroy_process_group()
