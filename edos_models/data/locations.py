"""Where the package keeps its own files."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
BUILTIN = PACKAGE / "builtin"
RECIPES = PACKAGE / "recipes"


def cache() -> Path:
    # Path.home() would raise for a user without one.
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "edos_models")  # noqa: PTH111
