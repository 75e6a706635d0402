"""Where the package keeps its own files."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent
BUILTIN = PACKAGE / "builtin"
RECIPES = PACKAGE / "recipes"
