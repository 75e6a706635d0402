"""Posts with their labels, from a user's table or a set that ships with the package."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import EdosError
from ..model.taxonomy import TASKS
from .labels import KNOWN, NO_CLASS, VERDICTS, Label, combine, spelling
from .tables import Row, Table, open_table

BUNDLED = Path(__file__).parent / "posts"


@dataclass(frozen=True)
class Post:
    """`a`, `b` and `c` index `LABELS`. None is unknown or not applicable."""

    id: str
    text: str
    a: int | None = None
    b: int | None = None
    c: int | None = None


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


def posts_of(table: Table, rows: list[Row], columns: Columns) -> list[Post]:
    tasks = _label_columns(table, rows, columns)
    ids = table.find("rewire_id", "id", "entry_id", "case_id")
    return [
        Post(
            str(row.cells[ids[0]] if ids else row.number),
            table.text(row),
            *_label(table, row, tasks, columns),
        )
        for row in rows
    ]


def _label_columns(table: Table, rows: list[Row], columns: Columns) -> dict[str, str | None]:
    if columns.label:
        return {table.column(columns.label, "--label-column"): None}
    names = zip(("label_sexist", "label_category", "label_vector"), TASKS, strict=True)
    found: dict[str, str | None] = {column: task for name, task in names for column in table.find(name)}
    return (
        found
        or dict.fromkeys(table.find("label", "label_gold"))
        or {c: None for c in table.columns if all(spelling(row.cells[c]) in VERDICTS for row in rows)}
    )


def _label(table: Table, row: Row, tasks: dict[str, str | None], columns: Columns) -> Label:
    said, classless = [], False
    for column, task in tasks.items():
        value = spelling(row.cells.get(column))
        if columns.positive and value:
            said.append(Label(int(value == spelling(columns.positive))))
        elif value in KNOWN[task]:
            said.append(KNOWN[task][value])
        elif value in NO_CLASS:
            classless = True
        elif value:
            raise EdosError(f"{table.name}, row {row.number}: unknown label {row.cells[column]!r}.")
    label = combine(said or [Label(0)] * classless)
    if label is None:
        raise EdosError(f"{table.name}, row {row.number}: the labels contradict each other.")
    return label
