"""Model cards, and the files that let anyone check their scores, all generated from a run."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.labelled import BUNDLED
from ..data.output import open_output
from ..data.runs import RunFolder
from ..errors import EdosError
from ..evaluation.competition import PUBLISHED, TASK_NAMES, short
from ..evaluation.submission import write_submission
from ..model.taxonomy import DEFINITIONS, LABELS
from ..model.voting import vote
from .record import HUB_ID, hub_id, model_folders, read_record

# Data that the project's recipes use besides EDOS, by its file's stem.
SOURCES = {
    **dict.fromkeys(("guest", "guest2021_train"), "Reddit posts from Guest et al. 2021, MIT"),
    **dict.fromkeys(
        ("goemotions", "goemotions_train"), "Reddit comments from GoEmotions, Demszky et al. 2020, Apache-2.0"
    ),
    **dict.fromkeys(("hatemoji", "hatemoji_build_train"), "HatemojiBuild, Kirk et al. 2022, CC BY 4.0"),
}


def write_cards(run: str | Path, directory: str | Path, org: str = "ORG") -> None:
    """Write each model's card, the run's metrics and logits, and its ensembles' test predictions."""
    if run == "builtin" or Path(run, "config.json").is_file():
        raise EdosError(f"--cards takes a whole run, and {run} is one model. Name a run's --output_dir.")
    run, directory = Path(run), Path(directory)
    record = read_record(run)
    theirs = [*directory.glob("metrics.json"), *directory.glob("test_task_?.csv"), *directory.glob("logits")]
    if theirs and not any(directory.glob("ensemble-?.md")):
        raise EdosError(f"The cards would replace {theirs[0]}, which is not theirs. Name another folder.")
    files = {f"{name}.md": card(record, name, hub_id(org, name)) for name in model_folders(run, record)}
    files["metrics.json"] = json.dumps(record, indent=2) + "\n"
    files |= {f"logits/{path.name}": path.read_text(encoding="utf-8") for path in run.glob("logits/*.csv")}
    for name, text in files.items():
        with open_output(directory / name) as file:
            file.write(text.encode())
    for task, ensemble in record["ensembles"].items():
        if ensemble["test"]:
            ids, logits = _test_logits(RunFolder(run), ensemble["members"], task)
            scores = vote(logits, ensemble["voting"], ensemble["weights"])
            write_submission(directory, task, ids, scores.argmax(axis=1))


def card(record: dict[str, Any], name: str, repo_id: str) -> str:
    """The card of the member or ensemble that has this name in the record."""
    if name in record["members"]:
        ensemble, members = None, {name: record["members"][name]}
        tasks = members[name]["tasks"]
        dev, test = members[name]["dev"], members[name]["test"]
    else:
        task = name.removeprefix("ensemble-")
        ensemble, tasks = record["ensembles"][task], [task]
        members = {member: record["members"][member] for member in ensemble["members"]}
        dev, test = ({task: ensemble[split]} if ensemble[split] else {} for split in ("dev", "test"))
    split, scores = ("test", test) if test else ("dev", dev)
    used = {source for member in members.values() for source in member["settings"].get("extra", [])}
    backbones = sorted({member["settings"]["backbone"] for member in members.values()})
    metadata = ModelCardData(
        model_name=repo_id.split("/")[-1],
        language="en",
        license="apache-2.0",
        library_name="transformers",
        pipeline_tag="text-classification",
        tags=["sexism-detection", "content-moderation", "custom_code"],
        base_model=list(filter(HUB_ID.fullmatch, backbones)) or None,
        eval_results=list(_results(record["data"], split, scores)) or None,
    )
    environment = Environment(
        loader=PackageLoader(__package__, ""), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"text": _as_text, "origin": _origin, "short": short}
    return environment.get_template("card.md.jinja").render(
        metadata=metadata.to_yaml(),
        repo_id=repo_id,
        run=record,
        ensemble=ensemble,
        members=members,
        shared=_shared([member["settings"] for member in members.values()]),
        extra={name: posts for name, posts in record["data"]["extra"].items() if name in used},
        tasks=tasks,
        split=split,
        PUBLISHED=PUBLISHED,
        scores=scores,
        LABELS=LABELS,
        TASK_NAMES=TASK_NAMES,
        DEFINITIONS=DEFINITIONS,
    )


def _results(data: dict[str, Any], split: str, scores: dict[str, Any]) -> Iterator[EvalResult]:
    for task, score in scores.items():
        for key, kind, title in (("macro_f1", "f1", "Macro-F1"), ("mcc", "matthews_correlation", "MCC")):
            yield EvalResult(
                task_type="text-classification",
                task_name=f"Task {task.upper()}: {TASK_NAMES[task]}",
                dataset_type=data["name"].lower().replace(" ", "-"),
                dataset_name=data["name"],
                dataset_config=f"task-{task}",
                dataset_split=split,
                metric_type=kind,
                metric_name=title,
                metric_value=round(score[key], 4),
            )


def _shared(settings: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in settings[0].items() if all(s.get(key) == value for s in settings)}


def _origin(name: str) -> str:
    if (BUNDLED / f"{name}.csv").is_file():
        return "model-written and model-labelled"
    return SOURCES.get(name, "a local file")


def _as_text(value: Any) -> str:
    """One line in which Markdown and HTML mean nothing. An underscore inside a word is already plain."""
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return re.sub(r"[\\`*<>\[\]|&]|\b_|_\b", r"\\\g<0>", " ".join(str(value).split()))


def _test_logits(run: RunFolder, members: list[str], task: str) -> tuple[list[str], np.ndarray]:
    """The ids that the competition scores on this task, and their logits [members, posts, classes]."""
    posts, *others = (run.scored_posts(member, "test") for member in members)
    if any(own != posts for own in others):
        raise EdosError(
            f"The files in {run.path / 'logits'} do not list the same posts in order. Restore them."
        )
    rows = [row for row, (_, sexist) in enumerate(posts) if task == "a" or sexist]
    logits = [run.load_logits(member, "test")[task][rows] for member in members]
    return [posts[row][0] for row in rows], np.array(logits)
