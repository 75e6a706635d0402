"""The one streaming reader of users' tables."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import EdosError


class Row(NamedTuple):
    number: int
    cells: dict[str, Any]


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: Iterator[Row]
    text_column: str = ""

    def text(self, row: Row) -> str:
        return row.cells.get(self.text_column) or ""

    def find(self, *names: str) -> list[str]:
        return [column for column in self.columns if column.strip().lower() in names]

    def column(self, name: str, flag: str) -> str:
        if name not in self.columns:
            raise EdosError(f"{self.name} has no column {name!r}. Name one of {self.columns} with {flag}.")
        return name


@contextmanager
def open_table(source: str | Path, column: str | None = None) -> Iterator[Table]:
    with Path(source).open(encoding="utf-8-sig", newline="") as stream:
        reader = csv.DictReader(stream)
        table = Table(str(source), list(reader.fieldnames or []), (Row(*row) for row in enumerate(reader, 2)))
        found = table.find("text", "body", "test_case")
        table.text_column = table.column(column or (found[0] if found else "text"), "--column")
        yield table
