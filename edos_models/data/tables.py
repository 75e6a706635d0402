"""The one reader of users' tables. It streams, and leaves every cell as it found it."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import EdosError
from ..model.limits import MAX_CHARACTERS
from . import delimited, sources
from .headers import PREVIEW, filled, find_header, plain, text_names, unique

logger = logging.getLogger(__name__)

# Keys that first appear later than this are added to `Table.columns` when their row is read.
_JSON_PREVIEW = 1000


class FlagError(EdosError):
    """A fault that a column flag would mend. The cause is kept apart, for files that no flag reaches."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor shows it
    cells: dict[str, Any]


@dataclass
class Table:
    name: str
    format: str  # csv, jsonl, lines, parquet or xlsx
    columns: list[str]
    rows: Iterator[Row]
    schema: Any = None  # of a Parquet file
    text_column: str = ""
    types: dict[str, type] = field(default_factory=dict)  # by column, once every row has been seen
    blank: int = 0  # how many of the rows scored so far had no text

    def text(self, row: Row) -> str:
        """The row's post. An empty cell is an empty post."""
        cell = self.cell(row, self.text_column)
        if isinstance(cell, dict | list | bytes):
            cause = f"{self.name}, row {row.number}: {self.text_column!r} does not hold text."
            raise FlagError(f"{cause} Name another column with --column.{self._nesting}", cause)
        text = "" if cell is None or cell != cell else str(cell)  # NaN is how pandas writes an empty cell.
        if len(text) > MAX_CHARACTERS:
            raise self.error(
                row, f"the post has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Split it."
            )
        return sources.encodable(text)

    def cell(self, row: Row, column: str) -> Any:
        """A cell, without the guard against spreadsheets that it has in our own output."""
        cell = row.cells.get(column)
        if cell and self.format == "csv" and "p_sexist" in row.cells:
            return re.sub(r"^'(?=\s*[=+\-@])", "", cell)
        return cell

    def find(self, *names: str) -> list[str]:
        """The columns that have these names, in any case or spacing, in the order of the names."""
        return [column for name in names for column in self.columns if plain(column) == plain(name)]

    def column(self, name: str, flag: str) -> str:
        """The column that the user named with this flag."""
        found = [name] if name in self.columns else self.find(name)
        if len(found) != 1:
            raise self.ask(f"has no single column {name!r}", flag)
        return found[0]

    def ask(self, problem: str, flag: str) -> EdosError:
        listed = ", ".join(repr(column[:40]) for column in self.columns)
        return FlagError(
            f"{self.name} {problem}. Name one with {flag}: its columns are {listed}.{self._nesting}",
            f"{self.name} {problem}: its columns are {listed}.",
        )

    @property
    def _nesting(self) -> str:
        hint = " Nested keys are not read: for those under `data`, lift them out first with jq -c '.data'."
        return hint if self.format == "jsonl" else ""

    def error(self, row: Row, problem: str) -> EdosError:
        return EdosError(f"{self.name}, row {row.number}: {problem}")


@contextmanager
def open_table(source: str | Path, column: str | None = None, quiet: bool = False) -> Iterator[Table]:
    """Open a file, or standard input for "-". `column` holds the posts; by default its name tells."""
    name = "standard input" if source == sources.STDIN else str(source)
    notes: list[str] = []
    with ExitStack() as stack:
        stream = stack.enter_context(sources.open_bytes(source))
        with _blaming(name):
            table = _open(stack, stream, source, name, column, notes)
        if not table.columns:
            raise EdosError(f"{name} is empty. It needs a header, then a row for each post.")
        table.text_column = _text_column(table, column)
        table.rows = _blamed(table.rows, name)
        if notes and not quiet:
            logger.warning("%s: %s", name, " Also, ".join(notes))
        yield table


def table_of(texts: Iterable[str], name: str) -> Table:
    rows = (Row(number, {"text": text}) for number, text in enumerate(texts, 1))
    return Table(name, "lines", ["text"], rows, text_column="text")


def _open(
    stack: ExitStack, stream: Any, source: str | Path, name: str, column: str | None, notes: list[str]
) -> Table:
    start, suffix = stream.peek()[:5], sources.suffix_of(source)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise EdosError(f"{name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if suffix in (".zip", ".bz2", ".xz", ".zst", ".7z", ".feather"):
        raise EdosError(
            f"{suffix} files are not read. Unpack {name}, or save it as CSV, which may be gzipped."
        )
    if start.startswith((b"PAR1\x15", b"PK\x03\x04")):
        if not sources.can_reread(source):
            stream = stack.enter_context(sources.spooled(stream))
        if start.startswith(b"PAR1"):
            return _parquet(stream, name)
        from .workbook import records

        return _grid(records(stream, column, notes), name, "xlsx", column, notes)
    if suffix in (".xls", ".xlsx", ".parquet"):
        raise EdosError(f"{name} does not hold what its name says. Export it again, or rename it.")

    lines = stack.enter_context(closing(sources.lines(stream, name)))
    head = list(islice(lines, PREVIEW))
    first = next((line.strip() for line in head if line.strip()), "")
    declared = suffix in (".csv", ".tsv", ".tab")
    if suffix in (".jsonl", ".ndjson", ".json") or (not declared and re.match(r'\[?\s*\{\s*"', first)):
        return _json_lines(chain(head, lines), name)
    dialect = delimited.sniff(head, column)
    is_table = dialect.is_table() and (suffix != ".txt" or len(dialect.rows[0]) > 1)
    if declared or column or is_table:
        if dialect.may_be_unquoted() and sources.can_reread(source):
            with sources.open_bytes(source) as again, closing(sources.lines(again, name)) as whole:
                dialect.settle_quoting(whole)
        return _grid(delimited.records(chain(head, lines), dialect, name), name, "csv", column, notes)
    return table_of((line.rstrip("\r\n") for line in chain(head, lines)), name)


def _text_column(table: Table, column: str | None) -> str:
    if column:
        return table.column(column, "--column")
    found = table.find(*text_names(None))
    if table.find("selftext"):  # Many of Reddit's submissions say it all in their title.
        found += table.find("title")
    if len(found) > 1:
        raise table.ask(f"has {len(found)} columns that could hold the posts", "--column")
    # A lone column is the text, unless its name is a sentence: then the first post was taken for a header.
    if not found and not (len(table.columns) == 1 and re.fullmatch(r"\s*\w+\s*", table.columns[0])):
        problem = "has no header that says which column holds the posts (if it has none at all, add one)"
        raise table.ask(problem, "--column")
    return (found or table.columns)[0]


def _grid(
    records: Iterator[Sequence[Any]], name: str, format: str, column: str | None, notes: list[str]
) -> Table:
    """A table from rows of cells, among which is a header."""
    head = list(islice(records, PREVIEW))
    place, named = find_header(head, column)
    if named and any(map(filled, head[:place])):
        notes.append(f"the header is row {place + 1}; the rows above it are taken as a title.")
    columns = unique(head[place]) if any(map(filled, head)) else []

    def rows() -> Iterator[Row]:
        numbered: Iterator[tuple[int, Sequence[Any]]] = enumerate(
            chain(head[place + 1 :], records), place + 2
        )
        if format == "csv":
            numbered = delimited.unbroken(numbered, len(columns), columns.index(table.text_column), name)
        for number, cells in numbered:
            if filled(cells[len(columns) :]):
                raise EdosError(
                    f"{name}, row {number}: {len(cells)} cells, but the header has {len(columns)}. "
                    "Name every column, and quote cells that contain the separator."
                )
            # In a table of one column, a lone empty cell is a post and not a gap.
            if filled(cells) or len(cells) == len(columns) == 1:
                yield Row(number, dict(zip(columns, chain(cells, [None] * len(columns)), strict=False)))

    table = Table(name, format, columns, rows())
    return table


def _json_lines(lines: Iterable[str], name: str) -> Table:
    columns: list[str] = []

    def read() -> Iterator[Row]:
        seen: set[str] = set()
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                cells = json.loads(line, strict=False)
            except ValueError:
                cells = None
            if not isinstance(cells, dict):
                raise EdosError(
                    f"{name}, row {number}: not a whole JSON object. Put one object on each line; "
                    "for an array, jq -c '.[]' does that."
                )
            columns.extend(key for key in cells if key not in seen)
            seen.update(cells)
            yield Row(number, cells)

    rows = read()
    head = list(islice(rows, _JSON_PREVIEW))
    return Table(name, "jsonl", columns, chain(head, rows))


def _parquet(stream: Any, name: str) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    saved, names = file.schema_arrow, unique(file.schema_arrow.names)
    schema = pa.schema(map(pa.Field.with_name, saved, names), saved.metadata)
    batches = (batch.rename_columns(names) for batch in file.iter_batches(1024, use_threads=False))
    rows = (Row(*row) for row in enumerate((row for batch in batches for row in batch.to_pylist()), 1))
    return Table(name, "parquet", names, rows, schema)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Gzip, zip, XML and Parquet each have several errors of their own for a damaged file."""
    try:
        yield
    except EdosError:
        raise
    except Exception as error:
        raise EdosError(f"{name} is damaged or in an unknown format ({error}). Export it again.") from error


def _blamed(rows: Iterator[Row], name: str) -> Iterator[Row]:
    with _blaming(name):
        yield from rows
