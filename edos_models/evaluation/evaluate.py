"""`edos evaluate`: score a model on a file, and write the report and the submission."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..data import competition, official
from ..data.headers import ID_NAMES
from ..data.labelled import UNNAMED, Columns, Post, locate
from ..data.labels import is_missing
from ..data.output import refuse_overwriting
from ..data.splits import load_scored
from ..data.tables import open_table
from ..errors import EdosError
from ..inference.classifier import ByMember, Classifier
from ..inference.prediction import decide
from ..model.taxonomy import TASKS
from .answers import answers_by_task, competition_labels, end_to_end, labelled
from .competition import PUBLISHED
from .hatecheck import HateCheck
from .metrics import macro_f1
from .submission import check_ids, submission_path, write_submission
from .thresholds import threshold_for

CHUNK = 1000  # posts for each step of the progress bar


def evaluate(
    model: str | Path | None = None,
    data: str | None = None,
    split: str | None = None,
    columns: Columns = UNNAMED,
    report: str | Path | None = None,
    submission: str | Path | None = None,
    precision: float = 0.9,
    device: str | None = None,
) -> dict[str, Any]:
    """The scores, ready for JSON. Whatever can be refused is refused before a post is scored."""
    if not 0 < precision <= 1:
        raise EdosError(
            f"--precision {precision} is not a share. Choose one above 0 and up to 1, such as 0.9."
        )
    posts, split = load_scored(data, split, columns)
    is_official = official.matches(**{split: posts})
    source = locate(data) if data else official.locate()
    hatecheck = _inspect(source, columns, needs_ids=bool(submission) and data != "sample")
    unlabelled = sum(bool(post.text.strip()) and post.a is None for post in posts)
    if hatecheck:
        posts = hatecheck.in_scope(posts)
    if submission:
        check_ids(["" if is_missing(post.id) else post.id for post in posts])
        for task in TASKS:
            refuse_overwriting(source, submission_path(submission, task, split))
    classifier = Classifier.from_pretrained(model, device=device)
    if (report or not submission) and not any(labelled(posts, task) for task in classifier.tasks):
        if classifier.tasks == ("a",) and labelled(posts, "b"):
            raise EdosError(
                f"{source} has categories alone, and no test of task A. Add posts that are not sexist."
            )
        raise EdosError(
            f"{source} has no labels for the model's task {' or '.join(map(str.upper, classifier.tasks))}. "
            "Give --label-column and --positive-label, name another --split, or ask for a --submission alone."
        )
    for directory in filter(None, (report, submission)):
        Path(directory).mkdir(parents=True, exist_ok=True)

    members = _member_probabilities(classifier, posts)
    probabilities = classifier.combine(members)
    labels = competition_labels(probabilities, members)
    answers = answers_by_task(posts, probabilities, labels)
    result: dict[str, Any] = {
        "model": Path(model).resolve().name if model else "builtin",
        "data": f"EDOS {split}" if is_official else _name(source, split),
        "official": is_official,
        "posts": len(posts),
        "blank": sum(not post.text.strip() for post in posts),
        "unlabelled": unlabelled,
        "tasks": {task: own.score() for task, own in answers.items()},
        "files": _submit(submission, split, posts, labels) if submission else [],
    }
    if "a" in answers:
        sexist, scores = answers["a"].gold == 1, answers["a"].probabilities[:, 1]
        for task in answers.keys() - {"a"}:
            # With only some of the sexist posts labelled, false flags would weigh too much.
            if len(answers[task].posts) == sexist.sum():
                result["tasks"][task]["end_to_end"] = end_to_end(posts, probabilities, task)
        # Among sexist posts alone, any threshold would look perfect.
        found = None if sexist.all() else threshold_for(precision, sexist, scores)
        result["threshold"] = {"wanted_precision": precision, "found": found}
        if hatecheck:
            result["hatecheck"] = hatecheck.score(posts, labels["a"].tolist())
    if is_official and split == "test":
        result["published"] = PUBLISHED
    if report:
        from .report import write_report  # it imports matplotlib

        result["members"] = _member_scores(members, posts) if len(members) > 1 else {}
        result["files"].append(str(write_report(Path(report), result, answers)))
    return result


def _name(source: Path, split: str) -> str:
    """The competition's train file stands for the files beside it, which may be what was scored."""
    if source.name == competition.TRAIN and len(competition.files(source)) > 1:
        return f"{source.resolve().parent.name} ({split})"
    return source.resolve().name


def _inspect(source: Path, columns: Columns, needs_ids: bool) -> HateCheck | None:
    """Check for the ids that a submission needs, and recognise HateCheck's file."""
    if competition.files(source):
        return None
    with open_table(source, columns.text, quiet=True) as table:
        if needs_ids and not table.find(*ID_NAMES):
            raise EdosError(f"{source} has no ids, which a submission needs. Add a column rewire_id.")
        return HateCheck.of(table)


def _member_probabilities(classifier: Classifier, posts: Sequence[Post]) -> ByMember:
    chunks = []
    with tqdm(total=len(posts), unit=" posts", disable=None, leave=False) as progress:
        for start in range(0, len(posts), CHUNK):
            texts = [post.text for post in posts[start : start + CHUNK]]
            chunks.append(classifier.member_probabilities(texts))
            progress.update(len(texts))
    return {
        name: {task: np.concatenate([chunk[name][task] for chunk in chunks]) for task in tasks}
        for name, tasks in chunks[0].items()
    }


def _member_scores(members: ByMember, posts: Sequence[Post]) -> dict[str, dict[str, float]]:
    """Each member's macro-F1 by task."""
    return {
        name: {
            task: macro_f1(own.gold, own.predicted)
            for task, own in answers_by_task(posts, scores, decide(scores)).items()
        }
        for name, scores in members.items()
    }


def _submit(
    directory: str | Path, split: str, posts: Sequence[Post], by_task: dict[str, np.ndarray]
) -> list[str]:
    """The gold files of B and C lack the posts that are not sexist, so these files do too."""
    paths = []
    for task, labels in by_task.items():
        rows = [row for row, post in enumerate(posts) if task in post.tasks and (task == "a" or post.a != 0)]
        if task == "a":
            labels = labels * [bool(post.text.strip()) for post in posts]  # a blank post is never flagged
        if rows:
            paths.append(
                write_submission(directory, task, [posts[row].id for row in rows], labels[rows], split)
            )
    if not paths:
        raise EdosError("The data has no entries for the model's task. Name that task's entries with --data.")
    return list(map(str, paths))
