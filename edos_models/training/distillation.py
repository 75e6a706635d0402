"""A finished run labels transfer text, and a student learns from its probabilities."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from ..data.labelled import Post
from ..data.output import whole_file
from ..data.runs import RunFolder
from ..errors import EdosError
from ..model.member import EdosMember
from ..model.taxonomy import TASKS, columns
from ..model.tokenization import EdosTokenizer
from ..model.voting import vote
from .perturbing import bury, disguise, retarget, splice
from .settings import MemberSettings
from .trainer import EdosTrainer

# Label-keeping copies, as shares of the labelled text.
DISGUISED, BURIED = 0.3, 0.1

# A teacher's time goes further on the start of many posts than on the whole of a few.
LONGEST = 400


@dataclass(frozen=True)
class Lessons:
    texts: list[str]
    targets: np.ndarray  # [texts, classes of all tasks]


def digest(texts: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def transfer_texts(posts: Sequence[Post], spliced: int) -> list[str]:
    """The same arguments give the same texts, so a teacher's labels can be kept and found again."""
    random = Random(0)
    texts = [post.text.strip()[:LONGEST] for post in posts]
    # Labelled posts lie nearer the line than everyday ones, and the sexist ones are fewest.
    odds = {1: 12, 0: 3, None: 1}
    sources = [text for text, post in zip(texts, posts, strict=True) for _ in range(odds[post.a])]
    texts += [retarget(text, random) for text in texts if len(text) < 150]
    texts += [splice(random.choice(sources), random.choice(sources), random) for _ in range(spliced)]
    return list(dict.fromkeys(texts))


def check_teacher(teacher: RunFolder) -> None:
    if not teacher.finished:
        raise EdosError(
            f"The teacher {teacher.path} is not a finished run. Train it, or name one with --teacher."
        )
    if missing := [task for task in TASKS if task not in teacher.metrics()["ensembles"]]:
        raise EdosError(f"The teacher {teacher.path} has no task {missing[0]}. Name a run with all three.")


def teacher_labels(teacher: RunFolder, texts: list[str], settings: MemberSettings) -> np.ndarray:
    """The voters' mean probabilities [texts, classes of all tasks]."""
    ensembles = teacher.metrics()["ensembles"]
    names = sorted({name for ensemble in ensembles.values() for name in ensemble["members"]})
    logits = {name: member_labels(teacher, name, texts, settings) for name in names}
    means = [
        vote(np.stack([logits[name][task] for name in ensemble["members"]]), "weighted", ensemble["weights"])
        for task, ensemble in sorted(ensembles.items())
    ]
    return np.hstack(means).astype(np.float32)


def member_labels(
    run: RunFolder, name: str, texts: list[str], settings: MemberSettings
) -> dict[str, np.ndarray]:
    """Logits by task. They are kept in the teacher's folder for the next student."""
    path = run.path / "transfer" / digest(texts) / f"{name}.npy"
    if not path.exists():
        trainer = EdosTrainer(EdosMember.from_pretrained(run.member(name)), settings)
        logits = trainer.logits(EdosTokenizer.from_pretrained(run.member(name)), texts)
        if settings.process_index == 0:
            with whole_file(path) as draft, draft.open("wb") as file:
                np.save(file, logits.astype(np.float16))
        trainer.accelerator.wait_for_everyone()
    logits = np.load(path)
    return {
        task: logits[:, at] for task, at in columns(run.read(f"members/{name}/config.json")["tasks"]).items()
    }


def lessons_from(texts: list[str], labels: np.ndarray) -> Lessons:
    """Add copies that would fool the teacher too. They take the label that it gave the plain post."""
    random = Random(0)
    sexist = labels[:, 1]
    # A category matters as far as the post is sexist.
    targets = np.hstack([labels[:, :2], labels[:, 2:] * sexist[:, None]])
    filler = [text for text, p in zip(texts, sexist, strict=True) if p < 0.03 and len(text) < 200]
    rows, odds = range(len(texts)), (0.4 + sexist).tolist()
    disguised = random.choices(rows, odds, k=int(DISGUISED * len(texts)))
    buried = random.choices(rows, odds, k=int(BURIED * len(texts))) if filler else []
    copies = [disguise(texts[row], random) for row in disguised] + [
        bury(texts[row], filler, random) for row in buried
    ]
    return Lessons(texts + copies, np.vstack([targets, targets[disguised + buried]]))
