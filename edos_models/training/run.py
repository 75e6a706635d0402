"""A run: check everything, train the members that are not finished, vote, and record the scores."""

import argparse
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import datasets
import transformers
from accelerate import PartialState
from accelerate.utils import gather_object
from filelock import FileLock, Timeout

from ..data.labelled import Columns
from ..data.runs import RunFolder
from ..errors import EdosError
from ..model.limits import FORMAT_VERSION
from . import hardware
from .assembling import assemble, score_member
from .building import backbone_digest, load_backbone
from .distillation import check_teacher, digest, lessons_from, teacher_labels
from .fitting import check_labels, train_member
from .flags import parser
from .inputs import Inputs
from .recipe import Recipe, load_recipe
from .settings import MemberSettings, parse_flags

# These leave the weights as they are, so they may change when a run resumes.
HARMLESS = ("logging_", "log_", "dataloader_", "save_steps", "save_total_limit", "disable_tqdm", "report_to")
ALWAYS_RECORDED = ("backbone", "head", "task", "normaliser", "window", "loss", "learning_rate", "seed")


def train(flags: list[str]) -> Path:
    """What `edos train` does with these flags. Returns the run's folder."""
    options, rest = parser().parse_known_args(flags)
    recipe = chosen_recipe(options, parse_flags(rest))
    run = RunFolder(
        Path(options.output_dir or f"runs/{recipe.name}{f'-{options.task}' if options.task else ''}")
    )
    hardware.tune()
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # every backbone would report its unused pretraining head

    inputs = Inputs.load(
        recipe, options.data, Columns(options.column, options.label_column, options.positive_label)
    )
    state = check(run, recipe, inputs)

    with ExitStack() as held:
        if state.is_main_process:
            held.enter_context(lock(run))
            run.claim(plan(recipe, inputs, state.num_processes), options.overwrite, options.revote)
        state.wait_for_everyone()
        if not all(gather_object([(run.path / "recipe.json").exists()])):
            raise EdosError(f"Not every machine sees {run.path}. Name an --output_dir on a shared disk.")
        finished = run.finished
        if not finished:
            train_members(run, recipe, inputs)
        state.wait_for_everyone()
        if state.is_main_process:
            if finished:
                say(f"{run.path} is finished already. Add --overwrite to train it again.")
            else:
                run.write("metrics.json", record(run, recipe, inputs))
            print(summary(run))
    return run.path


def chosen_recipe(options: argparse.Namespace, overrides: dict[str, Any]) -> Recipe:
    if options.backbone:
        overrides["backbone"] = options.backbone
    recipe = load_recipe(options.recipe, options.task, overrides)
    recipe.teacher = options.teacher or recipe.teacher
    if options.transfer:
        if not recipe.teacher:
            raise EdosError("--transfer names text for a teacher to label. Name the teacher with --teacher.")
        recipe.transfer.files = options.transfer
    return recipe


def check(run: RunFolder, recipe: Recipe, inputs: Inputs) -> PartialState:
    """Find now what would stop a later member. Returns the processes' shared state."""
    backbones = set()
    for name, stated in recipe.members.items():
        settings = MemberSettings.of(stated, str(run.checkpoints(name)))
        check_labels(settings, inputs.splits)
        backbones.add(settings.backbone)
    for source in filter(None, [recipe.teacher, *backbones]):
        if Path(source).exists() and Path(source).resolve().is_relative_to(run.path.resolve()):
            raise EdosError(f"The run would write over {source}, which it needs. Name a new --output_dir.")
    if recipe.teacher:
        check_teacher(RunFolder(Path(recipe.teacher)))
    for backbone in sorted(backbones):
        load_backbone(backbone)
    return settings.distributed_state


def lock(run: RunFolder) -> Any:
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(run.path / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise EdosError(
            f"Another process is training in {run.path}. Wait, or name a new --output_dir."
        ) from error


def plan(recipe: Recipe, inputs: Inputs, processes: int) -> dict[str, Any]:
    """All that decides a run's result."""
    return {
        "format_version": FORMAT_VERSION,
        "members": {
            name: {key: value for key, value in stated.items() if not key.startswith(HARMLESS)}
            | {
                "backbone's weights": backbone_digest(stated.get("backbone", MemberSettings.backbone)),
                "extra posts": digest([repr(post) for post in inputs.extra_for(stated.get("extra", []))]),
            }
            for name, stated in recipe.members.items()
        },
        "vote": asdict(recipe.vote),
        "data": inputs.fingerprint(),
        "teacher": recipe.teacher
        and digest([Path(recipe.teacher, "metrics.json").read_text(encoding="utf-8")]),
        "processes": processes,
    }


def train_members(run: RunFolder, recipe: Recipe, inputs: Inputs) -> None:
    for number, (name, stated) in enumerate(recipe.members.items(), 1):
        settings = MemberSettings.of(stated, str(run.checkpoints(name)))
        done = run.member(name).exists()
        if settings.process_index == 0:
            say(f"Member {number} of {len(recipe.members)}: {name}{' is finished' if done else ''}")
        if not done:
            lessons = None
            if recipe.teacher:
                labels = teacher_labels(RunFolder(Path(recipe.teacher)), inputs.transfer, settings)
                lessons = lessons_from(inputs.transfer, labels)
            train_member(run, name, settings, inputs.splits, inputs.extra_for(settings.extra), lessons)


def record(run: RunFolder, recipe: Recipe, inputs: Inputs) -> dict[str, Any]:
    members = {}
    for name, stated in recipe.members.items():
        settings = MemberSettings.of(stated, str(run.checkpoints(name)))
        recorded = {key: getattr(settings, key) for key in ALWAYS_RECORDED} | stated
        if settings.extra:
            recorded["extra"] = [Path(source).stem for source in settings.extra]
        timing = run.read(f"members/{name}/timing.json")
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


def say(message: str) -> None:
    print(message, file=sys.stderr)
