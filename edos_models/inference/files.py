"""Scoring a table of any length in constant memory. Rows keep their order and gain columns."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..data.sources import can_reread, suffix_of
from ..data.tables import Row, Table, open_table
from ..data.writers import WRITERS, Layout
from ..errors import EdosError
from .classifier import Classifier
from .prediction import Prediction

FIELDS = {
    "sexist": bool,
    "p_sexist": float,
    "category": str,
    "p_category": float,
    "vector": str,
    "p_vector": float,
    "evidence": list,
}

# Chunks start small, so that the first results come soon, and grow, so that batches fill evenly.
_FIRST_ROWS, _MOST_ROWS, _MOST_CHARACTERS = 64, 2048, 1_000_000


class Scored(NamedTuple):
    row: Row
    text: str
    prediction: Prediction


@contextmanager
def open_input(source: str | Path, column: str | None) -> Iterator[tuple[Table, int | None]]:
    """The table and, unless it comes through a pipe, its length.

    Reading costs little beside scoring, so a file is read twice: a bad row is refused before any work is
    done, and every column and its type are known before the first row is written.
    """
    if not can_reread(source):
        with open_table(source, column) as table:
            yield table, None
        return
    length, kinds = 0, defaultdict(set)
    with open_table(source, column, quiet=True) as first:
        for row in first.rows:
            first.text(row)
            length += 1
            for name, cell in row.cells.items():
                if cell is not None:
                    kinds[name].add(_kind(cell))
    types = {name: _common(found) for name, found in kinds.items()}
    with open_table(source, column) as table:
        yield replace(table, columns=first.columns, types=types), length


def score(table: Table, classifier: Classifier, threshold: float, explain: bool) -> Iterator[Scored]:
    for rows, texts in _chunks(table):
        table.blank += sum(not text.strip() for text in texts)
        yield from map(Scored, rows, texts, classifier.predict(texts, threshold=threshold, explain=explain))


def write(stream: Any, format: str, table: Table, results: Iterable[Scored], explain: bool) -> None:
    """The user's columns, then ours. Where a name is taken, ours becomes `edos_NAME`."""
    taken = {column.strip().casefold() for column in table.columns}
    names = {field: _free(field, taken) for field in FIELDS if explain or field != "evidence"}
    types = table.types | {name: FIELDS[field] for field, name in names.items()}

    def rows() -> Iterator[dict[str, Any]]:
        for row, _, prediction in results:
            added = {names[field]: value for field, value in prediction.to_dict().items()}
            if late := added.keys() & row.cells.keys():
                raise table.error(row, f"{min(late)!r} is a key that we add. Give a file, not a pipe.")
            yield row.cells | added

    WRITERS[format](
        stream, Layout([*table.columns, *names.values()], table.text_column, types, table.schema), rows()
    )


def format_of(output: str | Path | None, format: str | None) -> str | None:
    """The format that the output's name or the user asks for, if either does."""
    suffix = suffix_of(output or "").removeprefix(".").replace("ndjson", "jsonl")
    if str(output).endswith(("/", os.sep)):
        raise EdosError(f"{output} is a folder's name. Give --output a file's, such as scored.csv.")
    if str(output).lower().endswith(".xlsx.gz"):
        raise EdosError("An xlsx file is compressed already. Leave .gz out of its name.")
    if suffix in WRITERS and format not in (None, suffix):
        raise EdosError(f"{output} is named as {suffix}, but --format is {format}. Leave --format out.")
    if suffix and suffix not in WRITERS and not format:
        endings = ", ".join(f".{name}" for name in WRITERS)
        raise EdosError(
            f"The format of {output} is unknown. End its name with one of {endings}, or add --format."
        )
    return suffix if suffix in WRITERS else format


def names_a_file(post: str) -> bool:
    """Whether a supposed post is the name of a file of posts."""
    return suffix_of(post).removeprefix(".") in (*WRITERS, "txt") and os.path.isfile(post)  # noqa: PTH113 (never raises)


def _chunks(table: Table) -> Iterator[tuple[list[Row], list[str]]]:
    size = _FIRST_ROWS
    while True:
        rows, texts, characters = [], [], 0
        for row in table.rows:
            rows.append(row)
            texts.append(table.text(row))
            characters += len(texts[-1])
            if len(rows) == size or characters > _MOST_CHARACTERS:
                break
        if not rows:
            return
        yield rows, texts
        size = min(2 * size, _MOST_ROWS)


def _free(name: str, taken: set[str]) -> str:
    return _free(f"edos_{name}", taken) if name in taken else name


def _kind(cell: Any) -> str:
    if type(cell) is int and abs(cell) > 2**53:  # A float would round it.
        return "long" if abs(cell) < 2**63 else "str"
    return type(cell).__name__


def _common(kinds: set[str]) -> type:
    """The type that holds all these kinds of value unchanged."""
    holders: dict[type, set[str]] = {bool: {"bool"}, int: {"int", "long"}, float: {"int", "float"}}
    return next((holder for holder, held in holders.items() if kinds <= held), str)
