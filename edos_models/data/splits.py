"""Train, dev and test splits, and folds."""

import hashlib
import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import EdosError
from . import competition, official
from .labelled import UNNAMED, Columns, Post, labelled_rows, locate, posts_of
from .labels import spelling
from .tables import open_table

logger = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
DEV_SHARE = 0.15
SEED = 42

_SYNONYMS = {"": "train", "training": "train", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "development"), "dev"
)


@dataclass(frozen=True)
class Splits:
    train: list[Post]
    dev: list[Post]
    test: list[Post]  # may be empty
    name: str  # fit to publish, so never a path
    sha256: str
    official: bool


def load_splits(data: str | None, columns: Columns = UNNAMED, seed: int = SEED) -> Splits:
    """The labelled posts to train on. Without a dev split, a stratified share of train becomes one."""
    source = _source(data)
    posts = _read(source, columns)
    _check_split_names(source, posts)
    train, dev, test = parts = [usable(_part(posts, split)) for split in SPLITS]
    if left_out := len(posts) - sum(map(len, parts)):
        if left_out == len(posts):
            raise EdosError(f"{source} has no labelled posts. Name the column of labels with --label-column.")
        logger.warning("Leaving out %d rows that have no label or no text.", left_out)
    is_official = official.matches(train=train, dev=dev, test=test)
    if not dev:
        train, dev = _carve(train, seed)
    train = without(train, dev + test)
    if not train or not dev:
        raise EdosError(f"{source} has too few distinct posts for a train and a dev split. Label more.")
    name = "EDOS" if is_official else "sample" if data == "sample" else "own data"
    return Splits(train, dev, test, name, _sha256(source), is_official)


def load_scored(data: str | None, split: str | None, columns: Columns = UNNAMED) -> tuple[list[Post], str]:
    """The posts to evaluate, labelled or not, and the name of their split.

    The default is the test split if there is one, or else every row of a file that is not split.
    """
    source = _source(data)
    posts = _read(source, columns)
    name = split_name(split or "test")
    chosen = _part(posts, name)
    present = sorted({name for name, _ in posts})
    if chosen and name in SPLITS:  # A mistyped name would lose its row.
        _check_split_names(source, posts)
    if not chosen and split is None:
        if len(present) > 1:
            raise EdosError(f"{source} has no test split. Name one with --split: {', '.join(present)}.")
        chosen, name = [post for _, post in posts], "dev" if present == ["dev"] else name
    elif not chosen and name == "dev":  # The part that training sets aside.
        chosen = _carve(usable(_part(posts, "train")), SEED)[1]
    if not chosen:
        raise EdosError(f"{source} has no split {split!r}. Give --split one of: {', '.join(present)}.")
    return chosen, name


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


def _source(data: str | None) -> Path:
    source = locate(data) if data else official.locate()
    if not source.exists():
        raise EdosError(f"There is no file {source}. Check the path, or try --data sample.")
    if not (source.is_file() or source.is_dir()):  # It is read again, for its checksum and its other columns.
        raise EdosError(f"{source} is a pipe or a device, and --data needs a file. Save the data as one.")
    return source


def _read(source: Path, columns: Columns) -> list[tuple[str, Post]]:
    """Every post, with the name of its split."""
    if files := competition.files(source):
        posts = competition.read(files, columns)
    else:
        with open_table(source, columns.text) as table:
            rows = list(table.rows)
            found = table.find("split")
            splits = [split_name(row.cells.get(found[0]) if found else None) for row in rows]
            posts = list(zip(splits, posts_of(table, rows, columns), strict=True))
    if not posts:
        raise EdosError(f"{source} has no posts. Add a row for each.")
    return posts


def _check_split_names(source: Path, posts: list[tuple[str, Post]]) -> None:
    if unknown := {split for split, _ in posts} - set(SPLITS):
        raise EdosError(f"{source} has the unknown split {min(unknown)!r}. Use train, dev and test.")


def _sha256(source: Path) -> str:
    digest = hashlib.sha256()
    for path in competition.files(source) or [source]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def split_name(cell: object) -> str:
    return _SYNONYMS.get(spelling(cell), spelling(cell))


def _part(posts: Iterable[tuple[str, Post]], split: str) -> list[Post]:
    return [post for name, post in posts if name == split]


def usable(posts: Sequence[Post]) -> list[Post]:
    return [posts[row] for row in labelled_rows(posts, "a")]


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
