"""How members' answers become one."""

from collections.abc import Sequence

import numpy as np

VOTINGS = ("majority", "weighted")

# Far below one vote's share, so the mean probability settles ties and nothing else.
TIE_BREAK = 1e-4


def softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits.astype(np.float64)
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))


def vote(logits: np.ndarray, voting: str, weights: Sequence[float] | None = None) -> np.ndarray:
    """Logits [members, posts, classes] to scores [posts, classes] that sum to one."""
    probabilities = softmax(logits)
    if voting == "weighted":
        return np.average(probabilities, axis=0, weights=weights or [1] * len(logits))
    share = np.eye(logits.shape[-1])[logits.argmax(axis=-1)].mean(axis=0)
    return (1 - TIE_BREAK) * share + TIE_BREAK * probabilities.mean(axis=0)
