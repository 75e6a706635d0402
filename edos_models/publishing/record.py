"""A finished run's metrics.json, in the form that may leave this machine."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..data.runs import RunFolder
from ..errors import EdosError

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
PROSE = ("description", "hardware")


def read_record(run: Path) -> dict[str, Any]:
    """The run's metrics, with each local path cut down to its last part."""
    if not run.is_dir():
        raise EdosError(
            f"There is no folder {run}. Name a run's --output_dir, one of its models, or builtin."
        )
    return _scrubbed(RunFolder(run).metrics())


def model_folders(run: Path, record: dict[str, Any]) -> dict[str, Path]:
    """The run's members and then its ensembles, by name."""
    members = {name: RunFolder(run).member(name) for name in record["members"]}
    return members | {f"ensemble-{task}": RunFolder(run).ensemble(task) for task in record["ensembles"]}


def _scrubbed(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _scrubbed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, key) for item in value]
    if not isinstance(value, str) or key in PROSE:
        return value
    if key == "backbone" and HUB_ID.fullmatch(value) and not Path(value).exists():
        return value
    return PureWindowsPath(value).name  # it splits at both kinds of slash


def hub_id(org: str, name: str) -> str:
    repo_id = f"{org}/edos-{name}"
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise EdosError(f"{repo_id!r} is not a valid Hub id. Check --org and the model's name.") from error
    return repo_id
