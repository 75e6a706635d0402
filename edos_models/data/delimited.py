"""CSV and TSV, as spreadsheets and databases write them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice, tee
from typing import Any

from ..errors import EdosError
from .headers import PREVIEW, filled, find_header, row_width

# Far above the longest post: it only keeps an unclosed quote from swallowing a whole file.
LONGEST_RECORD = 1 << 24

# A table of one column is split on nothing, so its posts keep their unquoted commas. It wins ties.
_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", "\t", ";", "|")


@dataclass(frozen=True)
class Dialect:
    options: dict[str, Any]  # for csv.reader
    rows: list[list[str]]  # the header, then the first rows
    named: bool  # whether the header names a text column
    place: int  # how many rows lie above the header

    def is_table(self) -> bool:
        """Whether text of no declared format has columns, and is not simply a post on each line."""
        header, *body = self.rows or [[]]
        if self.place and self.options.get("skipinitialspace"):  # prose, such as "Nice, post"
            return False
        regular = len(header) > 1 and 2 * sum(len(row) == len(header) for row in body) > len(body)
        only_names = not self.place and all(re.fullmatch(r"\w*", name) for name in header)
        return (regular or only_names) if self.named else (regular and only_names)

    def may_be_unquoted(self) -> bool:
        """A TSV's first stray quote can come on any of its lines."""
        return self.options["delimiter"] == "\t" and "quoting" not in self.options

    def settle_quoting(self, lines: Iterable[str]) -> None:
        if _has_stray_quotes(lines, whole=True):
            self.options["quoting"] = csv.QUOTE_NONE

    def rank(self) -> tuple[bool, int, int]:
        header = self.rows[0] if self.rows else []
        return self.named, row_width(header), len(header) * self.named


def sniff(lines: Sequence[str], column: str | None) -> Dialect:
    """The dialect under which these first lines have the most convincing header."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    dialects = [_dialect(lines, separator, column) for separator in _SEPARATORS]
    return max(dialects, key=Dialect.rank)


def _dialect(lines: Sequence[str], separator: str, column: str | None) -> Dialect:
    options: dict[str, Any] = {"delimiter": separator}
    if separator == "\t" and _has_stray_quotes(lines, whole=len(lines) < PREVIEW):
        options["quoting"] = csv.QUOTE_NONE
    rows: list[list[str]] = []
    with suppress(csv.Error):  # Reported with its row if this dialect is chosen.
        rows.extend(csv.reader(lines, **options))
    place, named = find_header(rows[:PREVIEW], column)
    rows = [row for row in rows[place:] if filled(row)]
    if rows and len(rows[0]) > 1:
        options["skipinitialspace"] = all(name.startswith(" ") for name in rows[0][1:])
    return Dialect(options, rows, named, place)


def _has_stray_quotes(lines: Iterable[str], whole: bool) -> bool:
    """Spreadsheets quote the cells of a TSV, but scripts do not: their posts may open with any quote."""
    lines, again = tee(lines)
    reader, done = csv.reader(lines, delimiter="\t", strict=True), 0
    try:
        for cells in reader:
            spanned, done = list(islice(again, reader.line_num - done)), reader.line_num
            # Two stray quotes can pair up, around lines that are each a whole row.
            rows = (line.count("\t") == len(cells) - 1 and line[0].isalnum() for line in spanned[1:])
            if len(spanned) > 1 and len(cells) > 1 and all(rows):
                return True
    except csv.Error as error:
        return whole or "unexpected end" not in str(error)
    return False


def records(lines: Iterable[str], dialect: Dialect, name: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, strict=True, **dialect.options)
    for number in count(1):
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error:
            problem = "a quote is unclosed or misplaced. "
            problem += 'Quote the whole cell, and write each quote in it as "".'
            if dialect.options["delimiter"] == "\t":
                problem += (
                    f" A piped TSV counts as quoted unless its first {PREVIEW} lines have a stray quote."
                )
            raise EdosError(f"{name}, row {number}: {problem}") from None


def unbroken(
    rows: Iterable[tuple[int, Sequence[str]]], width: int, text: int, name: str
) -> Iterator[tuple[int, Sequence[str]]]:
    """Numbered rows, of which a short one may lack empty cells after the post at `text`, and nothing else.

    A broken line shows in a row that stops before the post. Or one stops at the post, and the next has
    just the missing cells, but words where every row so far had an id.
    """
    has_ids, cut = text > 0, False
    for number, cells in rows:
        if filled(cells):
            is_id = bool(re.fullmatch(r"(?=\S*\d)\S+|", cells[0].strip()))
            if len(cells) <= text or (cut and has_ids and not is_id and len(cells) <= width - text):
                raise EdosError(
                    f"{name}, row {number}: only {len(cells)} of {width} cells, as if a line were broken. "
                    "Quote posts that contain a line break, and remove any footer."
                )
            has_ids, cut = has_ids and is_id, len(cells) == text + 1 < width
        yield number, cells
