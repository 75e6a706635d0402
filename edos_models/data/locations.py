"""Where the package keeps its own files."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
BUILTIN = PACKAGE / "builtin"
RECIPES = PACKAGE / "recipes"


def cache() -> Path:
    return expanded(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "edos_models"


def expanded(path: str | Path) -> Path:
    """`Path.expanduser` raises where there is no such home, as for a file named ~draft.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
