"""The organisers' labelled file: where it is, and how to know its posts."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import EdosError
from .labelled import Post
from .locations import cache, expanded
from .output import whole_file

URL = (
    "https://raw.githubusercontent.com/rewire-online/edos/"
    "b1f1fbcca9d42de0395432ada8fcfb5c35f68c77/data/edos_labelled_aggregated.csv"
)
SHA256 = "607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b"

# Of the posts and not the bytes, so that the competition's layout and a re-saved copy count as well.
FINGERPRINTS = {
    "train": "9c64d02bbb57470c07c32d7d99b7efac83236ce924722d3c87474cf02049d6d3",
    "dev": "a4bce64e3a65e3be72c8a61d810c628bdea238cc1faad055be76a7a2cbc41d06",
    "test": "e818f7667c1f2d6b336c457e84f8145a7b90f81e1b2e53442bd334cb502fd363",
}


def locate() -> Path:
    """The copy that EDOS_DATA names, or else the one in the cache, downloaded if need be."""
    if named := os.environ.get("EDOS_DATA"):
        return expanded(named)
    path = cache() / URL.rpartition("/")[2]
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        content = _download()
        with whole_file(path) as draft:
            draft.write_bytes(content)
    return path


def matches(**splits: Iterable[Post]) -> bool:
    """Whether each of these has exactly the posts and labels of the official split of its name."""
    return all(fingerprint(posts) == FINGERPRINTS.get(name) for name, posts in splits.items())


def fingerprint(posts: Iterable[Post]) -> str:
    rows = sorted(json.dumps([post.id, post.text, post.a, post.b, post.c]) for post in posts)
    return hashlib.sha256("".join(rows).encode()).hexdigest()


def _download() -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(URL, timeout=30) as response:
            content = response.read()
        if hashlib.sha256(content).hexdigest() != SHA256:
            raise OSError("its SHA-256 is not the expected one")
    except (OSError, HTTPException) as error:
        raise EdosError(
            f"Could not download the EDOS data ({error}). Get {URL} and name it with --data or EDOS_DATA, "
            "or try --data sample."
        ) from error
    return content
