"""Small BERT members on the CPU, in int8, with neither torch nor transformers."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ..model.windows import Windows
from .runtime import open_session
from .sources import SavedMember


def suits(member: SavedMember) -> bool:
    """Whether it has the built-in model's shape."""
    backbone = member.config["backbone"]
    return (
        member.small
        and not member.prefix  # in a majority vote, a rounding error could move a whole share
        and (member.config["head"], member.tokenizer["normaliser"]) == ("last_hidden", "light")
        and (backbone["model_type"], backbone.get("hidden_act", "gelu")) == ("bert", "gelu")
    )


class FastEngine:
    """Each window runs alone on one core. That is as quick as a batch, and no post can sway another."""

    def __init__(self, member: SavedMember) -> None:
        self.config = member.config
        self.tokenizer = Tokenizer.from_str(member.tokenizer["backend"])
        self.tokenizer.encode_special_tokens = True
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.session = cached_session(member, self.tokenizer.encode("").ids)

    def logits(self, texts: list[str]) -> np.ndarray:
        """[posts, classes of all its tasks]."""
        posts = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        windows = Windows.cut(posts, self.config["window"], self.config["frame"])
        with ThreadPoolExecutor(cores()) as pool:
            logits = np.concatenate(list(pool.map(self._classify, windows.ids)))
        return logits[windows.strongest(logits, self.config["tasks"])]

    def _classify(self, window: list[int]) -> np.ndarray:
        return self.session.run(None, {"ids": np.array([window], dtype=np.int64)})[0]


def cores() -> int:
    """Ray, Spark and users limit a process through OMP_NUM_THREADS, as for torch."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cached_session(member: SavedMember, frame: list[int]) -> Any:
    """The graph is kept under a digest of all that it is made from, the code that builds it included."""
    recipe = json.dumps([member.config, member.digest(), frame]).encode()
    key = hashlib.sha256(recipe + Path(__file__).with_name("graph.py").read_bytes()).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "edos_models")  # noqa: PTH111
    path = cache / f"{key[:32]}.onnx"
    with suppress(Exception):  # absent or damaged; ONNX Runtime's errors share no narrower base
        return open_session(str(path))

    from .graph import build  # importing onnx takes longer than all the rest

    graph = build(member, frame)
    with suppress(OSError):  # a read-only or full disk costs only time
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(graph)
            draft.replace(path)
    return open_session(graph)
