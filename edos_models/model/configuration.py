"""What a saved member or ensemble records about itself.

Nested configs stay plain dicts, so that the outer model's dtype governs all of its parts.
"""

from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedConfig

from .limits import FORMAT_VERSION, check_format
from .taxonomy import LABELS, TASKS


def codeless(config: dict[str, Any]) -> dict[str, Any]:
    """An attention implementation can be the name of a Hub repo, whose code would be run."""
    return {key: value for key, value in config.items() if "_implementation" not in key}


class TaskConfig(PreTrainedConfig):
    """`task` is the one that the model's `logits` answer."""

    def __init__(self, task: str = "a", **kwargs: Any) -> None:
        check_format(kwargs)
        super().__init__(**codeless(kwargs))
        self.format_version = FORMAT_VERSION
        self.answer(task)

    def answer(self, task: str) -> None:
        self.task = task
        self.id2label = dict(enumerate(LABELS[task]))
        self.label2id = {label: index for index, label in self.id2label.items()}


class EdosConfig(TaskConfig):
    model_type = "edos"

    def __init__(
        self,
        backbone: dict[str, Any] | None = None,
        head: str = "last_hidden",
        tasks: Sequence[str] = TASKS,
        window: int = 128,
        frame: Sequence[int] = (1, 1),
        dropout: float = 0.1,
        short_tail: bool = False,  # a model that was saved without it keeps its answers
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"task": tasks[0], **kwargs})
        self.backbone = codeless(backbone or {})
        self.head = head
        self.tasks = list(tasks)
        self.window = window
        self.frame = list(frame)
        self.dropout = dropout
        self.short_tail = short_tail


class EdosEnsembleConfig(TaskConfig):
    model_type = "edos_ensemble"

    def __init__(
        self,
        members: dict[str, dict[str, Any]] | None = None,
        voting: str = "majority",
        weights: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # config.json sorts its keys, so members, their weights and their tokenizers go by name.
        self.members = dict(sorted((members or {}).items()))
        self.voting = voting
        self.weights = weights


EdosConfig.register_for_auto_class()
EdosEnsembleConfig.register_for_auto_class()
