"""A run's folder: what it holds, and the guard against mixing or losing runs."""

import csv
import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EdosError
from ..model.limits import check_format
from ..model.taxonomy import LABELS, TASKS, columns
from .labelled import Post
from .output import whole_file

VOTED = ["metrics.json", *(f"ensemble-{task}" for task in TASKS)]
TRAINED = ["members", "logits", "transfer", "checkpoints"]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def finished(self) -> bool:
        return (self.path / "metrics.json").exists()  # Training writes it last.

    def metrics(self) -> dict[str, Any]:
        if not self.finished:
            remedy = "Finish its training" if (self.path / "recipe.json").exists() else "Name a run's folder"
            raise EdosError(f"{self.path} is not a finished run: it has no metrics.json. {remedy}.")
        saved = self.read("metrics.json")
        if not all(isinstance(saved.get(key), dict) for key in ("recipe", "data", "members", "ensembles")):
            raise EdosError(f"`edos train` did not write {self.path / 'metrics.json'}. Name a run's folder.")
        return saved

    def ensemble(self, task: str) -> Path:
        return self.path / f"ensemble-{task}"

    def member(self, name: str) -> Path:
        return self.path / "members" / name

    def checkpoints(self, name: str) -> Path:
        return self.path / "checkpoints" / name

    def admit(self, plan: dict[str, Any], overwrite: bool, revote: bool) -> None:
        """Refuse a plan that would mix with another run here, or replace files of no run."""
        if (self.path / "recipe.json").exists():
            old = self.read("recipe.json")
            added = [f"members.{name}" for name in plan["members"] if name not in old.get("members", {})]
            changed = list(differences(old, json.loads(json.dumps(plan))))
            free = ["processes", *added] if self.finished else added
            retraining = [key for key in changed if not (key.startswith("vote") or key in free)]
            if not overwrite and (blocking := retraining or ([] if revote else changed)):
                hint = "--overwrite to discard it" if retraining else "--revote to keep its members"
                raise EdosError(
                    f"{self.path} holds another run ({blocking[0]} differs). "
                    f"Name a new --output_dir, or add {hint}."
                )
        elif any((self.path / name).exists() for name in VOTED + TRAINED):
            raise EdosError(f"{self.path} holds files that a run would replace. Name a new --output_dir.")

    def claim(self, plan: dict[str, Any], overwrite: bool, revote: bool) -> None:
        """Clear what an admitted plan replaces, and make the run its own."""
        self.remove(*(VOTED + TRAINED if overwrite else VOTED if revote else []))
        self.write("recipe.json", plan)

    def remove(self, *names: str) -> None:
        for path in (self.path / name for name in names):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def read(self, name: str) -> dict[str, Any]:
        try:
            saved = json.loads((self.path / name).read_bytes())
            if not isinstance(saved, dict):
                raise ValueError("`edos train` did not write it. Name a run's folder.")
            check_format(saved)
        except ValueError as error:
            raise EdosError(f"Cannot read {self.path / name}. {error}") from error
        return saved

    def write(self, name: str, content: dict[str, Any]) -> None:
        with whole_file(self.path / name) as draft:
            draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")

    def save_logits(
        self, name: str, split: str, posts: Sequence[Post], logits: np.ndarray, tasks: Sequence[str]
    ) -> None:
        with (
            whole_file(self.path / "logits" / f"{name}.{split}.csv") as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["id", "gold_sexist", *(label for task in tasks for label in LABELS[task])])
            for post, row in zip(posts, logits, strict=True):
                writer.writerow([post.id, post.a, *(f"{logit:.3f}" for logit in row)])

    def load_logits(self, name: str, split: str) -> dict[str, np.ndarray]:
        """By task, in the order of the split's posts."""
        header, *rows = (row[2:] for row in self._logits_rows(name, split))
        logits = np.array(rows, dtype=float).reshape(len(rows), len(header))
        tasks = [task for task in TASKS if LABELS[task][0] in header]
        return {task: logits[:, at] for task, at in columns(tasks).items()}

    def scored_posts(self, name: str, split: str) -> list[tuple[str, bool]]:
        """For each row of the logits, the post's id and whether its gold label is sexist."""
        return [(row[0], row[1] == "1") for row in self._logits_rows(name, split)[1:]]

    def _logits_rows(self, name: str, split: str) -> list[list[str]]:
        with (self.path / "logits" / f"{name}.{split}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))


def weights_digest(weights: Path) -> str:
    with weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from (f"{key}.{inner}" for inner in differences(old[key], new[key]))
        elif old.get(key) != new.get(key):
            yield key
