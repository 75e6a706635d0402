"""Predictions in the competition's format."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..data.output import whole_file
from ..errors import EdosError
from ..model.taxonomy import LABELS


def check_ids(ids: Sequence[str]) -> None:
    """A submission is joined to the gold file by id, so each row needs one of its own."""
    for name, count in Counter(ids).items():
        if not name.strip():
            raise EdosError(f"Post {ids.index(name) + 1} has no id. Give every post its own.")
        if re.match(r"\s*(=|[+\-@].*[(|!])", name):  # Ids are written exactly, so without a guard.
            raise EdosError(
                f"The id {name!r} would run as a formula in a spreadsheet. Give the post another."
            )
        if count > 1:
            raise EdosError(f"The id {name!r} is on {count} posts. Give every post its own.")


def submission_path(directory: str | Path, task: str, split: str) -> Path:
    return Path(directory) / f"{split}_task_{task}.csv"


def write_submission(
    directory: str | Path, task: str, ids: Sequence[str], label_indices: Iterable[int], split: str = "test"
) -> Path:
    check_ids(ids)
    rows = [(name, LABELS[task][index]) for name, index in zip(ids, label_indices, strict=True)]
    path = submission_path(directory, task, split)
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("rewire_id", "label_pred"), *rows])
    return path
