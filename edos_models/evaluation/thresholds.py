"""Precision against recall, as the threshold moves."""

import numpy as np

# Thresholds have four decimals, so that typing one into --threshold gives exactly its precision.
STEPS = 10_000


def precision_recall(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rising thresholds, with the precision and recall of flagging each score that reaches them."""
    grid = np.arange(STEPS + 1) / STEPS
    thresholds = np.unique(grid[np.searchsorted(grid, scores, side="right") - 1])
    flagged = len(scores) - np.searchsorted(np.sort(scores), thresholds)
    found = positive.sum() - np.searchsorted(np.sort(scores[positive]), thresholds)
    return thresholds, found / flagged, found / max(positive.sum(), 1)


def threshold_for(wanted: float, positive: np.ndarray, scores: np.ndarray) -> dict[str, float] | None:
    """The threshold with the best recall among those that reach a precision, if any does."""
    thresholds, precision, recall = precision_recall(positive, scores)
    enough = np.flatnonzero(precision >= wanted)
    if not enough.size:
        return None
    best = max(enough, key=lambda index: (recall[index], precision[index]))
    return {
        "threshold": float(thresholds[best]),
        "precision": float(precision[best]),
        "recall": float(recall[best]),
    }
