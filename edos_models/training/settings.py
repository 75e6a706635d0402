"""Everything that decides how one member trains."""

import argparse
import json
import os
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NoReturn

import torch
from transformers import HfArgumentParser, TrainingArguments

from ..errors import EdosError
from ..model.heads import HEADS
from ..model.precision import fast_dtype
from ..model.taxonomy import TASKS
from .losses import LOSSES

# TrainingArguments that the run decides, or that our sampler and losses would ignore.
MANAGED = {
    "output_dir": "Give it as a flag",
    "resume_from_checkpoint": "The same command resumes by itself",
    "push_to_hub": "Training uploads nothing; publish with `edos push`",
    "hub_token": "Training uploads nothing; publish with `edos push`",
    "dataloader_drop_last": "Batches are always full",
    "train_sampling_strategy": "Use `sampler`",
    "label_smoothing_factor": "Choose among the losses with `loss`",
    "bf16_full_eval": "It would round the saved weights; `bf16` covers scoring too",
    "fp16_full_eval": "It would round the saved weights; `fp16` covers scoring too",
    "remove_unused_columns": "The run sets it",
    "label_names": "The run sets it",
}


def choice(*options: str) -> Any:
    return field(default=options[0], metadata={"choices": options})


@dataclass
class MemberSettings(TrainingArguments):
    """docs/training.md explains each field."""

    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    head: str = choice(*HEADS)
    task: str = choice("joint", *TASKS)
    normaliser: str = choice("light", "paper")
    window: int = 128
    dropout: float = 0.1
    attention_dropout: float | None = None

    loss: str = choice(*LOSSES)
    class_weights: bool = False
    sampler: str = choice("shuffle", "inverse_frequency")
    negatives: float = 1.0
    extra: list[str] = field(default_factory=list)
    folds: int = 1
    fold: int = 0

    rank: int = 0
    freeze_embeddings: bool = False
    freeze_layers: int = 0
    layer_decay: float = 1.0
    head_learning_rate: float | None = None
    patience: int = 0
    calibrate: bool = True

    @property
    def tasks(self) -> tuple[str, ...]:
        return TASKS if self.task == "joint" else (self.task,)

    def __post_init__(self) -> None:
        rules = {
            "window must be at least 8": self.window >= 8,
            "dropout must be from 0 to below 1": 0 <= self.dropout < 1
            and 0 <= (self.attention_dropout or 0) < 1,
            "negatives must be above 0 and at most 1": 0 < self.negatives <= 1,
            "layer_decay must be above 0 and at most 1": 0 < self.layer_decay <= 1,
            "fold must be from 0 to folds - 1": 0 <= self.fold < self.folds,
            "patience and freeze_layers cannot be negative": min(self.patience, self.freeze_layers) >= 0,
            "rank cannot be negative": self.rank >= 0,
            "learning rates cannot be negative": min(self.learning_rate, self.head_learning_rate or 0) >= 0,
            "num_train_epochs must be above 0": self.num_train_epochs > 0,
            "batch sizes must be at least 1": min(
                self.per_device_train_batch_size, self.per_device_eval_batch_size
            )
            > 0,
            "gradient_accumulation_steps must be at least 1": self.gradient_accumulation_steps > 0,
            "metric_for_best_model must be macro_f1, mcc or loss": (
                self.metric_for_best_model or "loss"
            ).removeprefix("eval_")
            in ("macro_f1", "mcc", "loss"),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        super().__post_init__()
        self._n_gpu = min(self.n_gpu, 1)  # more GPUs are accelerate's job, never DataParallel's

    @classmethod
    def of(cls, stated: dict[str, Any], output_dir: str) -> "MemberSettings":
        """What a recipe states, over defaults that suit the hardware."""
        if managed := stated.keys() & MANAGED:
            raise EdosError(f"Bad setting: {min(managed)} has no place in a member. {MANAGED[min(managed)]}.")
        launched_with = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
        accelerator = None if stated.get("use_cpu") else torch.accelerator.current_accelerator(True)
        defaults: dict[str, Any] = {
            "output_dir": output_dir,
            "remove_unused_columns": False,
            "label_names": ["targets"],
            "use_cpu": accelerator is None,
            "bf16": fast_dtype(accelerator or "cpu") == torch.bfloat16
            and not stated.get("fp16")
            and launched_with == "no",
            "dataloader_pin_memory": False,
            "per_device_train_batch_size": 32,
            "per_device_eval_batch_size": 256,
            "logging_strategy": "no",
            "disable_tqdm": False,  # it would follow the log level
            "logging_nan_inf_filter": False,
            "save_total_limit": 1,
            "restore_callback_states_from_checkpoint": True,
        }
        if stated.get("patience"):
            defaults |= {
                "eval_strategy": "epoch",
                "save_strategy": "epoch",
                "load_best_model_at_end": True,
                "metric_for_best_model": "macro_f1",
            }
        try:
            return cls(**defaults | stated)
        except ValueError as error:
            raise EdosError(f"Bad setting: {error}.") from error


class SettingsParser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise EdosError(f"Bad setting: {message}. The settings are listed in docs/training.md.")


@cache
def _parser() -> SettingsParser:
    parser = SettingsParser(MemberSettings, allow_abbrev=False)
    for action in parser._actions:  # so that only what was stated comes back
        action.default = argparse.SUPPRESS
    return parser


def parse_flags(flags: list[str]) -> dict[str, Any]:
    return vars(_parser().parse_args(flags))


def parse_mapping(mapping: dict[str, Any]) -> dict[str, Any]:
    """A recipe's settings go through the flags' parser, so both get the same types and checks."""
    flags = []
    for key, value in mapping.items():
        values = value if isinstance(value, list) else [value]
        if value not in (None, []):
            flags += [f"--{key}", *(item if isinstance(item, str) else json.dumps(item) for item in values)]
    return parse_flags(flags)
