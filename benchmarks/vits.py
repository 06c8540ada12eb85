"""The small ViTs against their encoder-only twins: a training step and batched inference, in float32 PyTorch.

python benchmarks/vits.py

Time does not depend on the weights' values, so the models are built afresh from their recipes.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from nar.config import Config
from nar.evaluation.common import machine, median
from nar.models.classifiers import ClassifierModel
from nar.queries import query_positions
from nar.tabulate import table
from nar.training.recipe import load_recipe

BATCH, ROUNDS = 32, 7
CASES = [
    ("vit-original-twin", 1.0, ""),
    ("vit-original", 0.5, ""),
    ("vit-original", 0.5, "decoder's output unused"),
    ("vit-twin", 1.0, ""),
    *(("vit", rate, "") for rate in (0.02, 0.1, 0.25, 0.5, 1.0)),
]


def logits(model: ClassifierModel, pixels: Tensor, positions: Tensor, unused: bool) -> Tensor:
    """As published, the decoder runs, but the head reads the encoder's class token."""
    views = model.encode(pixels)
    answer = model.answer(views, positions)[0]
    return model.head(views[:, 0, 0]) if unused else answer


def timers(name: str, rate: float, unused: bool) -> dict[str, Callable[[], object]]:
    config = Config(task="classify", backbone="none", model=load_recipe(name).model, outputs=tuple("0123456789"))
    model, labels = ClassifierModel(config), torch.randint(10, (BATCH,))
    optimiser, pixels = torch.optim.SGD(model.parameters(), 0.01), torch.randint(256, (BATCH, 32, 32, 3))
    forward = partial(logits, model, pixels, torch.tensor(query_positions(config.tokens, rate)), unused)

    def step() -> None:
        model.train().zero_grad()
        F.cross_entropy(forward(), labels).backward()
        optimiser.step()

    @torch.inference_mode()
    def infer() -> None:
        model.eval()
        forward()

    return {"training step, ms": step, "inference, ms": infer}


def main() -> None:
    cases = {(name, rate, note): timers(name, rate, bool(note)) for name, rate, note in CASES}
    times = defaultdict(list)
    for _ in range(1 + ROUNDS):
        for case, works in cases.items():
            for what, work in works.items():
                start = time.perf_counter()
                work()
                times[case, what].append(1000 * (time.perf_counter() - start))
    rows = [
        dict(zip(("recipe", "ds_rate", "note"), case, strict=True))
        | {what: round(median(times[case, what][1:]), 1) for what in works}
        for case, works in cases.items()
    ]
    print(table(rows), f"Batches of {BATCH}; {machine('cpu')}", sep="\n\n")


if __name__ == "__main__":
    main()
