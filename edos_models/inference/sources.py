"""From a model's name to its files: the built-in model, a member, an ensemble, a run or a Hub id."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data.locations import BUILTIN, expanded
from ..data.runs import RunFolder, weights_digest
from ..errors import EdosError
from ..model.limits import check_format
from ..model.taxonomy import TASKS
from ..model.voting import vote

WEIGHTS = "model.safetensors"

# Besides config.json, all that is ever read from a model, by its type. None of it can hold code.
FILES = {
    "edos": ("tokenizer_config.json", "tokenizer.json", WEIGHTS),
    "edos_ensemble": ("member_tokenizers.json", WEIGHTS),
}


@dataclass(frozen=True)
class SavedMember:
    config: dict[str, Any]
    tokenizer: dict[str, str]  # the arguments for `EdosTokenizer.wrap`
    weights: Path
    prefix: str = ""  # of its tensors' names, in an ensemble's file

    @property
    def small(self) -> bool:
        """Of MiniLM's width or so."""
        return self.config["backbone"].get("hidden_size", 768) <= 512

    def digest(self) -> str:
        return weights_digest(self.weights)

    def stamp(self) -> int | None:
        """Shows that the weights were replaced, without the seconds that a large digest takes."""
        return self.weights.stat().st_mtime_ns if self.weights.exists() else None


@dataclass(frozen=True)
class Voters:
    members: list[str]
    voting: str = "weighted"
    weights: list[float] | None = None

    def count(self, probabilities: list[np.ndarray]) -> np.ndarray:
        """From each member's [posts, classes] to the vote's."""
        return vote(np.log(probabilities), self.voting, self.weights)


@dataclass(frozen=True)
class SavedModel:
    """Members by name, and who answers each task. A lone member is a vote of one."""

    members: dict[str, SavedMember]
    votes: dict[str, Voters]
    origin: str | Path | None  # names these same files from any working directory


def find(model: str | Path | None) -> SavedModel:
    if model is None or model == "builtin":
        return read([BUILTIN], "builtin", None)
    folder = expanded(model).resolve()
    if (folder / "config.json").is_file():
        return read([folder], folder.name, folder)
    run = RunFolder(folder)
    if run.finished:
        ensembles = [path for task in TASKS if (path := run.ensemble(task)).is_dir()]
        if ensembles:
            saved = read(ensembles, folder.name, folder)
            (name, *others), votings = saved.members, {rule.voting for rule in saved.votes.values()}
            # The mean of one member is that member, which may suit the fast engine.
            alone = not others and votings == {"weighted"} and run.member(name).is_dir()
            return read([run.member(name)], name, folder) if alone else saved
    if (folder / "recipe.json").is_file():
        raise EdosError(f"The run in {model} is not finished. Finish it, or name one of its members.")
    if isinstance(model, str) and not folder.exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+(@\S+)?", model):
        repo, _, revision = model.partition("@")
        folder = download(repo, revision or None)
        return read([folder], repo.partition("/")[2], f"{repo}@{folder.name}")
    raise EdosError(f"There is no model at {model}. Name a model's or a run's folder, a Hub id, or builtin.")


def download(repo: str, revision: str | None) -> Path:
    """Returns a folder of the Hub's cache that is named for its commit."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HFValidationError

    try:
        folder = Path(hf_hub_download(repo, "config.json", revision=revision)).parent
        for name in FILES[read_config(folder, repo)["model_type"]]:
            hf_hub_download(repo, name, revision=folder.name)
    except (OSError, EntryNotFoundError, HFValidationError) as error:
        raise EdosError(
            f"{repo} is not a folder, and the Hub gave no such model ({type(error).__name__}). "
            "Check the name and your connection; for a private model, run `hf auth login`."
        ) from error
    return folder


def read(folders: list[Path], name: str, origin: str | Path | None) -> SavedModel:
    members: dict[str, SavedMember] = {}
    votes: dict[str, Voters] = {}
    for folder in folders:
        config = read_config(folder, folder)
        for file in FILES[config["model_type"]]:
            if not (folder / file).is_file():
                raise EdosError(f"The model in {folder} lacks {file}. Copy or download it again.")
        with loading(folder):
            if config["model_type"] == "edos":
                members[name] = SavedMember(config, read_tokenizer(folder), folder / WEIGHTS)
                votes = dict.fromkeys(config["tasks"], Voters([name]))
                continue
            names = sorted(config["members"])
            tokenizers = json.loads((folder / "member_tokenizers.json").read_bytes())
            for index, (member, tokenizer) in enumerate(zip(names, tokenizers, strict=True)):
                saved = SavedMember(
                    config["members"][member], tokenizer, folder / WEIGHTS, f"members.{index}."
                )
                members.setdefault(member, saved)
            votes[config["task"]] = Voters(names, config["voting"], config.get("weights"))
    return SavedModel(members, votes, origin)


def read_config(folder: Path, name: str | Path) -> dict[str, Any]:
    with loading(name):
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") not in FILES:
            raise EdosError(
                f"{name} is not an EDOS member or ensemble. Name one that `edos train` wrote; "
                "stock models, exports among them, load with transformers' `pipeline`."
            )
        try:
            check_format(config)
        except ValueError as error:
            raise EdosError(f"Cannot load {name}. {error}") from error
    return config


def read_tokenizer(folder: Path) -> dict[str, str]:
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    backend = (folder / "tokenizer.json").read_text(encoding="utf-8")
    return {"backend": backend, "normaliser": settings["normaliser"], "pad_token": settings["pad_token"]}


@contextmanager
def loading(name: str | Path) -> Iterator[None]:
    """Say in one line that a model's files are damaged."""
    try:
        yield
    except (EdosError, ImportError, MemoryError):
        raise
    except Exception as error:  # tokenizers and safetensors raise nothing narrower
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise EdosError(f"Cannot load {name} ({cause}). Copy or download it again.") from error
