"""After the last member: the vote, and the record that marks the run as finished."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..data.runs import RunFolder
from ..model.limits import FORMAT_VERSION
from .assembling import assemble, score_member
from .inputs import Inputs
from .recipe import Recipe
from .settings import MemberSettings

ALWAYS_RECORDED = ("backbone", "head", "task", "normaliser", "window", "loss", "learning_rate", "seed")


def record(run: RunFolder, recipe: Recipe, inputs: Inputs) -> dict[str, Any]:
    members = {}
    for name, stated in recipe.members.items():
        settings = MemberSettings.of(stated, str(run.checkpoints(name)))
        recorded = {key: getattr(settings, key) for key in ALWAYS_RECORDED} | stated
        if settings.extra:
            recorded["extra"] = [Path(source).stem for source in settings.extra]
        timing = run.read(f"members/{name}/timing.json")
        recorded["seed"] = timing.pop("seed", recorded["seed"])
        tasks = run.read(f"members/{name}/config.json")["tasks"]
        members[name] = {
            "settings": recorded,
            "tasks": tasks,
            **timing,
            **score_member(run, name, inputs.splits),
        }
    ensembles = assemble(run, list(members), recipe.vote, inputs.splits)
    run.remove("checkpoints")
    teacher = recipe.teacher and RunFolder(Path(recipe.teacher)).metrics()["recipe"]["name"]
    return {
        "format_version": FORMAT_VERSION,
        "recipe": {"name": recipe.name, "description": recipe.description, "vote": asdict(recipe.vote)},
        "hardware": " and ".join(sorted({member["hardware"] for member in members.values()})),
        "seconds": round(sum(member["seconds"] for member in members.values()), 1),
        "data": inputs.describe() | {"teacher": teacher},
        "members": members,
        "ensembles": ensembles,
    }


def summary(run: RunFolder) -> str:
    lines = []
    for task, ensemble in run.metrics()["ensembles"].items():
        scores = [
            f"{split} macro-F1 {ensemble[split]['macro_f1']:.4f}"
            for split in ("dev", "test")
            if ensemble[split]
        ]
        lines.append(f"{run.ensemble(task)}: {', '.join(scores) or 'no labels to score it on'}")
    return "\n".join(lines)
