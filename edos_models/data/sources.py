"""A file or standard input, as bytes and as lines of text."""

import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import EdosError
from .delimited import LONGEST_RECORD

STDIN = "-"
_BLOCK = 1 << 20

# With one single-byte candidate there is nothing for statistics to get wrong in a short file.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "windows-1252")


def suffix_of(path: str | Path) -> str:
    return Path(str(path).lower().removesuffix(".gz")).suffix


def can_reread(source: str | Path) -> bool:
    return source != STDIN and Path(source).is_file()


@contextmanager
def open_bytes(source: str | Path) -> Iterator[Any]:
    """The source's bytes, unzipped if gzipped, in a stream that can `peek`."""
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if source == STDIN else stack.enter_context(Path(source).open("rb"))
        stream = io.BufferedReader(stream, _BLOCK)
        stack.callback(stream.detach)
        if stream.peek().startswith(b"\x1f\x8b"):
            stream = stack.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=stream), _BLOCK))
        yield stream


@contextmanager
def spooled(stream: Any) -> Iterator[Any]:
    """A copy on disk, for the formats that are read from their end."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


def encodable(text: str) -> str:
    """JSON and Python can hold half an emoji, but a tokenizer cannot. Each half becomes one "?"."""
    return text.encode(errors="replace").decode()


def lines(stream: Any, name: str) -> Generator[str, None, None]:
    """Lines with their ends. In the first block, the first that is not ASCII tells the encoding."""
    import chardet

    block = stream.peek()
    if len(block) == _BLOCK:  # It may end in half a character.
        block = block.rstrip(bytes(range(128, 256)))
    sample = next((line for line in io.BytesIO(block) if not line.isascii()), b"")
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=_BLOCK)["encoding"]
    text = io.TextIOWrapper(stream, encoding or "utf-8", newline="")
    try:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_RECORD), ""), 1):
            if number == 1 and line.count("\0") > 1:
                raise EdosError(f"{name} is neither text nor Parquet nor xlsx. Save it as CSV in UTF-8.")
            if len(line) == LONGEST_RECORD:
                raise EdosError(
                    f"{name}, line {number}: over {len(line):,} characters. Put one post on a line."
                )
            yield line
    except UnicodeError:
        raise EdosError(
            f"{name} starts as {text.encoding} but then has text in another encoding, "
            "as a Windows-1252 file does if its first accent comes late. Save it as UTF-8."
        ) from None
    finally:
        text.detach()
