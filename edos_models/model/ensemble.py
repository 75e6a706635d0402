"""Members with different backbones and tokenizers, voting as one model."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration import EdosConfig, EdosEnsembleConfig
from .member import EdosMember
from .voting import vote


class EdosEnsemble(PreTrainedModel):
    config_class = EdosEnsembleConfig
    _supports_sdpa = True

    def __init__(self, config: EdosEnsembleConfig) -> None:
        super().__init__(config)
        config.answer(config.task)
        self.members = nn.ModuleList(
            EdosMember(EdosConfig(**{**member, "task": config.task})) for member in config.members.values()
        )
        self.post_init()

    @torch.no_grad()
    def forward(self, input_ids: Tensor, attention_mask: Tensor, **_: Any) -> SequenceClassifierOutput:
        """Inputs are [posts, length, members]. The softmax of `logits` gives the vote's scores."""
        answers = [
            member(input_ids[..., index], attention_mask[..., index]).logits.float().cpu()
            for index, member in enumerate(self.members)
        ]
        scores = vote(torch.stack(answers).numpy(), self.config.voting, self.config.weights)
        return SequenceClassifierOutput(logits=torch.from_numpy(scores).log().float().to(input_ids.device))


EdosEnsemble.register_for_auto_class("AutoModelForSequenceClassification")
