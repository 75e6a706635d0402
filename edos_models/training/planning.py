"""Before any member trains: what would stop the run, and what decides its result."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import PartialState

from ..data.runs import RunFolder
from ..errors import EdosError
from ..model.limits import FORMAT_VERSION
from .building import backbone_digest, load_backbone
from .fitting import check_labels
from .inputs import Inputs
from .recipe import Recipe
from .settings import MemberSettings
from .teacher import check_teacher, digest

# These leave the weights as they are, so they may change when a run resumes.
HARMLESS = ("logging_", "log_", "dataloader_", "save_steps", "save_total_limit", "disable_tqdm", "report_to")


def check(run: RunFolder, recipe: Recipe, inputs: Inputs) -> PartialState:
    """Find now what would stop a later member. Returns the processes' shared state."""
    backbones, recomputed = set(), set()
    for name, stated in recipe.members.items():
        settings = MemberSettings.of(stated, str(run.checkpoints(name)))
        check_labels(settings, inputs.splits)
        backbones.add(settings.backbone)
        if settings.gradient_checkpointing:
            recomputed.add(settings.backbone)
    for source in filter(None, [recipe.teacher, *backbones]):
        if Path(source).exists() and Path(source).resolve().is_relative_to(run.path.resolve()):
            raise EdosError(f"The run would write over {source}, which it needs. Name a new --output_dir.")
    if recipe.teacher:
        check_teacher(RunFolder(Path(recipe.teacher)))
    for backbone in sorted(backbones):
        model, _ = load_backbone(backbone)
        if backbone in recomputed and not getattr(model, "backbone", model).supports_gradient_checkpointing:
            raise EdosError(f"{backbone} has no gradient checkpointing. Save memory with --rank 16 instead.")
    return settings.distributed_state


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
        "take_turns": recipe.transfer.take_turns or None,
        "unsure": [recipe.transfer.unsure, backbone_digest("builtin")] if recipe.transfer.unsure else None,
    }
