"""From finished members to their scores and the ensembles. It needs their logits, and no retraining."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.labelled import Post
from ..data.splits import Splits
from ..evaluation.metrics import score
from ..evaluation.selection import Vote
from ..model.configuration import EdosEnsembleConfig
from ..model.ensemble import EdosEnsemble
from ..model.member import EdosMember
from ..model.taxonomy import TASKS
from ..model.tokenization import EdosEnsembleTokenizer, EdosTokenizer
from ..model.voting import softmax, vote
from .folder import RunFolder, whole

Scores = dict[str, Any]


def gold(posts: Sequence[Post], task: str) -> tuple[list[int], np.ndarray]:
    """The rows that are labelled for a task, and their labels."""
    rows = [row for row, post in enumerate(posts) if getattr(post, task) is not None]
    return rows, np.array([getattr(posts[row], task) for row in rows], dtype=int)


def scored(posts: Sequence[Post], task: str, probabilities: np.ndarray) -> Scores:
    rows, labels = gold(posts, task)
    return score(task, labels, probabilities[rows]) if rows else {}


def score_member(run: RunFolder, name: str, splits: Splits) -> Scores:
    return {
        split: {
            task: scores
            for task, logits in run.load_logits(name, split).items()
            if (scores := scored(posts, task, softmax(logits)))
        }
        for split, posts in (("dev", splits.dev), ("test", splits.test))
    }


def assemble(run: RunFolder, names: list[str], rule: Vote, splits: Splits) -> dict[str, Scores]:
    """Save an ensemble for each task that some member answers, and return what it holds and scores."""
    logits = {split: {name: run.load_logits(name, split) for name in names} for split in ("dev", "test")}
    ensembles: dict[str, Scores] = {}
    stored: dict[tuple[str, ...], Path] = {}
    for task in TASKS:
        rows, labels = gold(splits.dev, task)
        candidates = {name: own[task][rows] for name, own in logits["dev"].items() if task in own}
        if not candidates:
            continue
        voters, weights = rule.choose(task, candidates, labels)
        ensembles[task] = {"members": voters, "voting": rule.voting, "weights": weights}
        for split, posts in (("dev", splits.dev), ("test", splits.test)):
            votes = vote(np.stack([logits[split][name][task] for name in voters]), rule.voting, weights)
            ensembles[task][split] = scored(posts, task, votes)

        folder = run.path / f"ensemble-{task}"
        run.remove(folder.name)
        with whole(folder) as draft:
            config = {"task": task, "voting": rule.voting, "weights": weights}
            save_ensemble(
                {name: run.member(name) for name in voters}, config, draft, stored.get(tuple(voters))
            )
        stored[tuple(voters)] = folder
    return ensembles


def save_ensemble(
    folders: dict[str, Path], settings: dict[str, Any], output: Path, twin: Path | None
) -> None:
    """`twin` is a saved ensemble of the same members, whose weights this one shares by a hard link."""
    members = {name: EdosMember.from_pretrained(folder) for name, folder in folders.items()}
    dropped = {"_name_or_path", "architectures", "auto_map", "dtype", "id2label", "label2id", "task"}
    config = EdosEnsembleConfig(
        {
            name: {k: v for k, v in m.config.to_diff_dict().items() if k not in dropped}
            for name, m in members.items()
        },
        **settings,
    )
    with torch.device("meta"):
        ensemble = EdosEnsemble(config)
    ensemble.members = torch.nn.ModuleList(members.values())
    ensemble.save_pretrained(output)
    EdosEnsembleTokenizer.of([EdosTokenizer.from_pretrained(f) for f in folders.values()]).save_pretrained(
        output
    )
    if twin:
        # Where the file system has no links, the copy stays.
        with suppress(OSError), whole(output / "model.safetensors") as link:
            link.hardlink_to(twin / "model.safetensors")
