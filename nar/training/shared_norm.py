"""Batch normalisation over the batches of all processes. PyTorch's own needs GPUs."""

import torch
from torch import Tensor, nn
from torch.distributed.nn.functional import all_reduce


class SharedBatchNorm(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        assert self.running_mean is not None and self.running_var is not None
        x = x.float()
        sums = [part.sum((0, 2, 3)) for part in (torch.ones_like(x), x, x * x)]
        count, total, squares = all_reduce(torch.stack(sums))
        mean = total / count
        variance = squares / count - mean * mean
        self.running_mean.lerp_(mean.detach(), 0.1)
        self.running_var.lerp_((variance * count / (count - 1)).detach(), 0.1)
        scale = self.weight * (variance + self.eps).rsqrt()
        return x * scale[:, None, None] + (self.bias - mean * scale)[:, None, None]


def share_batch_norms(model: nn.Module) -> None:
    """For a new model: the norms' values are not carried over."""
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.BatchNorm2d):
            model.set_submodule(name, SharedBatchNorm(module.num_features))
