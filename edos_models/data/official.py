"""The organisers' labelled file: where it is, and how to know its posts."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import EdosError
from ..model.taxonomy import TASKS
from .labelled import Post, scored_rows
from .locations import cache, expanded
from .output import whole_file

URL = (
    "https://raw.githubusercontent.com/rewire-online/edos/"
    "b1f1fbcca9d42de0395432ada8fcfb5c35f68c77/data/edos_labelled_aggregated.csv"
)
SHA256 = "607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b"

# Of the posts and not the bytes, so that the competition's layout and a re-saved copy count as well.
FINGERPRINTS = {
    "train": {"a": "4c8d45b5b3be0f0c", "b": "f416cf1e6d9065d0", "c": "c5af1f87259f4866"},
    "dev": {"a": "86cac5692eaed415", "b": "c89cb06f0a965cbf", "c": "3b9ba09b11f2d9df"},
    "test": {"a": "78bf0841eb2dd072", "b": "6afc269ad714ca08", "c": "dd75bb95e7a2ba88"},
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


def matches(**splits: Sequence[Post]) -> bool:
    """Whether, for the tasks that it labels, each has exactly the posts and labels of that official split."""
    return all(
        (found := fingerprint(posts)) and found.items() <= FINGERPRINTS.get(name, {}).items()
        for name, posts in splits.items()
    )


def fingerprint(posts: Sequence[Post]) -> dict[str, str]:
    found = {}
    for task in TASKS:
        if kept := [posts[row] for row in scored_rows(posts, task)]:
            rows = sorted((post.id, post.text, getattr(post, task)) for post in kept)
            found[task] = hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]
    return found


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
