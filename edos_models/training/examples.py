"""Posts as the Trainer reads them: token ids, and targets that hold the tasks' classes side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch.nn.utils.rnn import pad_sequence

from ..data.labelled import Post
from ..model.taxonomy import columns
from ..model.tokenization import EdosTokenizer


def gold_targets(posts: Sequence[Post], tasks: Sequence[str]) -> np.ndarray:
    """One-hot for each task, and all zero where a post has no label for it."""
    places = columns(tasks)
    targets = np.zeros((len(posts), places[tasks[-1]].stop), dtype=np.float32)
    for row, post in enumerate(posts):
        for task, at in places.items():
            if (label := getattr(post, task)) is not None:
                targets[row, at.start + label] = 1
    return targets


def encode(tokenizer: EdosTokenizer, texts: Sequence[str], targets: np.ndarray | None = None) -> Dataset:
    table = Dataset.from_dict({"text": texts} | ({} if targets is None else {"targets": targets}))
    return table.map(
        lambda batch: tokenizer(batch, return_attention_mask=False),
        batched=True,
        input_columns="text",
        remove_columns="text",
        new_fingerprint="encoded",  # nothing is cached, and hashing a tokenizer takes longer than using it
        desc="Tokenizing",
    )


def collate(examples: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    """The padding is only for the journey: the member strips it by the mask."""
    ids = pad_sequence([torch.tensor(example["input_ids"]) for example in examples], True, -1)
    batch = {"input_ids": ids.clamp(min=0), "attention_mask": ids >= 0}
    if "targets" in examples[0]:
        batch["targets"] = torch.tensor([example["targets"] for example in examples])
    return batch
