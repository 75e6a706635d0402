"""A model's answers to some posts, beside their gold labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.labelled import Post, scored_rows
from ..inference.classifier import ByMember
from ..inference.prediction import decide
from .metrics import score, score_end_to_end


@dataclass(frozen=True)
class Answers:
    """One task's answers. Row i of each array belongs to `posts[i]`."""

    task: str
    posts: list[Post]
    gold: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.posts)), self.predicted]

    def score(self) -> dict[str, Any]:
        return score(self.task, self.gold, self.probabilities, self.predicted)


def labelled(posts: Sequence[Post], task: str) -> list[int]:
    """The places of the posts that count for a task. A blank post gets no verdict, so it never does."""
    return [place for place in scored_rows(posts, task) if task in posts[place].tasks]


def competition_labels(probabilities: dict[str, np.ndarray], members: ByMember) -> dict[str, np.ndarray]:
    """Where B and C have members of their own, as in both papers, B's vote does not overrule C's."""
    if any({"b", "c"} <= tasks.keys() for tasks in members.values()):
        return decide(probabilities)
    return {task: decide({task: scores})[task] for task, scores in probabilities.items()}


def answers_by_task(
    posts: Sequence[Post], probabilities: dict[str, np.ndarray], labels: dict[str, np.ndarray]
) -> dict[str, Answers]:
    """As the competition scores them: B and C on the gold-sexist posts, flagged or not."""
    answers = {}
    for task, predicted in labels.items():
        if rows := labelled(posts, task):
            kept = [posts[row] for row in rows]
            gold = np.array([getattr(post, task) for post in kept])
            answers[task] = Answers(task, kept, gold, probabilities[task][rows], predicted[rows])
    return answers


def end_to_end(posts: Sequence[Post], probabilities: dict[str, np.ndarray], task: str) -> dict[str, Any]:
    """Task B or C as a user meets it: only a flagged post gets a label."""
    labels = decide(probabilities)
    predicted = np.where(labels["a"] == 1, labels[task], -1)
    rows = labelled(posts, task) + [row for row in labelled(posts, "a") if posts[row].a == 0]
    gold = np.array([getattr(posts[row], task) if posts[row].a else -1 for row in rows])
    return score_end_to_end(task, gold, predicted[rows])
