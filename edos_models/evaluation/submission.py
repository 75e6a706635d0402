"""Predictions in the competition's format."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from edos_models.errors import EdosError
from edos_models.model.taxonomy import LABELS


def check_ids(ids: Sequence[str]) -> None:
    """A submission is joined to the gold file by id, so each row needs one of its own."""
    for name, count in Counter(ids).items():
        if not name.strip():
            raise EdosError(f"Post {ids.index(name) + 1} has no id; give every post a rewire_id.")
        if count > 1:
            raise EdosError(f"The id {name!r} is on {count} posts; give every post a rewire_id of its own.")


def write_submission(
    directory: str | Path, task: str, ids: Sequence[str], label_indices: Iterable[int], split: str = "test"
) -> Path:
    check_ids(ids)
    rows = [(name, LABELS[task][index]) for name, index in zip(ids, label_indices, strict=True)]
    path = Path(directory) / f"{split}_task_{task}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("rewire_id", "label_pred"), *rows])
    return path
