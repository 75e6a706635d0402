"""Scores of predicted labels against gold ones. All but calibration come from the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..model.taxonomy import LABELS

RESAMPLES = 2000
CALIBRATION_BINS = 10


def confusion_matrix(gold: ArrayLike, predicted: ArrayLike, classes: int | None = None) -> np.ndarray:
    """Counts [gold class, predicted class]."""
    pairs = np.array([gold, predicted], dtype=np.int64)
    classes = classes or int(pairs.max(initial=0)) + 1
    cells = np.ravel_multi_index(tuple(pairs), (classes, classes))
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """The mean F1 of the classes that occur in either argument, as in scikit-learn and the competition."""
    return float(_macro_f1(confusion_matrix(gold, predicted)))


def mcc(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Matthews' correlation coefficient; zero where either side has a single class."""
    confusion = confusion_matrix(gold, predicted).astype(np.float64)
    posts, actual, chosen = confusion.sum(), confusion.sum(axis=1), confusion.sum(axis=0)
    spread = np.sqrt((posts**2 - actual @ actual) * (posts**2 - chosen @ chosen))
    return float(_ratio(posts * confusion.trace() - actual @ chosen, spread))


def reliability(confidence: np.ndarray, correct: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The posts, mean confidence and share correct in each occupied bin of equal width."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
    _, occupied, posts = np.unique(bins, return_inverse=True, return_counts=True)
    return posts, np.bincount(occupied, confidence) / posts, np.bincount(occupied, correct) / posts


def score(
    task: str, gold: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray | None = None
) -> dict[str, Any]:
    """A task's scores, ready for JSON. `predicted` defaults to the likeliest class of each post."""
    if predicted is None:
        predicted = probabilities.argmax(axis=-1)
    posts, confidence, accuracy = reliability(
        probabilities[np.arange(len(gold)), predicted], predicted == gold
    )
    error = _ratio(posts @ np.abs(confidence - accuracy), posts.sum())
    return _score_labels(LABELS[task], gold, predicted) | {"calibration_error": float(error)}


def score_end_to_end(task: str, gold: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Task B or C over all posts, where -1 stands for "not sexist".

    A missed post costs recall and a wrongly flagged one costs precision. "Not sexist" is the first row of the
    confusion matrix, but is left out of macro-F1, which that easy class would flatter.
    """
    return _score_labels((LABELS["a"][0], *LABELS[task]), gold + 1, predicted + 1, averaged=slice(1, None))


def _score_labels(
    labels: Sequence[str], gold: np.ndarray, predicted: np.ndarray, averaged: slice = slice(None)
) -> dict[str, Any]:
    confusion = confusion_matrix(gold, predicted, len(labels))
    hits, actual, chosen = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    columns = {
        "precision": _ratio(hits, chosen),
        "recall": _ratio(hits, actual),
        "f1": _ratio(2 * hits, actual + chosen),
        "support": actual,
    }
    return {
        "posts": len(gold),
        "macro_f1": float(_macro_f1(confusion, averaged)),
        "interval": np.percentile(_macro_f1(_resample(confusion), averaged), [2.5, 97.5]).tolist(),
        "mcc": mcc(gold, predicted),
        "per_class": {
            label: {name: column[index].item() for name, column in columns.items()}
            for index, label in enumerate(labels)
        },
        "confusion": confusion.tolist(),
    }


def _resample(confusion: np.ndarray) -> np.ndarray:
    """Bootstrap matrices [resamples, gold, predicted].

    Drawing posts with replacement is one multinomial draw over the cells, which costs the same for any
    number of posts and does not depend on their order.
    """
    posts = confusion.sum()
    draws = np.random.default_rng(0).multinomial(posts, _ratio(confusion.ravel(), posts), RESAMPLES)
    return draws.reshape(RESAMPLES, *confusion.shape)


def _macro_f1(confusion: np.ndarray, averaged: slice = slice(None)) -> np.ndarray:
    """Matrices [..., gold, predicted] to scores [...]."""
    hits = confusion.diagonal(axis1=-2, axis2=-1)[..., averaged]
    mentions = (confusion.sum(axis=-1) + confusion.sum(axis=-2))[..., averaged]
    return _ratio(_ratio(2 * hits, mentions).sum(axis=-1), np.count_nonzero(mentions, axis=-1))


def _ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """Zero, not NaN, where there is nothing to divide by."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=np.not_equal(whole, 0))
