"""Posts with their labels, from a user's table or a set that ships with the package."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import EdosError
from ..model.taxonomy import TASKS
from .labels import KNOWN, NO_CLASS, VERDICTS, Label, combine, spelling
from .locations import PACKAGE
from .tables import Row, Table, open_table

BUNDLED = PACKAGE / "data" / "posts"

_NAMES = {"a": "sexist", "b": "category", "c": "vector"}
_HINTS = {
    "a": "Write 'sexist' or 'not sexist', or name your own word for sexist with --positive-label.",
    "b": "Write a category such as '2' or '2. derogation', or 'none'.",
    "c": "Write a vector such as '2.1' or '2.1 descriptive attacks', or 'none'.",
}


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
    return bundled.get(source, Path(source).expanduser()) if isinstance(source, str) else source


def read_texts(source: str | Path, column: str | None = None) -> list[str]:
    """The posts of a file that are not blank. Labels are ignored."""
    with open_table(locate(source), column) as table:
        return [text for text in map(table.text, table.rows) if text.strip()]


def read_posts(source: str | Path, columns: Columns = UNNAMED) -> list[Post]:
    """Every row of a labelled file, in order."""
    with open_table(locate(source), columns.text) as table:
        return posts_of(table, list(table.rows), columns)


def posts_of(table: Table, rows: Sequence[Row], columns: Columns) -> list[Post]:
    tasks = _label_columns(table, rows, columns)
    if columns.positive:
        labels = _two_valued(table, rows, tasks, columns.positive)
    else:
        labels = [read_label(table, row, tasks) for row in rows]
    return [
        Post(name, table.text(row), *label)
        for row, name, label in zip(rows, read_ids(table, rows), labels, strict=True)
    ]


def read_ids(table: Table, rows: Sequence[Row]) -> list[str]:
    """The rows' ids, or else their numbers. The competition's ids join files, so they must be unique."""
    found = table.find("rewire_id", "id", "entry_id", "case_id", "post_id", "comment_id", "tweet_id")
    cells = [row.cells.get(found[0]) if found else row.number for row in rows]
    ids = ["" if cell is None else str(cell).strip() for cell in cells]
    if table.find("rewire_id"):
        first: dict[str, int] = {}
        for row, name in zip(rows, ids, strict=True):
            if not name:
                raise table.error(row, "the rewire_id is missing. Give every row its own.")
            if first.setdefault(name, row.number) != row.number:
                raise table.error(row, f"duplicate rewire_id {name!r}, as in row {first[name]}. Keep one.")
    return ids


def read_label(table: Table, row: Row, tasks: dict[str, str | None]) -> Label:
    """What the row says in these columns, each of which holds the given task, or any."""
    said, classless = [], False
    for column, task in tasks.items():
        value = spelling(row.cells.get(column))
        if value in KNOWN[task]:
            said.append(KNOWN[task][value])
        elif value in NO_CLASS:
            classless = True
        elif value:
            raise table.error(
                row, f"unknown label {str(row.cells[column])[:80]!r} in {column!r}. {_HINTS[task or 'a']}"
            )
    # `none` beside `sexist` leaves the category unknown. Alone, it says that the post is not sexist.
    label = combine(said or [Label(0)] * classless)
    if label is None:
        values = ", ".join(repr(row.cells.get(column)) for column in tasks)
        raise table.error(
            row,
            f"the labels {values} disagree. Only a sexist post has a category, and a vector must be in it.",
        )
    return label


def _label_columns(table: Table, rows: Sequence[Row], columns: Columns) -> dict[str, str | None]:
    """The columns that hold labels, each with its task if its name tells. Empty for an unlabelled file."""

    def named(prefix: str) -> dict[str, str | None]:
        return {column: task for task, name in _NAMES.items() for column in table.find(prefix + name)}

    if columns.label:
        column = table.column(columns.label, "--label-column")
        return {column: (named("label_") | named("")).get(column)}
    if found := named("label_"):
        return found
    candidates = table.find("label", "labels", "label_gold", "gold_label", "gold")
    # In a file that we scored, `sexist` is a prediction. Without `sexist`, `category` may be anything.
    if table.find("sexist") and not table.find("p_sexist"):
        if not candidates:
            return named("")
        candidates += table.find("sexist")
    if not candidates:
        telling = {spelling(columns.positive)} if columns.positive else VERDICTS.keys()
        others = [column for column in table.columns if column != table.text_column]
        candidates = [
            column for column in others if any(spelling(row.cells.get(column)) in telling for row in rows)
        ]
    if len(candidates) > 1:
        raise table.ask(f"has {len(candidates)} columns that could hold the labels", "--label-column")
    return dict.fromkeys(candidates)


def _two_valued(
    table: Table, rows: Sequence[Row], tasks: dict[str, str | None], positive: str
) -> list[Label]:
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
    return [Label(int(value == sexist) if value else None) for value in values]
