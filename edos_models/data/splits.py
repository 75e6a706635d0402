"""Train, dev and test splits, and folds."""

import hashlib
import os
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..errors import EdosError
from .labelled import UNNAMED, Columns, Post, locate, posts_of
from .tables import open_table

DEV_SHARE = 0.15
SHA256 = "607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b"


@dataclass(frozen=True)
class Splits:
    train: list[Post]
    dev: list[Post]
    test: list[Post]
    name: str
    sha256: str
    official: bool


def load_splits(data: str | None, columns: Columns = UNNAMED, seed: int = 42) -> Splits:
    parts, sha256 = _read(data, columns)
    train, dev, test = (
        [post for post in parts.get(name, []) if post.a is not None] for name in ("train", "dev", "test")
    )
    if not dev:
        train, dev = _carve(train, seed)
    name = "EDOS" if sha256 == SHA256 else "sample" if data == "sample" else "own data"
    return Splits(without(train, dev + test), dev, test, name, sha256, sha256 == SHA256)


def load_scored(data: str | None, split: str | None, columns: Columns = UNNAMED) -> tuple[list[Post], bool]:
    parts, sha256 = _read(data, columns)
    posts = parts.get(split or "test") or [post for part in parts.values() for post in part]
    return posts, sha256 == SHA256


def fold(
    posts: Sequence[Post], task: str, folds: int, index: int, seed: int
) -> tuple[list[Post], list[Post]]:
    """The posts to train on and those held out, for one of `folds` stratified folds."""
    dealt = [place for group in _strata([getattr(post, task) for post in posts], seed) for place in group]
    return _divide(posts, set(dealt[index::folds]))


def without(posts: Iterable[Post], others: Iterable[Post]) -> list[Post]:
    """The posts whose text, whatever its case and spacing, is not among the others."""
    taken = {_folded(post) for post in others}
    return [post for post in posts if _folded(post) not in taken]


def _read(data: str | None, columns: Columns) -> tuple[dict[str, list[Post]], str]:
    source = data or os.environ.get("EDOS_DATA")
    if not source:
        raise EdosError("No data. Set EDOS_DATA, or try --data sample.")
    parts = defaultdict(list)
    with open_table(locate(source), columns.text) as table:
        rows = list(table.rows)
        for row, post in zip(rows, posts_of(table, rows, columns), strict=True):
            parts[row.cells.get("split", "train")].append(post)
    return parts, hashlib.sha256(locate(source).read_bytes()).hexdigest()


def _carve(posts: Sequence[Post], seed: int) -> tuple[list[Post], list[Post]]:
    """Set aside a share of each class as dev. A class's only example stays in train."""
    groups = _strata([(post.a, post.b, post.c) for post in posts], seed)
    held = [group[: max(1, round(len(group) * DEV_SHARE))] for group in groups if len(group) > 1]
    return _divide(posts, {place for group in held for place in group})


def _strata(labels: Sequence[object], seed: int) -> list[list[int]]:
    """The places of each label, shuffled."""
    groups = defaultdict(list)
    for place in random.Random(seed).sample(range(len(labels)), len(labels)):
        groups[labels[place]].append(place)
    return list(groups.values())


def _divide(posts: Sequence[Post], held: set[int]) -> tuple[list[Post], list[Post]]:
    held_out = [posts[place] for place in sorted(held)]
    return without(posts, held_out), held_out


def _folded(post: Post) -> str:
    return " ".join(post.text.casefold().split())
