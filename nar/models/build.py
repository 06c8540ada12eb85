"""Config -> model, and a model's tensors to and from plain arrays."""

import numpy as np
import torch
from torch import nn

from nar.config import ONE_PASS, Config
from nar.errors import WeightsError
from nar.models.captioners import Autoregressive, OnePass
from nar.models.classifiers import ClassifierModel


def build_model(config: Config, tensors: dict[str, np.ndarray]) -> nn.Module:
    kind = ClassifierModel if config.task == "classify" else OnePass if config.decoder == ONE_PASS else Autoregressive
    with torch.random.fork_rng(devices=[]):  # Loading a model leaves the caller's random numbers alone.
        model = kind(config)
    for name, wanted in model.state_dict().items():
        if name not in tensors or tensors[name].shape != wanted.shape or not np.isfinite(tensors[name]).all():
            raise WeightsError(f"the weights are damaged: {name} is missing, not finite, or not of the config's size")
        wanted.copy_(torch.tensor(tensors[name]))
    return model.eval()


def arrays_of(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
