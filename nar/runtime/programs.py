"""What each graph computes: a module, example inputs by name, and the axes whose length may change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch
from safetensors import safe_open
from torch import Tensor, nn

from nar.backbones import BACKBONES
from nar.config import NO_BACKBONE, Config
from nar.decoding.autoregressive import cache_names
from nar.decoding.vocabulary import BLANK, END, UNKNOWN
from nar.models.captioners import Autoregressive, OnePass
from nar.models.classifiers import ClassifierModel
from nar.models.siglip import Siglip
from nar.runtime.smoothing import smooth

TOP_K = 5  # Tokens kept for each frame. Choosing them inside the graph saves copying the whole vocabulary out.


@dataclass(frozen=True)
class Program:
    module: nn.Module
    inputs: dict[str, Tensor]
    free_axes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    before_int8: Callable[[], None] | None = None
    kept_on_device: int = 0  # This many of the last outputs only go back into a graph, as the KV cache does.


def backbone(name: str) -> Program:
    spec = BACKBONES[name]
    with safe_open(spec.download(), "pt") as file:
        published = {key: file.get_tensor(key) for key in file.keys() if not key.startswith("text_model.")}  # noqa: SIM118
    inputs = {"pixels": torch.zeros(1, spec.size, spec.size, 3, dtype=torch.uint8)}
    if name.startswith("resnet"):
        from nar.models.resnet import ResNetChannels

        return Program(ResNetChannels(published), inputs)
    with torch.device("meta"):
        model = Siglip(spec.size)
    model.load_published(published)
    return Program(model, inputs, before_int8=partial(smooth, model))


class Call(nn.Module):
    """A function of a model's parts, as a module that can be exported."""

    def __init__(self, model: nn.Module, function: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(*inputs)


def one_pass(config: Config, model: OnePass, attention: bool = False) -> Program:
    """-> probabilities and tokens (B, T, TOP_K), and on request the layers' mean cross-attention (B, T, N)."""
    mask = _mask(config, UNKNOWN)

    def run(features: Tensor, positions: Tensor) -> tuple[Tensor, ...]:
        looks: list[Tensor] | None = [] if attention else None
        logits = model(features, positions, looks)
        top = (logits + mask.to(logits.device)).softmax(-1).topk(min(TOP_K, len(config.outputs) - 1))
        return (*top, torch.stack(looks).mean(0)) if looks else tuple(top)

    return Program(Call(model, run), {"features": _features(config), "positions": torch.arange(3)}, {"positions": (0,)})


def attention(config: Config, model: OnePass) -> Program:
    return one_pass(config, model, attention=True)


def read(config: Config, model: Autoregressive) -> Program:
    """-> each layer's cross-attention keys and values, computed once a picture."""

    def run(features: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for pair in model.read(features) for part in pair)

    return Program(Call(model, run), {"features": _features(config)}, kept_on_device=2 * config.model.layers)


def step(config: Config, model: Autoregressive) -> Program:
    """-> the `k` best next words with their log-probabilities, that of `<end>`, and the longer KV cache."""
    layers, width = config.model.layers, config.model.width
    mask = _mask(config, BLANK, END, UNKNOWN)

    def run(words: Tensor, parents: Tensor, position: Tensor, k: Tensor, *cached: Tensor) -> tuple[Tensor, ...]:
        pairs = list(zip(cached[::2], cached[1::2], strict=True))
        caches = [[part.index_select(0, parents) for part in pair] for pair in pairs[layers:]]
        logp = model.step(words, position, pairs[:layers], caches).squeeze(1).float().log_softmax(-1)
        top = (logp + mask.to(logp.device)).topk(k.item())  # type: ignore[arg-type]
        return *top, logp[:, END], *(part for cache in caches for part in cache)

    past = cache_names("past", layers)
    inputs = {
        "words": torch.zeros(3, 1, dtype=torch.long),
        "parents": torch.zeros(3, dtype=torch.long),
        "position": torch.tensor([1]),
        "k": torch.tensor([1]),
        **{name: torch.zeros(1, config.tokens, width) for name in cache_names("memory", layers)},
        **{name: torch.zeros(2, 5, width) for name in past},
    }
    axes = {"words": (0,), "parents": (0,), **dict.fromkeys(past, (0, 1))}
    return Program(Call(model, run), inputs, axes, kept_on_device=2 * layers)


def vit(config: Config, model: ClassifierModel) -> Program:
    """-> a small ViT's tokens."""
    pixels = torch.zeros(1, config.size, config.size, 3, dtype=torch.uint8)
    return Program(Call(model, lambda pixels: (model.encode(pixels),)), {"pixels": pixels})


def classify(config: Config, model: ClassifierModel) -> Program:
    """A small ViT's tokens or a backbone's features -> logits and embeddings."""
    if config.backbone == NO_BACKBONE:
        call, features = Call(model, model.answer), torch.zeros(1, config.views, config.tokens, config.model.width)
    else:
        call, features = Call(model, model.forward), _features(config)
    return Program(call, {"features": features, "positions": torch.arange(3)}, {"positions": (0,)})


def _features(config: Config) -> Tensor:
    return torch.zeros(1, 1 + config.tokens, BACKBONES[config.backbone].width)


def _mask(config: Config, *forbidden: int) -> Tensor:
    return torch.zeros(len(config.outputs)).index_fill(0, torch.tensor(forbidden), -1e4)
