"""PyTorch module -> ONNX file, with fused attention and int8 matrix products."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor
from tqdm import tqdm

from nar.files import atomic
from nar.models.attention import Attend
from nar.runtime.programs import Call, Program

OPSET = 23


class FusedAttend(Attend):
    """ONNX's Attention operator splits the heads itself, which saves four transposes a layer."""

    def forward(self, q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
        settings: Any = {"q_num_heads": self.heads, "kv_num_heads": self.heads, "is_causal": int(causal)}
        return torch.onnx.ops.symbolic("Attention", (q, k, v), settings, dtype=q.dtype, shape=q.shape, version=OPSET)


def export(build: Callable[[], Program], path: Path) -> None:
    label = f"Preparing {path.stem[:32]} (first use only)"
    with tqdm(total=3, desc=label, bar_format="{desc} {bar} {n}/{total}", leave=False) as bar:
        program = build()
        bar.update()
        with _quiet(), atomic(path) as partial:
            model = _trace(program)
            bar.update()
            # Without VNNI, full-range weights can saturate the processor's 16-bit sums: hence `reduce_range`.
            quantize_dynamic(
                model,
                partial,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
        bar.update()


def _trace(program: Program) -> onnx.ModelProto:
    module = program.module.eval().requires_grad_(False)
    if program.before_int8:
        program.before_int8()
    for name, child in list(module.named_modules()):
        if isinstance(child, Attend):
            module.set_submodule(name, FusedAttend(child.heads))
    axes = tuple(dict.fromkeys(program.free_axes.get(name, ()), torch.export.Dim.DYNAMIC) for name in program.inputs)
    exported = torch.onnx.export(
        module,
        tuple(program.inputs.values()),
        input_names=list(program.inputs),
        dynamic_shapes=(axes,) if isinstance(module, Call) else axes,
        opset_version=OPSET,
        verbose=False,
    )
    assert exported is not None
    model = exported.model_proto
    del model.graph.value_info[:]  # The quantiser infers shapes itself, and trips over the exporter's.
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this machine.
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser print advice meant for developers."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
