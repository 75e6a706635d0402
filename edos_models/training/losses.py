"""Losses. Each takes logits and targets [posts, classes] and gives every post's loss for every class.

Targets are probabilities: one-hot for a gold label, a teacher's for distilling, and all zero where a post
has no label for the task.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

FOCAL_GAMMA = 2.0


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return -targets * logits.log_softmax(dim=-1)


def focal(logits: Tensor, targets: Tensor) -> Tensor:
    """Lin et al. 2017: posts that are already right count for less."""
    return (1 - logits.softmax(dim=-1)) ** FOCAL_GAMMA * cross_entropy(logits, targets)


def bce(logits: Tensor, targets: Tensor) -> Tensor:
    """Each class against the rest. Task A's logits [0, z] hold one decision, not two."""
    classes = logits.shape[-1]
    decisions = logits[:, None, 1:] if classes == 2 else logits[:, None, :]
    answers = torch.eye(classes, device=logits.device)[:, -decisions.shape[-1] :]  # [gold class, decisions]
    decisions, answers = torch.broadcast_tensors(decisions, answers)
    losses = binary_cross_entropy_with_logits(decisions, answers, reduction="none")
    return targets * losses.sum(dim=-1)


LOSSES = {"cross_entropy": cross_entropy, "focal": focal, "bce": bce}


def balanced_weights(targets: np.ndarray) -> np.ndarray:
    """n / (classes × count), over the classes that occur."""
    counts = targets.sum(axis=0)
    return np.divide(
        counts.sum(), np.count_nonzero(counts) * counts, out=np.zeros_like(counts), where=counts > 0
    )
