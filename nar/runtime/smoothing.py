"""Make SigLIP survive int8, after SmoothQuant (Xiao et al., 2023).

ONNX Runtime gives a layer's whole input one scale, so a few loud channels drown the others. Dividing
each channel by a factor and multiplying its weights by the same leaves the float result unchanged and
evens the channels out. The factors are measured on seeded noise, so no data is needed.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from nar.backbones import PATCH
from nar.models.siglip import WIDTH, Layer, Siglip

STRENGTH = 0.6  # The share of the unevenness that moves from the inputs into the weights.


class Scale(nn.Module):
    def __init__(self, factors: Tensor) -> None:
        super().__init__()
        self.factors = nn.Parameter(factors)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factors


@torch.no_grad()
def smooth(model: Siglip) -> None:
    peaks = _input_peaks(model)

    def move_into_weights(linear: nn.Linear) -> Tensor:
        weight_peaks = linear.weight.abs().amax(0).clamp(min=1e-4)
        factors = peaks[linear].clamp(min=1) ** STRENGTH / weight_peaks ** (1 - STRENGTH)
        linear.weight *= factors
        return factors

    for layer in model.layers:
        assert isinstance(layer, Layer) and isinstance(layer.mlp.fc2, nn.Linear)
        for norm, linear in ((layer.layer_norm1, layer.qkv), (layer.layer_norm2, layer.mlp.fc1)):
            factors = move_into_weights(linear)
            norm.weight.div_(factors)
            norm.bias.div_(factors)
        factors = move_into_weights(layer.out_proj)
        layer.qkv.weight[-WIDTH:] /= factors[:, None]
        layer.qkv.bias[-WIDTH:] /= factors
        # A factor cannot be folded back through GELU, so this one costs a multiplication.
        layer.mlp.fc2 = nn.Sequential(Scale(1 / move_into_weights(layer.mlp.fc2)), layer.mlp.fc2)


def _input_peaks(model: Siglip) -> dict[nn.Module, Tensor]:
    """For each linear layer, the largest value of each input channel on coarse and fine noise."""
    random, size = np.random.RandomState(0), model.grid * PATCH
    noise = [
        Image.fromarray(random.randint(0, 256, (cells, cells, 3), dtype=np.uint8)).resize((size, size), resample)
        for cells in (2, 4, 8, 16, 32, 64)
        for resample in (Image.Resampling.NEAREST, Image.Resampling.BICUBIC)
    ]
    peaks: dict[nn.Module, Tensor] = {}

    def record(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks[linear] = inputs[0].abs().amax((0, 1))

    hooks = [m.register_forward_pre_hook(record) for m in model.modules() if isinstance(m, nn.Linear)]
    model(torch.from_numpy(np.array(noise)))
    for hook in hooks:
        hook.remove()
    return peaks
