"""Make a finished `builtin` run the package's own model.

python benchmarks/install_builtin.py runs/builtin
"""

import argparse
import json
import shutil
from pathlib import Path

import torch

from edos_models import Classifier
from edos_models.data.locations import BUILTIN
from edos_models.data.splits import load_splits
from edos_models.model.member import EdosMember
from edos_models.publishing.record import read_record
from edos_models.training.assembling import scored

# It trains on longer windows, but in those, harmless text can drown one sexist sentence.
WINDOW = 56


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    record = read_record(run)
    ((name, member),) = record["members"].items()
    folder = run / "members" / name

    model = EdosMember.from_pretrained(folder, dtype=torch.float16, window=WINDOW)
    model.save_pretrained(BUILTIN)
    model.config.dtype = torch.float32  # stored in half precision, but few CPUs are fast in it
    model.config.save_pretrained(BUILTIN)
    shutil.copymode(BUILTIN / "config.json", BUILTIN / "model.safetensors")
    for code in BUILTIN.glob("*.py"):
        code.unlink()
    for path in folder.glob("tokenizer*.json"):
        shutil.copy(path, BUILTIN)

    # Its card gives the scores of the engine that users get.
    classifier, splits = Classifier.from_pretrained(device="cpu"), load_splits(None)
    for split, posts in (("dev", splits.dev), ("test", splits.test)):
        answers = classifier.probabilities(post.text for post in posts)
        member[split] = {task: scored(posts, task, scores) for task, scores in answers.items()}
    (BUILTIN / "metrics.json").write_text(json.dumps(record | {"ensembles": {}}, indent=1) + "\n")


if __name__ == "__main__":
    main()
