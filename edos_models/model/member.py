"""A member: a backbone, a pooling head, and a classifier for one task or for all three."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration import EdosConfig
from .heads import HEADS
from .packing import PACKABLE, all_layers, packed_states
from .taxonomy import LABELS, columns
from .windows import Windows

# Tokens in one pass through the backbone: what stays in a CPU's cache, and what keeps a GPU busy.
CPU_TOKENS, GPU_TOKENS = 2048, 32768


class EdosMember(PreTrainedModel):
    config_class = EdosConfig
    _supports_sdpa = True
    supports_gradient_checkpointing = True

    def __init__(self, config: EdosConfig) -> None:
        super().__init__(config)
        if config.task not in config.tasks:
            raise ValueError(f"This model was trained for {config.tasks}, not for task {config.task!r}.")
        config.answer(config.task)  # `from_pretrained(task=...)` sets the task alone
        inner = AutoConfig.for_model(**config.backbone)
        # On short packed rows, plain attention is quicker than the fused kernel.
        attention = "eager" if inner.model_type == "modernbert" else None
        self.backbone = AutoModel.from_config(inner, trust_remote_code=False, attn_implementation=attention)
        for parameter in self.backbone.parameters():  # XLNet makes fp32 weights whatever dtype is asked for
            parameter.data = parameter.data.to(torch.get_default_dtype())
        if hasattr(self.backbone, "pooler"):
            self.backbone.pooler = None
        self.packs = inner.model_type in PACKABLE
        self.autocasts = inner.model_type != "deberta"  # the first DeBERTa's mask overflows in half precision
        self.head = HEADS[config.head](inner.num_hidden_layers, inner.hidden_size, config.window)
        self.dropout = nn.Dropout(config.dropout)
        classes = sum(len(LABELS[task]) for task in config.tasks)
        self.classifier = nn.Linear(self.head.width, classes - ("a" in config.tasks))
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        all_tasks: bool = False,
        **_: Any,
    ) -> SequenceClassifierOutput:
        logits = self.score(unpad(input_ids, attention_mask))
        if not all_tasks:
            logits = logits[:, columns(self.config.tasks)[self.config.task]]
        loss = None if labels is None else nn.functional.cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def score(self, posts: Sequence[list[int]]) -> Tensor:
        """Token ids of posts of any length, to logits [posts, classes of all its tasks]."""
        if torch.is_grad_enabled() and (long := [post for post in posts if len(post) > self.config.window]):
            # Only the chosen windows need gradients, so a long post costs no more memory than a short one.
            with torch.no_grad():
                chosen = iter(self._strongest(long)[0])
            torch.clear_autocast_cache()  # it now holds weights that were cast without gradients
            posts = [next(chosen) if len(post) > self.config.window else post for post in posts]
        return self._strongest(posts)[1]

    def _strongest(self, posts: Sequence[list[int]]) -> tuple[list[list[int]], Tensor]:
        """Each post's strongest window, and its logits."""
        windows = Windows.cut(posts, self.config.window, self.config.frame, self.config.short_tail)
        order = np.argsort([-len(ids) for ids in windows.ids], kind="stable")
        logits = torch.cat([self._classify(group) for group in self._groups([windows.ids[i] for i in order])])
        logits = logits[torch.from_numpy(order.argsort())]
        if len(windows.ids) == len(posts):
            return windows.ids, logits
        chosen = windows.strongest(logits.float().cpu().numpy(), self.config.tasks)
        return [windows.ids[index] for index in chosen], logits[chosen]

    def _groups(self, windows: list[list[int]]) -> Iterator[list[list[int]]]:
        """Cut windows, longest first, into passes. Where they must be padded, a pass holds like lengths."""
        budget = CPU_TOKENS if self.device.type == "cpu" else GPU_TOKENS
        start = tokens = 0
        for index, window in enumerate(windows):
            wasteful = not self.packs and tokens > budget / 8 and len(window) < 0.75 * len(windows[start])
            if tokens > budget or wasteful:
                yield windows[start:index]
                start, tokens = index, 0
            tokens += len(window)
        yield windows[start:]

    def _classify(self, windows: list[list[int]]) -> Tensor:
        if self.packs:
            states = packed_states(self.backbone, windows, self.head.depth)
        else:
            states = self._padded_states(windows)
        # The head costs little, and rounding its logits would show in the scores.
        with torch.autocast(self.device.type, enabled=False):
            logits = self.classifier(self.dropout(self.head(states.to(self.classifier.weight.dtype))))
        # Task A's one logit z becomes [0, z], whose softmax is the sigmoid.
        return nn.functional.pad(logits, (1, 0)) if "a" in self.config.tasks else logits

    def _padded_states(self, windows: list[list[int]]) -> Tensor:
        pad = self.backbone.config.pad_token_id or 0
        ids = pad_sequence([torch.tensor(window) for window in windows], True, pad).to(self.device)
        lengths = torch.tensor([len(window) for window in windows], device=self.device)
        mask = torch.arange(ids.shape[1], device=self.device) < lengths[:, None]
        with nullcontext() if self.autocasts else torch.autocast(self.device.type, enabled=False):
            layers = all_layers(self.backbone, input_ids=ids, attention_mask=mask.long())[-self.head.depth :]
        cls = 0 if self.config.frame[0] else lengths - 1  # XLNet's CLS token comes last
        return torch.stack([layer[torch.arange(len(windows)), cls] for layer in layers])


def unpad(input_ids: Tensor, attention_mask: Tensor | None) -> list[list[int]]:
    if attention_mask is None:
        return input_ids.tolist()
    masks = attention_mask.bool().cpu().numpy()
    return [ids[mask].tolist() for ids, mask in zip(input_ids.cpu().numpy(), masks, strict=True)]


EdosMember.register_for_auto_class("AutoModelForSequenceClassification")
