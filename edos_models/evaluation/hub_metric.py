"""Macro-F1 and MCC behind the `evaluate` interface. Importing it is slow, so it has a module of its own."""

import evaluate
from datasets import Features, Value

from .metrics import macro_f1, mcc


class EdosMetric(evaluate.Metric):
    """`compute(predictions=..., references=...)` gives `macro_f1` and `mcc`, with no call to the Hub."""

    def __init__(self) -> None:
        # On disk, processes that score at the same time would compete for one cache file.
        super().__init__(keep_in_memory=True)

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Macro-F1, as in SemEval-2023 Task 10, and Matthews' correlation coefficient.",
            citation="",
            features=Features({"predictions": Value("int64"), "references": Value("int64")}),
        )

    def _compute(self, predictions: list[int], references: list[int]) -> dict[str, float]:
        return {"macro_f1": macro_f1(references, predictions), "mcc": mcc(references, predictions)}
