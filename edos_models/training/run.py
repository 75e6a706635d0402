"""A run: check everything, train the members that are not finished, vote, and record the scores."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import datasets
import transformers
from accelerate.utils import gather_object
from filelock import FileLock, Timeout

from ..data.labelled import Columns
from ..data.runs import RunFolder
from ..errors import EdosError
from . import hardware
from .assembling import elect
from .distillation import lessons_from, unsure_of
from .fitting import train_member
from .flags import parser
from .inputs import Inputs
from .planning import check, plan
from .recipe import Recipe, load_recipe
from .recording import record, summary
from .settings import MemberSettings, parse_flags
from .teacher import teacher_labels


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
            planned = plan(recipe, inputs, state.num_processes)
            run.admit(planned, options.overwrite, options.revote)
            trained = all(run.member(name).exists() for name in recipe.members)
            if options.revote and trained and not options.overwrite:
                # Floors that no member reaches are refused here, while the earlier vote still stands.
                elect(run, list(recipe.members), recipe.vote, inputs.splits)
            run.claim(planned, options.overwrite, options.revote)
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


def lock(run: RunFolder) -> Any:
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(run.path / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise EdosError(
            f"Another process is training in {run.path}. Wait, or name a new --output_dir."
        ) from error


def train_members(run: RunFolder, recipe: Recipe, inputs: Inputs) -> None:
    texts: list[str] = []  # drawn once, and only if a member is left to train
    for number, name in enumerate(recipe.members, 1):
        settings = MemberSettings.of(recipe.seeded(name), str(run.checkpoints(name)))
        done = run.member(name).exists()
        if settings.process_index == 0:
            say(f"Member {number} of {len(recipe.members)}: {name}{' is finished' if done else ''}")
        if not done:
            lessons = None
            if recipe.teacher:
                teacher = RunFolder(Path(recipe.teacher))
                texts = texts or unsure_of(inputs.transfer, recipe.transfer.unsure)
                labels = teacher_labels(teacher, texts, settings, recipe.transfer.take_turns)
                lessons = lessons_from(texts, labels)
            train_member(run, name, settings, inputs.splits, inputs.extra_for(settings.extra), lessons)


def say(message: str) -> None:
    print(message, file=sys.stderr)
