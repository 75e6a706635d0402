"""Train a recipe: `accelerate launch train.py`. The same as `edos train`."""

import sys

from edos_models.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
