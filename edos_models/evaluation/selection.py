"""Which members vote, and with what weights. Both are chosen on the dev split."""

from dataclasses import dataclass, field

import numpy as np

from ..errors import EdosError
from ..model.taxonomy import TASKS
from ..model.voting import VOTINGS, vote
from .metrics import macro_f1, mcc

SEARCH_ROUNDS = 10


@dataclass
class Vote:
    voting: str = "majority"
    search_weights: bool = False
    top_k: int | None = None
    min_macro_f1: dict[str, float] = field(default_factory=dict)
    min_mcc: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.voting not in VOTINGS:
            raise ValueError(f"`voting` must be one of: {', '.join(VOTINGS)}")
        if self.search_weights not in (False, self.voting == "weighted"):
            raise ValueError("`search_weights` is true or false, and needs `voting: weighted`")
        if self.top_k is not None and not (isinstance(self.top_k, int) and self.top_k > 0):
            raise ValueError("`top_k` must be at least 1")
        for floors in (self.min_macro_f1, self.min_mcc):
            if not isinstance(floors, dict) or not all(
                task in TASKS and isinstance(floor, int | float) and floor <= 1
                for task, floor in floors.items()
            ):
                raise ValueError("floors are fractions by task, such as {a: 0.8, b: 0.6}")

    def choose(
        self, task: str, logits: dict[str, np.ndarray], gold: np.ndarray
    ) -> tuple[list[str], list[float] | None]:
        """From each member's dev logits [posts, classes]: the voters, sorted by name, and their weights."""
        if not len(gold):
            return sorted(logits), None
        f1 = {name: macro_f1(gold, own.argmax(axis=1)) for name, own in logits.items()}
        passed = [
            name
            for name in sorted(logits, key=f1.__getitem__, reverse=True)
            if f1[name] >= self.min_macro_f1.get(task, 0)
            and mcc(gold, logits[name].argmax(axis=1)) >= self.min_mcc.get(task, -1)
        ]
        if not passed:
            raise EdosError(
                f"No member reaches the floors for task {task}; the best dev macro-F1 is "
                f"{max(f1.values()):.3f}. Lower the floors in the recipe, and run again with --revote."
            )
        voters = sorted(passed[: self.top_k])
        weights = search(np.stack([logits[name] for name in voters]), gold) if self.search_weights else None
        return voters, weights


def search(logits: np.ndarray, gold: np.ndarray) -> list[float]:
    """From equal weights, hand one more share to whichever member raises macro-F1 most, while any does."""

    def quality(shares: np.ndarray) -> float:
        return macro_f1(gold, vote(logits, "weighted", shares.tolist()).argmax(axis=1))

    shares = np.ones(len(logits))
    for _ in range(SEARCH_ROUNDS):
        shares = max([shares, *(shares + np.eye(len(logits)))], key=quality)
    return (shares / shares.sum()).tolist()
