"""Make a finished student the package's own model. One that started from that model is averaged with it.

python benchmarks/install_builtin.py runs/builtin
"""

import argparse
import json
import shutil
from pathlib import Path

import torch

from edos_models import Classifier
from edos_models.data.locations import BUILTIN
from edos_models.data.runs import RunFolder
from edos_models.data.splits import Splits, load_splits
from edos_models.model.member import EdosMember
from edos_models.model.tokenization import EdosTokenizer
from edos_models.publishing.record import read_record
from edos_models.training.assembling import scored
from edos_models.training.building import backbone_digest
from edos_models.training.examples import gold_targets
from edos_models.training.fitting import calibrate

# In longer windows, harmless text can drown one sexist sentence.
WINDOW = 64


@torch.no_grad()
def average_with_builtin(model: EdosMember, splits: Splits) -> None:
    """Halfway between the two is better on dev than either end."""
    for own, before in zip(model.parameters(), EdosMember.from_pretrained(BUILTIN).parameters(), strict=True):
        own.lerp_(before, 0.5)
    posts = EdosTokenizer.from_pretrained(BUILTIN)([post.text for post in splits.dev])["input_ids"]
    dev, train = (gold_targets(part, model.config.tasks) for part in (splits.dev, splits.train))
    calibrate(model, model.score(posts).numpy(), dev, train.sum(axis=0))


def save(model: EdosMember, folder: Path) -> None:
    model.half().save_pretrained(BUILTIN)
    model.config.dtype = torch.float32  # stored in half precision, but few CPUs are fast in it
    model.config.save_pretrained(BUILTIN)
    shutil.copymode(BUILTIN / "config.json", BUILTIN / "model.safetensors")
    for code in BUILTIN.glob("*.py"):
        code.unlink()
    for path in folder.glob("tokenizer*.json"):
        shutil.copy(path, BUILTIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    record, splits = read_record(run), load_splits(None)
    ((name, member),) = record["members"].items()
    folder = run / "members" / name
    if not record["data"]["official"]:
        parser.error("the run was not trained on EDOS")

    model = EdosMember.from_pretrained(folder, window=WINDOW)
    if member["settings"]["backbone"] == "builtin":
        started_from = RunFolder(run).read("recipe.json")["members"][name]["backbone's weights"]
        if started_from != backbone_digest("builtin"):
            parser.error("the built-in model is no longer the one that the run started from")
        average_with_builtin(model, splits)
        # The card credits where both began.
        before = read_record(BUILTIN)
        (first,) = before["members"].values()
        member["settings"]["backbone"] = first["settings"]["backbone"]
        record["recipe"]["description"] += (
            f" The first pass learnt from a run of {before['data']['teacher']}, on {before['hardware']}."
            " These weights are the mean of the two passes', calibrated again."
        )
    save(model, folder)

    # Its card gives the scores of the engine that users get.
    classifier = Classifier.from_pretrained(device="cpu")
    for split, posts in (("dev", splits.dev), ("test", splits.test)):
        answers = classifier.probabilities(post.text for post in posts)
        member[split] = {task: scored(posts, task, scores) for task, scores in answers.items()}
    (BUILTIN / "metrics.json").write_text(json.dumps(record | {"ensembles": {}}, indent=1) + "\n")


if __name__ == "__main__":
    main()
