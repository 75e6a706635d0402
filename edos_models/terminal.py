"""Verdicts for a person to read."""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TextIO

from .data.writers import visible
from .inference.files import Scored
from .inference.prediction import Evidence, Prediction
from .model.taxonomy import DEFINITIONS

_BOLD, _DIM, _RED, _GREEN, _MARKED = "1", "2", "1;31", "32", "1;7"
_VERDICTS = {True: ("sexist", _RED), False: ("not sexist", _GREEN), None: ("-", _DIM)}
_INDENT = len("not sexist  p_sexist  ")

Line = list[tuple[str, str]]  # pieces of text, each with its style


def show(results: Iterable[Scored], stream: TextIO) -> None:
    """A table. In a terminal it is coloured and wrapped; elsewhere a post stays on one line."""
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = max(shutil.get_terminal_size().columns - _INDENT, 20) if stream.isatty() else None

    def emit(line: Line) -> None:
        pieces = (f"\x1b[{style}m{text}\x1b[0m" if style and coloured else text for text, style in line)
        print("".join(pieces).rstrip(), file=stream)

    for index, (_, text, prediction) in enumerate(results):
        if not index:
            emit([("verdict     p_sexist  post", _BOLD)])
        verdict, style = _VERDICTS[prediction.sexist]
        score = "-" if prediction.p_sexist is None else f"{prediction.p_sexist:.2f}"
        margin = [(f"{verdict:<12}", style), (f"{score:<10}", "")]
        for paragraph in (_marked(text, prediction.evidence or []), *_details(prediction)):
            for line in _wrapped(paragraph, width):
                emit(margin + line)
                margin = [(" " * _INDENT, "")]


def _marked(text: str, evidence: list[Evidence]) -> Line:
    line, done = [], 0
    for word in sorted(evidence, key=lambda word: word.start):
        line += [(text[done : word.start], ""), (word.text, _MARKED)]
        done = word.end
    return [*line, (text[done:], "")]


def _details(prediction: Prediction) -> Iterator[Line]:
    if prediction.category:
        yield [("category: ", _DIM), (f"{prediction.category} ({prediction.p_category:.2f})", "")]
    if prediction.vector:
        yield [("vector:   ", _DIM), (f"{prediction.vector} ({prediction.p_vector:.2f})", "")]
        if prediction.evidence is not None:
            yield [("meaning:  ", _DIM), (DEFINITIONS[prediction.vector], "")]
    if prediction.evidence:
        words = ", ".join(f"{word.text} ({word.weight:.2f})" for word in prediction.evidence)
        yield [("evidence: ", _DIM), (words, "")]


def _wrapped(paragraph: Line, width: int | None) -> Iterator[Line]:
    """Lines broken between words. A post's own breaks become spaces, so it cannot forge a row."""
    line: Line = []
    used = 0
    for text, style in paragraph:
        for word in re.findall(r"[^ ]+ *| +", visible(re.sub(r"\r?\n|\t", " ", text))):
            if width and line and line[-1][0].endswith(" ") and used + _cells(word.rstrip()) >= width:
                yield line
                line, used = [], 0
            line.append((word, style))
            used += _cells(word)
    yield line


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
