"""What this release can open, and the longest post that it accepts."""

from typing import Any

FORMAT_VERSION = 1

# Reddit's longest post is 40,000 characters.
MAX_CHARACTERS = 100_000


def check_format(saved: dict[str, Any]) -> None:
    version = saved.get("format_version", FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This was saved in format {version}, and this edos_models reads formats up to "
            f"{FORMAT_VERSION}. Upgrade edos_models."
        )
