"""The flags that belong to a whole run. Light to import, so that `--help` is instant."""

import argparse

from ..data.locations import RECIPES


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def add_column_flags(flags: argparse.ArgumentParser, labels: bool = True) -> None:
    """The other commands that read a file have these too."""
    add = flags.add_argument
    add("--column", metavar="NAME", help="the column that holds the posts (default: text, body or the like)")
    if labels:
        add("--label-column", metavar="NAME", help="the column that holds the labels")
        add("--positive-label", metavar="VALUE", help="that column's value for a sexist post")


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(
        add_help=False,
        allow_abbrev=False,
        epilog="Any setting of a member overrides the recipe too: --head, --loss, --extra and the others in "
        "docs/training.md, and every TrainingArguments flag, such as --max_steps 20.",
    )
    add = flags.add_argument
    add(
        "--recipe",
        default="quick",
        help=f"a YAML file, or one of: {', '.join(recipe_names())} (default: quick)",
    )
    add(
        "--data",
        help="a labelled file, or `sample` (default: $EDOS_DATA, else the official file, downloaded)",
    )
    add_column_flags(flags)
    add("--task", choices=("a", "b", "c"), help="train for this task alone")
    add("--backbone", help="a Hub id, a folder or `builtin`, for every member")
    add("--output_dir", "--output-dir", help="where the run goes (default: runs/RECIPE)")
    add("--teacher", help="a finished run to distil")
    add("--transfer", nargs="+", metavar="FILE", help="unlabelled posts for distilling")
    again = flags.add_mutually_exclusive_group().add_argument
    again("--overwrite", action="store_true", help="discard the run in the output folder and start again")
    again("--revote", action="store_true", help="keep the run's members, train any new ones, and vote again")
    return flags
