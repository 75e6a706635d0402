"""Verdicts on raw posts, from any kind of saved model."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..data.sources import encodable
from ..errors import EdosError
from ..model.taxonomy import CATEGORY_OF, LABELS, columns
from ..model.voting import softmax
from . import evidence
from .fast_engine import FastEngine, suits
from .posts import batches, checked
from .prediction import Evidence, Prediction, decide
from .sources import SavedMember, SavedModel, find, loading

# By member and text, the logits that one call has computed, so that no member scores a text twice.
Memo = dict[str, dict[str, np.ndarray]]

# By member and task, probabilities [posts, classes].
ByMember = dict[str, dict[str, np.ndarray]]


class Engine(Protocol):
    def logits(self, texts: list[str]) -> np.ndarray: ...


class Classifier:
    """Safe to share between threads. It pickles as its model's name, which the receiver loads again."""

    def __init__(self, saved: SavedModel, device: str | None = None) -> None:
        if not isinstance(saved, SavedModel):
            raise EdosError("Load a model with Classifier.from_pretrained(model).")
        self.tasks = tuple(saved.votes)
        self._saved, self._device = saved, device
        self._stamps = [member.stamp() for member in saved.members.values()]
        self._engines = {name: start_engine(member, device) for name, member in saved.members.items()}

    @classmethod
    def from_pretrained(cls, model: str | Path | None = None, *, device: Any = None) -> "Classifier":
        """`model` is the folder of a member, ensemble or run, a Hub id, or None for the built-in model."""
        if isinstance(device, int):  # as `pipeline` reads it
            device = "cpu" if device < 0 else f"cuda:{device}"
        return cls(find(model), None if device is None else str(device))

    def predict(
        self, texts: str | Iterable[str | None], *, threshold: float = 0.5, explain: bool = False
    ) -> list[Prediction]:
        """One prediction per text, in order. A post is flagged if its `p_sexist` reaches the threshold."""
        if not 0 <= threshold <= 1:
            raise EdosError(
                f"The threshold is a probability, and {threshold} is not. Choose one from 0 to 1."
            )
        posts = checked(texts)
        found: dict[str, Prediction] = {}
        for batch in batches(post for post in dict.fromkeys(posts) if post.strip()):
            found.update(zip(batch, self._judge(batch, threshold), strict=True))
        if not explain:
            return [found.get(post) or Prediction() for post in posts]
        words = {post: self._evidence(post, verdict) for post, verdict in found.items()}
        return [replace(found.get(post) or Prediction(), evidence=[*words.get(post, ())]) for post in posts]

    def probabilities(self, texts: str | Iterable[str | None]) -> dict[str, np.ndarray]:
        """By task, [posts, classes]: every task for every post, flagged or not."""
        return self.combine(self.member_probabilities(texts))

    def member_probabilities(self, texts: str | Iterable[str | None]) -> ByMember:
        """The same by member, for each task that the member was trained on."""
        posts = checked(texts)
        memo: Memo = {}
        return {
            name: {task: softmax(self._logits(name, task, posts, memo)) for task in member.config["tasks"]}
            for name, member in self._saved.members.items()
        }

    def combine(self, members: ByMember) -> dict[str, np.ndarray]:
        """From `member_probabilities` to `probabilities`, without scoring the posts again."""
        return {
            task: rule.count([members[name][task] for name in rule.members])
            for task, rule in self._saved.votes.items()
        }

    def _judge(self, posts: list[str], threshold: float) -> list[Prediction]:
        memo: Memo = {}
        fields: list[dict[str, Any]] = [{} for _ in posts]
        flagged = list(range(len(posts)))
        if "a" in self.tasks:
            scores = self._vote("a", posts, memo)
            labels = decide({"a": scores}, threshold)["a"]
            fields = [
                {"sexist": bool(label), "p_sexist": score}
                for label, score in zip(labels, scores[:, 1].tolist(), strict=True)
            ]
            flagged = np.flatnonzero(labels).tolist()

        finer = {
            task: self._vote(task, [posts[i] for i in flagged], memo) for task in self.tasks if task != "a"
        }
        chosen = decide(finer)
        if "c" in finer and "b" not in finer:  # a vector implies its category
            finer["b"] = finer["c"] @ np.eye(len(LABELS["b"]))[list(CATEGORY_OF)]
            chosen["b"] = np.array(CATEGORY_OF)[chosen["c"]]
        for task, scores in finer.items():
            name = {"b": "category", "c": "vector"}[task]
            for index, label, row in zip(flagged, chosen[task], scores, strict=True):
                fields[index] |= {name: LABELS[task][label], f"p_{name}": float(row[label])}
        return [Prediction(**known) for known in fields]

    def _evidence(self, post: str, verdict: Prediction) -> list[Evidence]:
        """For the flag or, if the model lacks task A, for its label."""
        if verdict.sexist is False:
            return []
        task = self.tasks[0]
        label = LABELS[task].index({"a": "sexist", "b": verdict.category, "c": verdict.vector}[task])

        # Log-odds keep moving where probabilities saturate, and where a majority's shares stand still.
        def strength(texts: list[str]) -> np.ndarray:
            logits = np.array(
                [self._logits(name, task, texts, {}) for name in self._saved.votes[task].members]
            )
            rest = np.logaddexp.reduce(np.delete(logits, label, axis=-1), axis=-1)
            return np.average(logits[..., label] - rest, axis=0, weights=self._saved.votes[task].weights)

        return evidence.explain(post, strength)

    def _vote(self, task: str, posts: list[str], memo: Memo) -> np.ndarray:
        rule = self._saved.votes[task]
        return rule.count([softmax(self._logits(name, task, posts, memo)) for name in rule.members])

    def _logits(self, name: str, task: str, posts: list[str], memo: Memo) -> np.ndarray:
        member, known = self._saved.members[name], memo.setdefault(name, {})
        for batch in batches([post for post in dict.fromkeys(posts) if post not in known]):
            logits = self._engines[name].logits([encodable(post) for post in batch])
            if not np.isfinite(logits).all():
                raise EdosError(f"The weights in {member.weights} give no finite score. Use another model.")
            known.update(zip(batch, logits, strict=True))
        own = columns(member.config["tasks"])[task]
        return np.array([known[post][own] for post in posts]).reshape(len(posts), len(LABELS[task]))

    @cached_property
    def _digests(self) -> list[str]:
        if self._stamps != [member.stamp() for member in self._saved.members.values()]:
            raise self._changed()
        return [member.digest() for member in self._saved.members.values()]

    def __getstate__(self) -> dict[str, Any]:
        # `datasets.map` caches by this state, so it must change when the weights do.
        return {"model": self._saved.origin, "device": self._device, "digests": self._digests}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_pretrained(state["model"], device=state["device"])))
        if self._digests != state["digests"]:
            raise self._changed()

    def _changed(self) -> EdosError:
        model = self._saved.origin or "The built-in model"
        return EdosError(f"{model} has changed since this Classifier was loaded. Load it anew.")


def start_engine(member: SavedMember, device: str | None) -> Engine:
    with loading(member.weights.parent):
        # Importing torch takes seconds, so only a machine with NVIDIA's driver is asked for its GPU.
        if suits(member) and (device == "cpu" or (device is None and not shutil.which("nvidia-smi"))):
            return FastEngine(member)
        from .torch_engine import TorchEngine, pick_device

        chosen = pick_device(device)
        return FastEngine(member) if suits(member) and chosen.type == "cpu" else TorchEngine(member, chosen)
