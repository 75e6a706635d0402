"""Rows out, in each format. A user's text stays text, in a spreadsheet and in a terminal."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from ..errors import EdosError
from .output import is_stored

Rows = Iterable[dict[str, Any]]

# Controls other than tab and line feed, the marks that reorder text, and halves of characters.
_UNPRINTABLE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?")
# What XML cannot hold or would alter, and text that looks like Excel's escape for it.
_NOT_XML = re.compile("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_EXCEL_ROWS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_576, 32_767, 15
_ROW_GROUP = 8192


@dataclass(frozen=True)
class Layout:
    columns: list[str]
    text_column: str
    types: dict[str, type] = field(default_factory=dict)  # of the columns for which it is known
    schema: Any = None  # of the Parquet file that the rows came from


def visible(text: str) -> str:
    """The text with what a terminal would obey spelt out, in the way that JSON reads back."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def write_jsonl(stream: Any, layout: Layout, rows: Rows) -> None:
    for row in rows:
        stream.write(f"{visible(_json(row))}\n".encode())


def write_csv(stream: Any, layout: Layout, rows: Rows, separator: str = ",") -> None:
    stored = is_stored(stream)
    line = io.StringIO()
    writer = csv.writer(line, delimiter=separator)

    def cell(value: Any, column: str) -> str:
        text = _text(value)
        if _FORMULA.match(text) and (column == layout.text_column or not _NUMBER.fullmatch(text)):
            text = f"'{text}"
        return text if stored else visible(text.replace("\r\n", "\n"))

    for values in _grid(layout, rows):
        writer.writerow(map(cell, values, layout.columns))
        stream.write(f"{line.getvalue()[:-2]}\n".encode(errors="backslashreplace"))
        line.seek(0)
        line.truncate()


def write_xlsx(stream: Any, layout: Layout, rows: Rows) -> None:
    from zipfile import ZIP_DEFLATED, ZipFile

    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("posts")

    def cell(value: Any, number: int) -> Any:
        if _fits_excel(value):
            return value
        text = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", _text(value))
        if len(text) > _EXCEL_CHARACTERS:
            raise EdosError(f"Row {number} has a cell too long for Excel. Write .csv, .jsonl or .parquet.")
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = "s"  # Or "=1+1" would be saved as a formula.
        return typed

    try:
        for number, values in enumerate(_grid(layout, rows), 1):
            if number > _EXCEL_ROWS:
                raise EdosError(f"Excel holds {_EXCEL_ROWS:,} rows at most. Write .csv, .jsonl or .parquet.")
            sheet.append([cell(value, number) for value in values])
        with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).write_data()
    except BaseException:
        # What openpyxl leaves open prints a traceback when it is collected. So would `book.save`'s archive.
        with suppress(Exception):
            sheet.close()
        with suppress(Exception):
            sheet._writer.close()
        raise


def write_parquet(stream: Any, layout: Layout, rows: Rows) -> None:
    """Columns from a Parquet file keep their types. Others are text unless all their values are of one."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    evidence = pa.struct(
        {"start": pa.int64(), "end": pa.int64(), "text": pa.string(), "weight": pa.float64()}
    )
    arrow = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), list: pa.list_(evidence)}
    kept = {column.name: column for column in layout.schema or ()}
    fields = [
        kept.get(name) or pa.field(name, arrow.get(layout.types.get(name, str), pa.string()))
        for name in layout.columns
    ]
    # pandas keeps its index and its nullable integers in the metadata.
    theirs = (layout.schema.metadata or {}) if layout.schema else {}
    schema = pa.schema(fields, {key: value for key, value in theirs.items() if key == b"pandas"})
    as_text = [column.type == pa.string() for column in schema]

    def cell(value: Any, is_text: bool) -> Any:
        return _text(value).encode(errors="backslashreplace") if is_text and value is not None else value

    cells = (list(map(cell, values, as_text)) for values in islice(_grid(layout, rows), 1, None))
    with ParquetWriter(stream, schema) as writer:
        while group := list(islice(cells, _ROW_GROUP)):
            writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))


WRITERS: dict[str, Callable[[Any, Layout, Rows], None]] = {
    "csv": write_csv,
    "tsv": lambda stream, layout, rows: write_csv(stream, layout, rows, "\t"),
    "jsonl": write_jsonl,
    "parquet": write_parquet,
    "xlsx": write_xlsx,
}


def _grid(layout: Layout, rows: Rows) -> Iterator[list[Any]]:
    """The header, then each row's values beneath it."""
    known = set(layout.columns)
    for row in chain([{column: column for column in layout.columns}], rows):
        if late := row.keys() - known:
            raise EdosError(f"The key {min(late)!r} came after the header was written. Use --format jsonl.")
        yield [row.get(column) for column in layout.columns]


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    if "NaN" in text or "Infinity" in text:  # JSON has neither
        return json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
    return text


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    return _json(value) if isinstance(value, bool | dict | list) else str(value)


def _fits_excel(value: Any) -> bool:
    """Whether a cell holds this value as it is. Excel rounds long numbers, and knows no time zones."""
    if isinstance(value, int | float):
        return abs(value) < 10**_EXCEL_DIGITS
    return value is None or (hasattr(value, "isoformat") and getattr(value, "tzinfo", None) is None)
