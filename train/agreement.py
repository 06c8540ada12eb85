"""How well a caption fits its picture, judged by SigLIP's text tower against the backbone's pooled vector."""

from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoTokenizer, SiglipTextModel

from nar.backbones import BACKBONES
from nar.runtime.eager import has_bfloat16

BACKBONE = "siglip-base-160"


@torch.no_grad()
def agreement(captions: Sequence[str], pooled: np.ndarray) -> np.ndarray:
    """The cosine between each caption and its picture's pooled vector: (n,), from (n, width)."""
    spec = BACKBONES[BACKBONE]
    dtype = torch.bfloat16 if has_bfloat16(torch.device("cpu")) else torch.float32
    tokenizer = AutoTokenizer.from_pretrained(spec.repo, revision=spec.revision)
    tower = SiglipTextModel.from_pretrained(spec.repo, revision=spec.revision, dtype=dtype)
    # The tower was trained on lower-case text padded to 64 tokens, and reads its answer from the last.
    ids = tokenizer(
        [c.lower() for c in captions], padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    ).input_ids
    texts = torch.cat([tower(batch).pooler_output for batch in tqdm(ids.split(32), "Text tower", unit="batch")])
    return torch.cosine_similarity(texts.float(), torch.tensor(pooled).float()).numpy()
