"""One member, from its settings to its saved folder and logits."""

import json
import time
from collections.abc import Sequence

import numpy as np
import torch
from transformers import set_seed

from ..data.labelled import Post, labelled_rows, scored_rows
from ..data.output import whole_folder
from ..data.runs import RunFolder
from ..data.splits import Splits, fold
from ..errors import EdosError
from ..evaluation import calibration
from ..model.member import EdosMember
from ..model.taxonomy import LABELS, TASKS, columns
from ..model.voting import softmax
from . import hardware
from .building import build, classifier_rows
from .distillation import Lessons
from .examples import encode, gold_targets
from .settings import MemberSettings
from .trainer import EdosTrainer

# Members that differ in seed still cut the same folds.
FOLD_SEED = 42


def labelled(posts: Sequence[Post], tasks: Sequence[str]) -> list[Post]:
    return [posts[row] for row in labelled_rows(posts, *tasks)]


def check_labels(settings: MemberSettings, splits: Splits) -> None:
    for name, posts in (("training", splits.train), ("dev", splits.dev)):
        if not labelled(posts, settings.tasks):
            raise EdosError(
                f"No {name} post has a label for task {settings.task}. Choose another with --task."
            )
    if "a" in settings.tasks and len({post.a for post in splits.train}) == 1:
        raise EdosError(
            f"Every training post is {LABELS['a'][splits.train[0].a or 0]}, and task A needs both classes. "
            "Check the labels, add posts of the other class, or choose another --task."
        )


def train_member(
    run: RunFolder,
    name: str,
    settings: MemberSettings,
    splits: Splits,
    extra: list[Post],
    lessons: Lessons | None,
) -> None:
    started = time.monotonic()
    train, watched = labelled(splits.train, settings.tasks), labelled(splits.dev, settings.tasks)
    if settings.folds > 1:
        train, watched = fold(train, settings.tasks[0], settings.folds, settings.fold, FOLD_SEED)
    train = train + labelled(extra, settings.tasks)

    set_seed(settings.seed)
    taught = [task for task in settings.tasks if lessons or labelled(train, [task])]
    member, tokenizer = build(settings, taught)
    tasks = member.config.tasks
    texts, targets = [post.text for post in train], gold_targets(train, tasks)
    counts = targets.sum(axis=0)
    if untaught := [at for task, at in columns(tasks).items() if task not in taught]:
        # A task that has no labels here is held to its parent's answers, or it would drift with the backbone.
        before = EdosTrainer(member, settings).logits(tokenizer, texts)
        for at in untaught:
            targets[:, at] = softmax(before[:, at])
    if lessons:
        soft = np.hstack([lessons.targets[:, columns(TASKS)[task]] for task in tasks])
        texts, targets = texts + lessons.texts, np.vstack([targets, soft])
    trainer = EdosTrainer(
        member,
        settings,
        encode(tokenizer, texts, targets),
        encode(tokenizer, [post.text for post in watched], watched_targets(watched, tasks, settings)),
    )
    trainer.fit()

    dev = trainer.logits(tokenizer, [post.text for post in splits.dev])
    if settings.calibrate:
        dev = calibrate(member, dev, gold_targets(splits.dev, tasks), counts)
    test = trainer.logits(tokenizer, [post.text for post in splits.test])
    if settings.process_index == 0:
        run.save_logits(name, "dev", splits.dev, dev, tasks)
        run.save_logits(name, "test", splits.test, test, tasks)
        with whole_folder(run.member(name)) as draft:  # last: its presence marks the member as finished
            member.save_pretrained(draft)
            tokenizer.save_pretrained(draft)
            timing = {
                "seconds": round(time.monotonic() - started, 1),
                "hardware": hardware.describe(settings),
                "seed": settings.seed,
            }
            (draft / "timing.json").write_text(json.dumps(timing))
        run.remove("checkpoints")
    trainer.accelerator.wait_for_everyone()


def watched_targets(posts: Sequence[Post], tasks: Sequence[str], settings: MemberSettings) -> np.ndarray:
    """What early stopping goes by. On categories alone, task A would reward flagging every post."""
    targets = gold_targets(posts, tasks)
    if "a" in tasks and not scored_rows(posts, "a"):
        targets[:, columns(tasks)["a"]] = 0
        if settings.do_eval and not targets.any():
            raise EdosError(
                "The dev posts have categories alone, so task A cannot be scored between epochs. "
                "Add dev posts that are not sexist, and --overwrite."
            )
    return targets


@torch.no_grad()
def calibrate(member: EdosMember, logits: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Fold the correction into the classifier, so that every engine and export has it. Returns new logits."""
    weight, bias, rows = (
        member.classifier.weight,
        member.classifier.bias,
        classifier_rows(member.config.tasks),
    )
    corrected = []
    for task, at in columns(member.config.tasks).items():
        known = targets[:, at].any(axis=1)
        scale, shift = calibration.fit(logits[known, at], targets[known, at].argmax(axis=1), counts[at])
        own = rows[task]
        weight[own] *= scale
        bias[own] = scale * bias[own] + bias.new_tensor(shift[own.start - own.stop :])
        corrected.append(scale * logits[:, at] + shift)
    return np.hstack(corrected)
