"""The competition's original layout: one train file, then entries and labels for each split and task."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import EdosError
from .labelled import Columns, Post, read_ids, read_label, read_posts
from .labels import Label, combine
from .tables import open_table

TRAIN = "train_all_tasks.csv"
_PAIRED = re.compile(r"(dev|test)_task_([abc])_(entries|labels)\.csv")


def files(source: Path) -> list[Path]:
    """The competition's files that this file or folder stands for. None, if it is any other file."""
    if source.is_dir() or source.name == TRAIN:
        folder = source if source.is_dir() else source.parent
        found = sorted(
            path for path in folder.iterdir() if path.name == TRAIN or _PAIRED.fullmatch(path.name)
        )
        if not found:
            raise EdosError(f"{source} is a folder without {TRAIN} or entries files. Name a file in it.")
        return found
    if _PAIRED.fullmatch(source.name):
        return [path for path in (_partner(source, "entries"), _partner(source, "labels")) if path.exists()]
    return []


def read(paths: Sequence[Path], columns: Columns) -> list[tuple[str, Post]]:
    """Every post with its split. A post in several tasks' files is joined into one by its id."""
    joined: dict[str, tuple[str, Post]] = {}
    for path in paths:
        if path.name.endswith("_labels.csv"):
            if not _partner(path, "entries").exists():
                raise EdosError(f"{path} has no posts. Put {_partner(path, 'entries').name} beside it.")
            continue
        split = path.name.partition("_")[0]
        for post in read_posts(path, columns) if path.name == TRAIN else _entries(path, columns):
            earlier_split, earlier = joined.get(post.id, (split, replace(post, tasks=())))
            label = combine([Label(post.a, post.b, post.c), Label(earlier.a, earlier.b, earlier.c)])
            if label is None or (earlier_split, earlier.text) != (split, post.text):
                raise EdosError(
                    f"{path}: another file gives {post.id!r} another split, text or label. Make them agree."
                )
            joined[post.id] = split, Post(post.id, post.text, *label, earlier.tasks + post.tasks)
    return list(joined.values())


def _entries(path: Path, columns: Columns) -> list[Post]:
    task = path.name.split("_")[2]
    gold = _partner(path, "labels")
    own = Columns(columns.text) if gold.exists() else columns
    posts = [replace(post, tasks=(task,)) for post in read_posts(path, own)]
    if not gold.exists():
        return posts
    with open_table(gold, "rewire_id") as table:
        rows = list(table.rows)
        column = table.column(columns.label or "label", "--label-column")
        labels = {
            name: read_label(table, row, {column: task})
            for name, row in zip(read_ids(table, rows), rows, strict=True)
        }
    if unmatched := labels.keys() ^ {post.id for post in posts}:
        name = min(unmatched)
        raise EdosError(
            f"The id {name!r} is missing from {path if name in labels else gold}. "
            "Entries and labels must have the same ids."
        )
    return [Post(post.id, post.text, *labels[post.id], post.tasks) for post in posts]


def _partner(path: Path, kind: str) -> Path:
    return path.with_name(f"{path.name.rpartition('_')[0]}_{kind}.csv")
