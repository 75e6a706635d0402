"""Finding a table's header, and the column that holds its posts."""

import re
from collections.abc import Sequence
from typing import Any

# Rows looked at to tell the header, the separator and the format.
PREVIEW = 50
_TITLE_ROWS = 4

_TEXT_NAMES = (
    *("text", "body", "post", "comment", "content", "message", "tweet", "sentence", "selftext"),
    *("comment_text", "post_text", "tweet_text", "full_text", "test_case"),
)
ID_NAMES = ("rewire_id", "id", "entry_id", "case_id", "post_id", "comment_id", "tweet_id")


def plain(name: Any) -> str:
    """A column's name without case, spacing, or the number that `unique` gave it."""
    return re.sub(r"[\W_]", "", re.sub(r" \(\d+\)$", "", str(name).casefold()))


def text_names(column: str | None) -> tuple[str, ...]:
    return (column,) if column else _TEXT_NAMES


def filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def find_header(rows: Sequence[Sequence[Any]], column: str | None) -> tuple[int, bool]:
    """The header's place among a table's first rows, and whether it names a text column.

    Above it may be titles: a few rows of one cell, narrower rows, or any rows that a blank one sets apart.
    A post that merely says "comment" is not a header, since the real one above it is as wide.
    """
    names = {plain(name) for name in text_names(column)}
    widths = [row_width(row) for row in rows]
    naming = [any(cell is not None and plain(cell) in names for cell in row) for row in rows]
    named = []
    for place, row in enumerate(rows):
        above = max(widths[:place], default=0)
        # Posts can follow a blank row too. Beside them stand numbers, and their words recur.
        apart = not widths[place - 1] and sum(naming) == 1 and not any(plain(cell).isdigit() for cell in row)
        if naming[place] and (above < widths[place] or apart or (above == 1 and place <= _TITLE_ROWS)):
            named.append(place)
    if named:
        return next((place for place in named if widths[place] > 1), named[0]), True
    wide = [place for place, width in enumerate(widths) if 2 * width > max(widths)]
    return (wide[0] if wide else 0), False


def row_width(row: Sequence[Any]) -> int:
    """The filled cells, and the nameless ones that pandas puts first for its index."""
    count = filled(row)
    indexed = count and filled(row[-count:]) == count and (count > 1 or len(row) == 2)
    return len(row) if indexed else count


def unique(header: Sequence[Any]) -> list[str]:
    """The header's names, numbered where they repeat, so that no column hides another."""
    names: dict[str, None] = {}
    for cell in header:
        name = first = "" if cell is None else str(cell)
        count = 1
        while name in names:
            count += 1
            name = f"{first} ({count})"
        names[name] = None
    return list(names)
