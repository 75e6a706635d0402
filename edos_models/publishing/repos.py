"""Which repositories a run becomes, and exactly which files go into each."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.locations import BUILTIN, PACKAGE, expanded
from ..errors import EdosError
from .cards import card
from .record import hub_id, model_folders, read_record

# Nothing else in a model's folder is uploaded.
MEMBER_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
ENSEMBLE_FILES = (*MEMBER_FILES, "member_tokenizers.json")


@dataclass(frozen=True)
class Repo:
    """`run` is a fingerprint of the run that made the model."""

    id: str
    files: dict[str, Path | bytes]
    run: str


def plan(source: str | Path, org: str) -> list[Repo]:
    """The repos for a run, for one model's folder inside a run, or for "builtin"."""
    if source == "builtin":
        record = read_record(BUILTIN)
        return [_repo(record, next(iter(record["members"])), BUILTIN, hub_id(org, "builtin"))]
    chosen = expanded(source).resolve()
    run = _run_of(chosen)
    record = read_record(run)
    repos = [
        _repo(record, name, folder, hub_id(org, name))
        for name, folder in model_folders(run, record).items()
        if chosen in (run, folder)
    ]
    if not repos:
        raise EdosError(f"{source} is not a model of the run in {run}. Name the run, or one of its models.")
    return repos


def _run_of(folder: Path) -> Path:
    if not (folder / "config.json").is_file():
        return folder
    run = folder.parents[1] if folder.parent.name == "members" else folder.parent
    if not (run / "recipe.json").is_file():
        raise EdosError(f"{folder} is outside any run, so it can have no card. Upload it with `hf upload`.")
    return run


def _repo(record: dict[str, Any], name: str, folder: Path, repo_id: str) -> Repo:
    saved = [folder / file for file in (MEMBER_FILES if name in record["members"] else ENSEMBLE_FILES)]
    for path in saved:
        if not path.is_file():
            raise EdosError(f"{path} is missing. Restore it, or train the run again.")
    # The code comes from the package, so a script left in the folder cannot become remote code.
    code = sorted(PACKAGE.glob("model/[!_]*.py"))
    files: dict[str, Path | bytes] = {path.name: path for path in saved + code}
    files["README.md"] = card(record, name, repo_id).encode()
    return Repo(repo_id, files, hashlib.sha256(json.dumps(record).encode()).hexdigest()[:12])
