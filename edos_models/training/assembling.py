"""From finished members to their scores and the ensembles. It needs their logits, and no retraining."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.labelled import Post, scored_rows
from ..data.output import whole_folder
from ..data.runs import RunFolder
from ..data.splits import Splits
from ..evaluation.metrics import score
from ..evaluation.selection import Vote
from ..model.configuration import EdosEnsembleConfig
from ..model.ensemble import EdosEnsemble
from ..model.member import EdosMember
from ..model.taxonomy import TASKS
from ..model.tokenization import EdosEnsembleTokenizer, EdosTokenizer
from ..model.voting import softmax, vote
from .building import describe

Scores = dict[str, Any]


def gold(posts: Sequence[Post], task: str) -> tuple[list[int], np.ndarray]:
    """The rows that test a task, and their labels."""
    rows = scored_rows(posts, task)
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


def elect(
    run: RunFolder, names: list[str], rule: Vote, splits: Splits
) -> dict[str, tuple[list[str], list[float] | None]]:
    """The voters and their weights, for each task that some member answers."""
    logits = {name: run.load_logits(name, "dev") for name in names}
    elected = {}
    for task in TASKS:
        rows, labels = gold(splits.dev, task)
        if candidates := {name: own[task][rows] for name, own in logits.items() if task in own}:
            elected[task] = rule.choose(task, candidates, labels)
    return elected


def assemble(run: RunFolder, names: list[str], rule: Vote, splits: Splits) -> dict[str, Scores]:
    """Save an ensemble for each task that some member answers, and return what it holds and scores."""
    logits = {split: {name: run.load_logits(name, split) for name in names} for split in ("dev", "test")}
    ensembles: dict[str, Scores] = {}
    stored: dict[tuple[str, ...], Path] = {}
    for task, (voters, weights) in elect(run, names, rule, splits).items():
        ensembles[task] = {"members": voters, "voting": rule.voting, "weights": weights}
        for split, posts in (("dev", splits.dev), ("test", splits.test)):
            votes = vote(np.stack([logits[split][name][task] for name in voters]), rule.voting, weights)
            ensembles[task][split] = scored(posts, task, votes)

        folder = run.ensemble(task)
        run.remove(folder.name)
        with whole_folder(folder) as draft:
            if twin := stored.get(tuple(voters)):
                shutil.copytree(twin, draft, copy_function=share)
            else:
                join({name: run.member(name) for name in voters}, task, draft)
            config = EdosEnsembleConfig.from_pretrained(draft, voting=rule.voting, weights=weights)
            config.answer(task)
            config.save_pretrained(draft)
        stored[tuple(voters)] = folder
    return ensembles


def join(folders: dict[str, Path], task: str, output: Path) -> None:
    members = {name: EdosMember.from_pretrained(folder) for name, folder in folders.items()}
    configs = {name: describe(member.config) for name, member in members.items()}
    with torch.device("meta"):
        ensemble = EdosEnsemble(EdosEnsembleConfig(configs, task=task))
    ensemble.members = torch.nn.ModuleList(members.values())
    ensemble.save_pretrained(output)
    tokenizers = [EdosTokenizer.from_pretrained(folder) for folder in folders.values()]
    EdosEnsembleTokenizer.of(tokenizers).save_pretrained(output)


def share(source: str, target: str) -> None:
    """Ensembles of the same members store their weights once, where the file system has hard links."""
    if source.endswith(".safetensors"):
        with suppress(OSError):
            Path(target).hardlink_to(source)
    if not Path(target).exists():
        shutil.copy(source, target)
