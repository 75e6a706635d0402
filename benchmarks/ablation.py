"""Dev macro-F1 of each variant in a run of recipes/ablation.yaml, as Markdown rows.

python benchmarks/ablation.py runs/ablation
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from edos_models.data.runs import RunFolder
from edos_models.data.splits import load_splits
from edos_models.evaluation.metrics import macro_f1
from edos_models.evaluation.selection import search
from edos_models.model.voting import vote
from edos_models.training.assembling import gold

BASELINE = {
    "head": "last_hidden", "loss": "cross_entropy", "class_weights": False,
    "sampler": "shuffle", "normaliser": "light", "folds": 1,
}  # fmt: skip


def main() -> None:
    run = RunFolder(Path(sys.argv[1]))
    rows, labels = gold(load_splits(None).dev, "b")
    variants: dict[str, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for name, member in run.read("metrics.json")["members"].items():
        settings, logits = BASELINE | member["settings"], run.load_logits(name, "dev")["b"][rows]
        changes = {key: settings[key] for key in BASELINE if settings[key] != BASELINE[key]}
        title = ", ".join(f"`{key}: {value}`" for key, value in changes.items()) or "Baseline"
        variants[title][settings["seed"]].append(logits)
        if changes.keys() <= {"head"}:
            variants["The four heads"][settings["seed"]].append(logits)

    for title, by_seed in variants.items():
        groups = [np.stack(members) for members in by_seed.values()]
        votes = {"": [vote(group, "majority") for group in groups]}
        if len(groups[0]) > 1:
            votes = {
                ", majority": votes[""],
                ", equal weights": [vote(group, "weighted") for group in groups],
                ", weights searched on dev": [vote(g, "weighted", search(g, labels)) for g in groups],
            }
        for how, answers in votes.items():
            scores = [macro_f1(labels, answer.argmax(axis=1)) for answer in answers]
            print(f"| {title}{how} | {np.mean(scores):.3f} | {', '.join(f'{s:.3f}' for s in scores)} |")


if __name__ == "__main__":
    main()
