"""On a ZeroGPU Space the Batch tab borrows the GPU. All else stays on the CPU, and spends no quota."""

import spaces  # isort: skip  # It must come before torch.

from pathlib import Path

from nar.captioner import Captioner
from nar.output.formats import Record
from nar.page.batch import CaptionFiles, caption_files


def caption_on_gpu(weights: Path) -> CaptionFiles:
    @spaces.GPU(duration=60)
    def caption(paths: list[str]) -> list[Record]:
        return caption_files(Captioner.load(weights, "cuda"), paths)

    return caption
