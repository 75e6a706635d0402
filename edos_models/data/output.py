"""Where results go: a file or folder that appears whole or not at all, or standard output."""

import gzip
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ..errors import EdosError
from .sources import STDIN


@contextmanager
def whole_file(path: str | Path) -> Iterator[Path]:
    """A draft to write, which takes the path's place only if the block ends well."""
    if Path(path).exists() and not Path(path).is_file():  # /dev/null or a pipe must not be replaced.
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(6).hex()}.{target.name[-40:]}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)  # Before any post is in it, since it may be private.
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        if error.strerror and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """The same for a model's folder, which the block creates. It never replaces a folder that has content."""
    draft = path.with_name(f".{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(draft, ignore_errors=True)  # Left by a process that was killed.
    try:
        yield draft
        for weights in draft.glob("*.safetensors"):  # safetensors would let only the owner read them.
            shutil.copymode(draft / "config.json", weights)
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def open_output(path: str | Path | None) -> Iterator[Any]:
    """A binary stream to this file, gzipped if its name says so, or to standard output for None."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    with whole_file(path) as draft, draft.open("wb") as file:
        zipped = str(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 6, file) if zipped else nullcontext(file) as stream:
            yield stream


def is_stored(stream: Any) -> bool:
    """Whether the stream goes to a file. What goes anywhere else may end up on a terminal."""
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


def refuse_overwriting(source: str | Path, output: str | Path | None) -> None:
    """Under any name: a link, another spelling of the path, or a shell's redirection."""
    with suppress(OSError):
        read = os.fstat(sys.stdin.fileno()) if source == STDIN else Path(source).stat()
        written = os.fstat(sys.stdout.fileno()) if output is None else Path(output).stat()
        if stat.S_ISREG(read.st_mode) and os.path.samestat(read, written):
            raise EdosError(
                "The output is the input file, which is never overwritten. Name another --output."
            )
