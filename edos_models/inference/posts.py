"""What callers pass as posts, checked and cut into batches."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..errors import EdosError
from ..model.limits import MAX_CHARACTERS

# Tokens take far more room than their text, so a batch is bounded by its size, not by its count.
BATCH_CHARACTERS = 250_000

MISSING = ("None", "nan", "<NA>")  # how Python, numpy and pandas print an empty cell


def checked(texts: Any) -> list[str]:
    """A str is one post, and a missing value is a blank one. Every character keeps its offset."""
    if isinstance(texts, str):
        texts = [texts]
    if hasattr(texts, "to_pylist"):  # pyarrow's own scalars are not str
        texts = texts.to_pylist()
    # Iterating over a table or a dict would score its column names.
    if not isinstance(texts, Iterable) or isinstance(texts, Mapping) or getattr(texts, "ndim", 1) != 1:
        raise EdosError(f"Expected a list of posts, not {type(texts).__name__}. Pass the column of text.")
    posts = []
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            if str(text) not in MISSING:
                raise EdosError(
                    f"The post at index {index} is {type(text).__name__}. Pass each post as a str."
                )
            text = ""
        if len(text) > MAX_CHARACTERS:
            raise EdosError(
                f"The post at index {index} has {len(text):,} characters; "
                f"the limit is {MAX_CHARACTERS:,}. Split it."
            )
        posts.append(text)
    return posts


def batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text) + 50  # an empty post takes room too
    if batch:
        yield batch
