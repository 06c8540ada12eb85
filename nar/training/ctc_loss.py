"""The CTC loss, without a pass over the whole vocabulary for each step of its recursion."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from nar.decoding.vocabulary import BLANK
from nar.training.corpus import padded


def ctc_loss(logits: Tensor, targets: Sequence[Sequence[int]]) -> Tensor:
    """logits (B, T, vocabulary), and K targets for each sample -> each target's loss, (B * K,). All must fit in T.

    Only a target's own tokens and the blank can be on its paths, so the recursion runs on those columns.
    `F.ctc_loss` differentiates as if they summed to 1. They are therefore renormalised, and the mass that
    this hides is paid for apart, which gives the exact loss and the exact gradient.
    """
    own = [list(dict.fromkeys((BLANK, *target))) for target in targets]
    columns = torch.from_numpy(padded(own, fill=-1)).to(logits.device)
    wanted = columns.clamp(min=0).reshape(len(logits), 1, -1).expand(-1, logits.shape[1], -1)
    logp = logits.log_softmax(-1).gather(2, wanted).mT.reshape(*columns.shape, -1).mT
    logp = logp.float().masked_fill(columns[:, None] < 0, -1e4)
    mass = logp.logsumexp(-1, keepdim=True)
    renamed = padded([[tokens.index(token) for token in target] for tokens, target in zip(own, targets, strict=True)])
    lengths = torch.full((len(targets),), logits.shape[1]), torch.tensor([len(target) for target in targets])
    # On the CPU: the table is small, CUDA's kernel is not repeatable, and Apple's GPUs have none.
    loss = F.ctc_loss((logp - mass).transpose(0, 1).cpu(), torch.from_numpy(renamed), *lengths, reduction="none")
    return loss.to(logits.device) - mass.sum((1, 2))
