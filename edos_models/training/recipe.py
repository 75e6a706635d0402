"""Recipes: YAML files that list a run's members and say how they vote."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from ..data.locations import RECIPES
from ..errors import EdosError
from ..evaluation.selection import Vote
from .flags import recipe_names
from .settings import MemberSettings, parse_mapping


@dataclass
class Transfer:
    """The text that a teacher labels: the training posts, these files, and new posts spliced from both."""

    files: list[str] = field(default_factory=list)
    spliced: int = 0
    unsure: int = 0
    take_turns: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.files, list):
            raise ValueError("`files` must be a list")
        if not all(type(count) is int and count >= 0 for count in (self.spliced, self.unsure)):
            raise ValueError("`spliced` and `unsure` must be counts")
        if not isinstance(self.take_turns, bool):
            raise ValueError("`take_turns` is true or false")


@dataclass
class Recipe:
    name: str
    description: str
    members: dict[str, dict[str, Any]]  # the settings that were stated, by the member's name
    vote: Vote
    transfer: Transfer
    teacher: str | None

    def seeded(self, name: str) -> dict[str, Any]:
        """A member's settings. Those that `--backbone` has made alike would train to the same weights."""
        stated = self.members[name]
        twins = [other for other, own in self.members.items() if own == stated]
        seed: Any = stated.get("seed", MemberSettings.seed)
        return stated | {"seed": seed + 1000 * twins.index(name)}


def load_recipe(source: str, task: str | None = None, overrides: dict[str, Any] | None = None) -> Recipe:
    """Read a recipe and check all of it. `task` keeps the members that can answer it, and narrows them."""
    path = RECIPES / f"{source}.yaml" if source in recipe_names() else Path(source)
    if not path.is_file():
        raise EdosError(f"No recipe {source}. Name a YAML file, or one of: {', '.join(recipe_names())}.")
    try:
        stated = section(yaml.safe_load(path.read_bytes()), "the recipe", KEYS)
        members = [member for entry in entries(stated) for member in expand(entry)]
        if task:
            members = [m | {"task": task} for m in members if m.get("task", "joint") in (task, "joint")]
        if not members:
            raise ValueError(f"it has no member for task {task}" if task else "it has no members")
        members = [member | (overrides or {}) for member in members]
        for member in members:
            MemberSettings.of(member, "unused")
        return Recipe(
            name=path.stem,
            description=str(stated.get("description", "")).strip(),
            members=dict(zip(names(members), members, strict=True)),
            vote=part(Vote, stated.get("vote", {}), "vote"),
            transfer=part(Transfer, stated.get("transfer", {}), "transfer"),
            teacher=str(stated["teacher"]) if "teacher" in stated else None,
        )
    except (yaml.YAMLError, ValueError) as error:
        raise EdosError(f"Recipe {source}: {' '.join(str(error).split())}") from error


KEYS = ["description", "defaults", "members", "vote", "transfer", "teacher"]


def section(value: Any, name: str, keys: list[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a mapping of `key: value` lines")
    if keys and (unknown := [key for key in value if key not in keys]):
        raise ValueError(f"{name} has no key `{unknown[0]}`. Its keys are: {', '.join(keys)}")
    return value


def part(kind: type, value: Any, name: str) -> Any:
    return kind(**section(value, f"`{name}`", [key.name for key in fields(kind)]))


def entries(stated: dict[str, Any]) -> list[dict[str, list[Any]]]:
    listed = stated.get("members", [{}])
    if not isinstance(listed, list):
        raise ValueError("`members` must be a list")
    defaults = choices(section(stated.get("defaults", {}), "`defaults`"))
    members = [choices(section(entry, "each member")) for entry in listed]
    # A member's own keys stay last and in its order, which decides the order of its grid.
    return [{key: defaults[key] for key in defaults if key not in own} | own for own in members]


def choices(entry: dict[str, Any]) -> dict[str, list[Any]]:
    """The values of each setting: those that the entry's `grid` lists, or else its one."""
    grid = section(entry.get("grid", {}), "`grid`")
    if not all(isinstance(values, list) and values for values in grid.values()):
        raise ValueError("each key of a `grid` needs a list of values")
    return {key: [value] for key, value in entry.items() if key != "grid" and key not in grid} | grid


def expand(entry: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """One member for each combination of the values."""
    for values in product(*entry.values()):
        yield parse_mapping(dict(zip(entry, values, strict=True)))


def names(members: list[dict[str, Any]]) -> Iterator[str]:
    """Names such as `roberta-base-bi-lstm-b-fold-2`. They become folders and Hub repos."""
    seen: Counter[str] = Counter()
    for member in members:
        parts = [
            Path(member.get("backbone", MemberSettings.backbone)).name[:40],
            member.get("head", MemberSettings.head),
            member.get("task", MemberSettings.task),
            f"fold {member.get('fold', 0)}" if member.get("folds", 1) > 1 else "",
        ]
        name = "-".join(re.findall("[a-z0-9]+", " ".join(parts).lower()))
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"
