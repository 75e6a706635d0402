"""What is said about one post, and how probabilities become labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.taxonomy import CATEGORY_OF


@dataclass(frozen=True)
class Evidence:
    """A word that drove the verdict. `text` is `post[start:end]`."""

    start: int
    end: int
    text: str
    weight: float


@dataclass(frozen=True)
class Prediction:
    """A field is None if the post is blank or the model lacks its task.

    Category and vector are also None unless the post is flagged. `evidence` is None unless it was asked for.
    """

    sexist: bool | None = None
    p_sexist: float | None = None
    category: str | None = None
    p_category: float | None = None
    vector: str | None = None
    p_vector: float | None = None
    evidence: list[Evidence] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON, with `evidence` only if it was asked for."""
        fields = dict(vars(self))
        if self.evidence is None:
            del fields["evidence"]
        else:
            fields["evidence"] = [dict(vars(word)) for word in self.evidence]
        return fields


def decide(probabilities: dict[str, np.ndarray], threshold: float = 0.5) -> dict[str, np.ndarray]:
    """Each task's label indices. Given both B and C, the vector is the best one within the category."""
    labels = {task: scores.argmax(axis=1) for task, scores in probabilities.items()}
    if "a" in labels:
        labels["a"] = (probabilities["a"][:, 1] >= threshold).astype(np.int64)
    if "b" in labels and "c" in labels:
        labels["c"] = within_category(probabilities["b"], probabilities["c"]).argmax(axis=1)
    return labels


def within_category(categories: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The vectors' scores, with those outside each post's best category ruled out."""
    return np.where(categories.argmax(axis=1)[:, None] == np.array(CATEGORY_OF), vectors, -np.inf)
