"""The Trainer: its loss, its sampler, its learning rates, and carrying on after a kill."""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from transformers import EarlyStoppingCallback, EvalPrediction, Trainer, TrainerState
from transformers.trainer_utils import get_last_checkpoint

from ..errors import EdosError
from ..evaluation.hub_metric import EdosMetric
from ..model.member import EdosMember
from ..model.taxonomy import columns
from ..model.tokenization import EdosTokenizer
from . import low_rank
from .examples import collate, encode
from .losses import LOSSES, balanced_weights
from .sampling import EpochSampler
from .settings import MemberSettings

DIVERGED = "Training diverged, and this member was not saved. Lower --learning_rate, and add --overwrite."


class EdosTrainer(Trainer):
    def __init__(
        self,
        model: EdosMember,
        args: MemberSettings,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
    ) -> None:
        if args.ddp_find_unused_parameters is None:  # XLNet, for one, has weights that only pretraining uses
            args.ddp_find_unused_parameters = not model.packs
        if args.gradient_checkpointing:
            model.packs = False  # only the stock forward pass recomputes activations
        super().__init__(
            model,
            args,
            collate,
            train_dataset,
            [] if eval_dataset is None else eval_dataset,  # settings with `patience` demand one
            compute_metrics=self.score,
            callbacks=[EarlyStoppingCallback(args.patience)] if args.patience else [],
        )
        self.model_accepts_loss_kwargs = False  # the loss is a mean, for the Trainer to scale
        self.columns = columns(model.config.tasks)
        self.class_weights: Tensor | float = 1.0
        if train_dataset is not None:
            self.targets = train_dataset.with_format("numpy")["targets"][:]
            if args.class_weights:
                weights = [balanced_weights(self.targets[:, at]) for at in self.columns.values()]
                self.class_weights = torch.from_numpy(np.concatenate(weights)).to(args.device)
            if args.rank:
                self.lower_rank()
            for name, parameter in model.named_parameters():
                parameter.requires_grad = not self.is_frozen(name)

    def lower_rank(self) -> None:
        if self.is_fsdp_enabled or self.is_deepspeed_enabled:
            raise EdosError("FSDP and DeepSpeed need whole matrices. Add --rank 0 and --overwrite.")
        half = torch.bfloat16 if self.accelerator.mixed_precision == "bf16" else torch.float16
        halved = self.accelerator.native_amp and self.model.autocasts
        low_rank.attach(self.model.backbone, self.args.rank, half if halved else self.model.dtype)

    def compute_loss(
        self, model: torch.nn.Module, inputs: dict[str, Tensor], return_outputs: bool = False, **_: Any
    ) -> Any:
        """A mean over posts, not over their weights, so that it does not depend on how a batch is split."""
        outputs = model(inputs["input_ids"], inputs["attention_mask"], all_tasks=True)
        loss_of = LOSSES[self.args.loss]
        losses = [loss_of(outputs.logits[:, at], inputs["targets"][:, at]) for at in self.columns.values()]
        loss = (torch.cat(losses, dim=1) * self.class_weights).sum(dim=1).mean()
        if not loss.isfinite():
            raise EdosError(DIVERGED)
        return (loss, outputs) if return_outputs else loss

    def score(self, prediction: EvalPrediction) -> dict[str, float]:
        """Means over the tasks, each on the posts that are labelled for it."""
        logits, targets = prediction.predictions, prediction.label_ids
        scores = [
            EdosMetric().compute(
                predictions=logits[rows, at].argmax(1), references=targets[rows, at].argmax(1)
            )
            for at in self.columns.values()
            if (rows := targets[:, at].any(axis=1)).any()
        ]
        return {name: float(np.mean([score[name] for score in scores])) for name in scores[0]}

    def logits(self, tokenizer: EdosTokenizer, texts: Sequence[str]) -> np.ndarray:
        if not texts:
            return np.zeros((0, max(at.stop for at in self.columns.values())), dtype=np.float32)
        logits = self.predict(encode(tokenizer, texts)).predictions
        if not np.isfinite(logits).all():
            raise EdosError(DIVERGED)
        return logits

    def prediction_step(
        self, model: torch.nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        return super().prediction_step(model, inputs | {"all_tasks": True}, *args, **kwargs)

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> EpochSampler:
        return EpochSampler(self.targets, list(self.columns), self.args, lambda: int(self.state.epoch or 0))

    def height(self, name: str) -> int:
        """A parameter's place: 0 in the embeddings, n in layer n, and one above the top layer elsewhere."""
        if re.match(r"backbone\.(embeddings|word_embedding)\.", name):
            return 0
        layer = re.match(r"backbone\.(?:\w+\.)?layers?\.(\d+)\.", name)
        return 1 + (int(layer[1]) if layer else self.model.backbone.config.num_hidden_layers)

    def is_frozen(self, name: str) -> bool:
        if not (self.args.freeze_embeddings or self.args.freeze_layers):
            return False
        return self.height(name) <= min(self.args.freeze_layers, self.model.backbone.config.num_hidden_layers)

    def create_optimizer(self, model: torch.nn.Module | None = None) -> torch.optim.Optimizer:
        args, top = self.args, self.model.backbone.config.num_hidden_layers
        decayed = set(self.get_decay_parameter_names(self.model))
        groups = defaultdict(list)
        for name, parameter in self.model.named_parameters():
            rate = args.learning_rate * args.layer_decay ** max(0, top - self.height(name))
            rate *= low_rank.boost(name)
            if not name.startswith("backbone.") and args.head_learning_rate is not None:
                rate = args.head_learning_rate
            if parameter.requires_grad:
                groups[rate, args.weight_decay * (name in decayed)].append(parameter)
        optimizer, options = self.get_optimizer_cls_and_kwargs(args, self.model)
        self.optimizer = optimizer(
            [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
            **options,
        )
        return self.optimizer

    def fit(self) -> None:
        """Train, from the last whole checkpoint if there is one."""
        with self.accelerator.main_process_first():
            checkpoint, state = last_whole_checkpoint(self.args.output_dir)
        self.accelerator.wait_for_everyone()
        if state and state.stateful_callbacks["TrainerControl"]["args"]["should_training_stop"]:
            # Training had ended; the Trainer would take at least one more step.
            self._load_from_checkpoint(state.best_model_checkpoint or checkpoint)
        else:
            self.train(resume_from_checkpoint=checkpoint)
        low_rank.merge(self.model.backbone)


def last_whole_checkpoint(folder: str) -> tuple[str | None, TrainerState | None]:
    """The Trainer writes its state last, so a checkpoint without one was cut short."""
    while Path(folder).is_dir() and (checkpoint := get_last_checkpoint(folder)):
        try:
            return checkpoint, TrainerState.load_from_json(f"{checkpoint}/trainer_state.json")
        except (FileNotFoundError, ValueError):
            shutil.rmtree(checkpoint)
    return None, None
