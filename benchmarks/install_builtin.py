"""Make a finished `builtin` run the package's own model.

python benchmarks/install_builtin.py runs/builtin
"""

import argparse
import shutil
from pathlib import Path

import torch

from edos_models.data.locations import BUILTIN
from edos_models.model.member import EdosMember


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--output", type=Path, default=BUILTIN)
    options = parser.parse_args()
    (member,) = (options.run / "members").iterdir()
    EdosMember.from_pretrained(member, dtype=torch.float16).save_pretrained(options.output)
    shutil.copymode(options.output / "config.json", options.output / "model.safetensors")
    for code in options.output.glob("*.py"):
        code.unlink()
    # The weights are stored in half precision, but load in full: few CPUs are fast in fp16.
    for path in (member / "config.json", *member.glob("tokenizer*.json"), options.run / "metrics.json"):
        shutil.copy(path, options.output)


if __name__ == "__main__":
    main()
