"""Small BERT members on the CPU, in int8, with neither torch nor transformers."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ..data.locations import cache
from ..data.output import whole_file
from ..model.taxonomy import columns
from ..model.windows import Windows
from .prediction import within_category
from .runtime import allowed_cores, open_session
from .sources import SavedMember

# int8 moves a logit by about 0.04. A post whose two best labels are nearer than this is scored again in fp32.
MARGIN = 0.06

# Below these log-odds of being sexist, a post's category and vector do not merit that time.
HARMLESS = -3.0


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
        self.int8, self.fp32 = cached_sessions(member, self.tokenizer.encode("").ids)

    def logits(self, texts: list[str]) -> np.ndarray:
        """[posts, classes of all its tasks]."""
        posts = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        short_tail = self.config.get("short_tail", False)
        windows = Windows.cut(posts, self.config["window"], self.config["frame"], short_tail)
        logits = classify(self.int8, windows.ids)
        chosen = np.array(windows.strongest(logits, self.config["tasks"]))
        again = chosen[close_calls(logits[chosen], self.config["tasks"])]
        if len(again):
            logits[again] = classify(self.fp32, [windows.ids[index] for index in again])
        return logits[chosen]


def classify(session: Any, windows: list[list[int]]) -> np.ndarray:
    def share(start: int) -> list[np.ndarray]:
        return [
            session.run(None, {"ids": np.array([ids], np.int64)})[0] for ids in windows[start : start + step]
        ]

    workers = cores()
    step = min(32, len(windows) // (2 * workers) + 1)  # few hand-overs, yet work for every core
    with ThreadPoolExecutor(workers) as pool:
        return np.concatenate([row for rows in pool.map(share, range(0, len(windows), step)) for row in rows])


def close_calls(logits: np.ndarray, tasks: list[str]) -> np.ndarray:
    """Which posts have a label that int8's rounding could have changed."""

    def close(scores: np.ndarray) -> np.ndarray:
        ranked = np.sort(scores)
        return ranked[:, -1] - ranked[:, -2] < MARGIN

    parts = {task: logits[:, at] for task, at in columns(tasks).items()}
    finer = np.zeros(len(logits), dtype=bool)
    for task in parts.keys() - {"a"}:
        finer |= close(parts[task])
    if "b" in parts and "c" in parts:
        finer |= close(within_category(parts["b"], parts["c"]))
    return close(parts["a"]) | (finer & (parts["a"][:, 1] > HARMLESS)) if "a" in parts else finer


def cores() -> int:
    """Ray, Spark and users limit a process through OMP_NUM_THREADS, as for torch."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    return allowed_cores()


def cached_sessions(member: SavedMember, frame: list[int]) -> list[Any]:
    """The graphs are kept under a digest of all that they are made from, their builder's code included."""
    recipe = json.dumps([member.config, member.digest(), frame]).encode()
    key = hashlib.sha256(recipe + Path(__file__).with_name("graph.py").read_bytes()).hexdigest()
    paths = [cache() / f"{key[:32]}.{kind}.onnx" for kind in ("int8", "fp32", "probe")]
    with suppress(Exception):  # absent or damaged; ONNX Runtime's errors share no narrower base
        return open_sessions(*map(str, paths))

    from .graph import build  # importing onnx takes longer than all the rest

    graphs = build(member, frame)
    with suppress(OSError):  # a read-only or full disk costs only time
        for path, graph in zip(paths, graphs, strict=True):
            with whole_file(path) as draft:
                draft.write_bytes(graph)
    return open_sessions(*graphs)


def open_sessions(int8: bytes | str, fp32: bytes | str, probe: bytes | str) -> list[Any]:
    """x86 without VNNI saturates sums of signed products. Machines can share a cache, so ask each time."""
    (ones,) = open_session(probe).run(None, {"ids": np.ones((1, 8), np.int64)})
    return [open_session(int8, unsigned=not np.allclose(ones, 1)), open_session(fp32)]
