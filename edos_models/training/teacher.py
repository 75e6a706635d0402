"""A finished run labels texts. The labels stay in its folder, so that no member scores a text twice."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..data.output import whole_file
from ..data.runs import RunFolder
from ..errors import EdosError
from ..model.member import EdosMember
from ..model.taxonomy import LABELS, TASKS, columns
from ..model.tokenization import EdosTokenizer
from ..model.voting import softmax
from .settings import MemberSettings
from .trainer import EdosTrainer

# Texts in one saved file: a few minutes of a large member's time on a CPU.
BLOCK = 4096


def digest(texts: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def check_teacher(teacher: RunFolder) -> None:
    if not teacher.finished:
        raise EdosError(
            f"The teacher {teacher.path} is not a finished run. Train it, or name one with --teacher."
        )
    if missing := [task for task in TASKS if task not in teacher.metrics()["ensembles"]]:
        raise EdosError(f"The teacher {teacher.path} has no task {missing[0]}. Name a run with all three.")


def teacher_labels(
    teacher: RunFolder, texts: list[str], settings: MemberSettings, take_turns: bool
) -> np.ndarray:
    """The voters' mean probabilities [texts, classes of all tasks] or, if they take turns, one voter's."""
    keys = np.array([int(digest([text]), 16) for text in texts], dtype=np.uint64)
    shares: dict[str, dict[str, np.ndarray]] = defaultdict(dict)  # by voter and task, [texts]
    for task, ensemble in teacher.metrics()["ensembles"].items():
        voters = ensemble["members"]
        weights = ensemble["weights"] or [1 / len(voters)] * len(voters)
        turns = np.searchsorted(np.cumsum(weights)[:-1], keys / 2**64)  # a weight is then a share of texts
        for index, name in enumerate(voters):
            shares[name][task] = turns == index if take_turns else np.full(len(texts), weights[index])

    labels = {task: np.zeros((len(texts), len(LABELS[task])), dtype=np.float32) for task in TASKS}
    for name, by_task in shares.items():
        if len(rows := np.flatnonzero(sum(by_task.values()))):
            logits = member_labels(teacher, name, {int(keys[row]): texts[row] for row in rows}, settings)
            at = columns(teacher.read(f"members/{name}/config.json")["tasks"])
            for task, share in by_task.items():
                labels[task][rows] += share[rows, None] * softmax(logits[:, at[task]])
    return np.hstack(list(labels.values()))


def member_labels(run: RunFolder, name: str, texts: dict[int, str], settings: MemberSettings) -> np.ndarray:
    """Logits [texts, classes of the member's tasks], for texts by their keys."""
    folder = run.path / "transfer" / name
    known: dict[int, np.ndarray] = {}
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as saved:
            known.update(zip(saved["keys"].tolist(), saved["logits"], strict=True))
    if missing := [key for key in texts if key not in known]:
        trainer = EdosTrainer(EdosMember.from_pretrained(run.member(name)), settings)
        tokenizer = EdosTokenizer.from_pretrained(run.member(name))
        for start in range(0, len(missing), BLOCK):
            keys = missing[start : start + BLOCK]
            logits = trainer.logits(tokenizer, [texts[key] for key in keys]).astype(np.float16)
            known.update(zip(keys, logits, strict=True))
            if settings.process_index == 0:
                with whole_file(folder / f"{keys[0]:016x}.npz") as draft, draft.open("wb") as file:
                    np.savez(file, keys=np.array(keys, dtype=np.uint64), logits=logits)
        trainer.accelerator.wait_for_everyone()
    return np.array([known[key] for key in texts])
