"""The rows of an Excel workbook."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from .headers import PREVIEW, find_header


def records(stream: IO[bytes], column: str | None, notes: list[str]) -> Iterator[list[Any]]:
    """The cells of the first visible sheet that has a text column, or else of the first."""
    sheets = [sheet for sheet in _sheets(stream, computed=False) if sheet.sheet_state == "visible"]
    with_posts = [sheet for sheet in sheets if find_header(list(islice(sheet.values, PREVIEW)), column)[1]]
    sheet = (with_posts or sheets)[0]
    if len(with_posts) > 1:
        notes.append(f"only the sheet {sheet.title!r} is read. To read another, save it by itself.")
    computed = _computed(stream, sheet.title)
    for number, cells in enumerate(sheet.rows):
        values = [_shown(cell) for cell in cells]
        if any(cell.data_type == "f" for cell in cells):
            results = next(results for place, results in computed if place == number)
            # A script that writes the post "=) hi" makes a formula of it, which has no result.
            values = [
                _shown(result) if cell.data_type == "f" and _has_result(result) else value
                for cell, value, result in zip(cells, values, results, strict=True)
            ]
        yield values


def _sheets(stream: IO[bytes], computed: bool) -> list[Any]:
    sheets = load_workbook(stream, read_only=True, data_only=computed).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs understate the size, which would drop rows.
    return sheets


def _computed(stream: IO[bytes], title: str) -> Iterator[tuple[int, Any]]:
    """The rows with formulas' results. As a generator, it costs nothing unless a formula is met."""
    yield from enumerate(next(sheet for sheet in _sheets(stream, computed=True) if sheet.title == title).rows)


def _has_result(cell: Any) -> bool:
    return cell.data_type == "str" or (cell.value is not None and cell.data_type != "e")


def _shown(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
