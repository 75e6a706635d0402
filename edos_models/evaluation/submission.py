"""Predictions in the competition's format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..data.output import open_output
from ..data.writers import Layout, write_csv
from ..errors import EdosError
from ..model.taxonomy import LABELS


def check_ids(ids: Sequence[str]) -> None:
    """A submission is joined to the gold file by id, so each row needs one of its own."""
    for name, count in Counter(ids).items():
        if not name.strip():
            raise EdosError(f"Post {ids.index(name) + 1} has no id. Give every post its own.")
        if count > 1:
            raise EdosError(f"The id {name!r} is on {count} posts. Give every post its own.")


def submission_path(directory: str | Path, task: str, split: str) -> Path:
    return Path(directory) / f"{split}_task_{task}.csv"


def write_submission(
    directory: str | Path, task: str, ids: Sequence[str], label_indices: Iterable[int], split: str = "test"
) -> Path:
    check_ids(ids)
    pairs = zip(ids, label_indices, strict=True)
    rows = ({"rewire_id": name, "label_pred": LABELS[task][index]} for name, index in pairs)
    path = submission_path(directory, task, split)
    with open_output(path) as stream:
        write_csv(stream, Layout(["rewire_id", "label_pred"], text_column=""), rows)
    return path
