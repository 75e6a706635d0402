"""Publish a run: `python push_to_hub.py DIR --org ORG`. The same as `edos push`."""

import sys

from edos_models.cli import main

if __name__ == "__main__":
    sys.exit(main(["push", *sys.argv[1:]]))
