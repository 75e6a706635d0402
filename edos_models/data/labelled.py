"""Posts with their labels, from a user's table or a set that ships with the package."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import EdosError
from ..model.taxonomy import TASKS
from .headers import ID_NAMES, plain
from .labels import KNOWN, NO_CLASS, VERDICTS, Label, combine, spelling
from .locations import PACKAGE, expanded
from .tables import FlagError, Row, Table, open_table

BUNDLED = PACKAGE / "data" / "posts"

_NAMES = {"a": "sexist", "b": "category", "c": "vector"}
_HINTS = {
    "a": "Write 'sexist' or 'not sexist', or name your own word for sexist with --positive-label.",
    "b": "Write a category such as '2' or '2. derogation', or 'none'.",
    "c": "Write a vector such as '2.1' or '2.1 descriptive attacks', or 'none'.",
}
_UNRELATED = " If the column is about something else, rename it."


@dataclass(frozen=True)
class Post:
    """`a`, `b` and `c` index `LABELS`. None is unknown or not applicable."""

    id: str
    text: str
    a: int | None = None
    b: int | None = None
    c: int | None = None
    tasks: tuple[str, ...] = TASKS  # Fewer if only some of the competition's entries files list the post.


@dataclass(frozen=True)
class Columns:
    """The flags --column, --label-column and --positive-label."""

    text: str | None = None
    label: str | None = None
    positive: str | None = None


UNNAMED = Columns()


def locate(source: str | Path) -> Path:
    """The file of a bundled set, given its name. Anything else is a path."""
    bundled = {path.stem: path for path in BUNDLED.glob("*.csv")}
    return bundled.get(source, expanded(source)) if isinstance(source, str) else source


def labelled_rows(posts: Sequence[Post], *tasks: str) -> list[int]:
    """The places of the posts that have text, and a label for any of these tasks."""
    return [
        place
        for place, post in enumerate(posts)
        if post.text.strip() and any(getattr(post, task) is not None for task in tasks)
    ]


def scored_rows(posts: Sequence[Post], task: str) -> list[int]:
    """Those that test the task. A category implies "sexist", but categories alone are no test of task A."""
    rows = labelled_rows(posts, task)
    return [] if task == "a" and all(posts[row].b is not None for row in rows) else rows


@contextmanager
def without_flags() -> Iterator[None]:
    """For reading a file that the column flags do not reach, so that no error recommends them."""
    try:
        yield
    except FlagError as error:
        raise EdosError(
            f"{error.cause} Column flags apply to --data alone. In this file, call the posts' column 'text' "
            "and any labels' column 'label', with values such as 'sexist' and 'not sexist'."
        ) from None


def read_texts(source: str | Path) -> list[str]:
    """The posts of a file that are not blank. Labels are ignored."""
    with without_flags(), open_table(locate(source)) as table:
        return [text for text in map(table.text, table.rows) if text.strip()]


def read_posts(source: str | Path, columns: Columns = UNNAMED) -> list[Post]:
    """Every row of a labelled file, in order."""
    with open_table(locate(source), columns.text) as table:
        return posts_of(table, list(table.rows), columns)


def posts_of(table: Table, rows: Sequence[Row], columns: Columns) -> list[Post]:
    main = _label_columns(table, rows, columns)
    own = _two_valued(table, rows, main, columns.positive) if columns.positive else {}
    tasks = main | {column: task for column, task in _finer_columns(table).items() if column not in main}
    labels = [read_label(table, row, tasks, own) for row in rows]
    return [
        Post(name, table.text(row), *label)
        for row, name, label in zip(rows, read_ids(table, rows), labels, strict=True)
    ]


def read_ids(table: Table, rows: Sequence[Row]) -> list[str]:
    """The rows' ids, or else their numbers. The competition's ids join files, so they must be unique."""
    found = table.find(*ID_NAMES)
    cells = [table.cell(row, found[0]) if found else row.number for row in rows]
    ids = ["" if cell is None else str(cell).strip() for cell in cells]
    if table.find("rewire_id"):
        first: dict[str, int] = {}
        for row, name in zip(rows, ids, strict=True):
            if not name:
                raise table.error(row, "the rewire_id is missing. Give every row its own.")
            if first.setdefault(name, row.number) != row.number:
                raise table.error(row, f"duplicate rewire_id {name!r}, as in row {first[name]}. Keep one.")
    return ids


def read_label(
    table: Table, row: Row, tasks: dict[str, str | None], own: dict[str, dict[str, Label]] | None = None
) -> Label:
    """What the row says in these columns, each of which holds the given task, or any.

    `own` has the user's spellings for a column, which replace the known ones.
    """
    said, classless = [], False
    for column, task in tasks.items():
        value = spelling(row.cells.get(column))
        known = (own or {}).get(column, KNOWN[task])
        if value in known:
            said.append(known[value])
        elif value in NO_CLASS:
            classless = True
        elif value:
            problem = f"unknown label {str(row.cells[column])[:80]!r} in {column!r}."
            if task in ("b", "c"):
                unrelated = "" if column in _finer_columns(table) else _UNRELATED
                raise table.error(row, f"{problem} {_HINTS[task]}{unrelated}")
            cause = str(table.error(row, problem))
            raise FlagError(f"{cause} {_HINTS['a']}", cause)
    # `none` beside `sexist` leaves the category unknown. Alone, it says that the post is not sexist.
    label = combine(said or [Label(0)] * classless)
    if label is None:
        values = ", ".join(repr(row.cells.get(column)) for column in tasks)
        raise table.error(
            row,
            f"the labels {values} disagree. Only a sexist post has a category, and a vector must be in it.",
        )
    return label


def _finer_columns(table: Table) -> dict[str, str | None]:
    """`label_category` and `label_vector` count beside whichever column holds task A."""
    return {column: task for task in ("b", "c") for column in table.find(f"label_{_NAMES[task]}")}


def _is_predicted(table: Table, name: str) -> bool:
    """Scoring adds NAME and p_NAME, behind `edos_` if taken. So a user's own NAME is one more than those."""

    def count(name: str) -> int:
        return sum(bool(re.fullmatch(f"(edos)*{plain(name)}", plain(column))) for column in table.columns)

    return count(name) <= count(f"p_{name}")


def _label_columns(table: Table, rows: Sequence[Row], columns: Columns) -> dict[str, str | None]:
    """The column for task A and any that come with it, each with its task if its name tells."""
    if columns.label:
        column = table.column(columns.label, "--label-column")
        if f"{column} (2)" in table.columns:
            raise EdosError(
                f"{table.name} has two columns called {column!r}. Rename the one with your labels."
            )
        named = (task for task, name in _NAMES.items() if column in table.find(name, f"label_{name}"))
        return {column: next(named, None)}
    if found := table.find("label_sexist"):
        return dict.fromkeys(found, "a")
    finer = _finer_columns(table)
    candidates = table.find("label", "labels", "label_gold", "gold_label", "gold")
    own = [] if _is_predicted(table, "sexist") else table.find("sexist")
    if not candidates:
        telling = {spelling(columns.positive)} if columns.positive and not own else VERDICTS.keys()
        others = [column for column in table.columns if column not in (table.text_column, *finer, *own)]
        candidates = [
            column for column in others if any(spelling(row.cells.get(column)) in telling for row in rows)
        ]
    if len(own) == 1 and not candidates:  # Without `sexist`, `category` may be anything.
        tasks = [task for task in (("a",) if finer else TASKS) if not _is_predicted(table, _NAMES[task])]
        return {column: task for task in tasks for column in table.find(_NAMES[task])}
    candidates += own
    if len(candidates) > 1:
        raise table.ask(f"has {len(candidates)} columns that could hold the labels", "--label-column")
    return dict.fromkeys(candidates)


def _two_valued(
    table: Table, rows: Sequence[Row], tasks: dict[str, str | None], positive: str
) -> dict[str, dict[str, Label]]:
    if len(tasks) != 1:
        raise table.ask(f"has no single label column for --positive-label {positive!r}", "--label-column")
    [column] = tasks
    values = [spelling(row.cells.get(column)) for row in rows]
    counts, sexist = Counter(filter(None, values)), spelling(positive)
    if sexist not in counts:
        listed = ", ".join(repr(value[:40]) for value, _ in counts.most_common(5))
        raise EdosError(
            f"{table.name}: no {column!r} is {positive!r}. Give --positive-label one of {listed}."
        )
    other = next((value for value, _ in counts.most_common() if value != sexist), "")
    for row, value in zip(rows, values, strict=True):
        if value not in ("", sexist, other):
            raise table.error(
                row,
                f"unknown label {str(row.cells[column])[:80]!r}: with --positive-label, {column!r} must have "
                f"two values, {positive!r} and {other!r}. Correct the cell, or empty it.",
            )
    return {column: {value: Label(int(value == sexist)) for value in counts}}
