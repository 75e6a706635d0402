"""All the text that a run reads, loaded and checked before any training starts."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..data.labelled import Columns, Post, read_posts, read_texts, without_flags
from ..data.splits import Splits, load_splits, usable, without
from ..errors import EdosError
from .distillation import transfer_texts
from .recipe import Recipe
from .teacher import digest


@dataclass(frozen=True)
class Inputs:
    splits: Splits
    columns: Columns
    extra: dict[str, list[Post]]
    unlabelled: dict[str, list[Post]]
    transfer: list[str]

    @classmethod
    def load(cls, recipe: Recipe, data: str | None, columns: Columns) -> "Inputs":
        splits = load_splits(data, columns)
        held_out = splits.dev + splits.test
        sources = sorted({source for member in recipe.members.values() for source in member.get("extra", [])})
        with without_flags():
            extra = {source: without(usable(read_posts(source)), held_out) for source in sources}
        if empty := [source for source, posts in extra.items() if not posts]:
            raise EdosError(
                f"{empty[0]} adds no labelled post to the training data. Leave it out of --extra."
            )
        unlabelled, transfer = {}, []
        if recipe.teacher:
            unlabelled = {file: bare(read_texts(file)) for file in recipe.transfer.files}
            posts = splits.train + [post for posts in extra.values() for post in posts]
            posts += without([post for posts in unlabelled.values() for post in posts], held_out)
            made = transfer_texts(posts, recipe.transfer.spliced)
            transfer = [post.text for post in without(bare(made), held_out)]
        return cls(splits, columns, extra, unlabelled, transfer)

    def extra_for(self, sources: list[str]) -> list[Post]:
        return [post for source in sources for post in self.extra[source]]

    def fingerprint(self) -> dict[str, Any]:
        return {
            "sha256": self.splits.sha256,
            "columns": asdict(self.columns),
            "transfer": digest(self.transfer),
        }

    def describe(self) -> dict[str, Any]:
        """For the record that is published, so without paths."""
        splits = self.splits
        return {
            "name": splits.name,
            "sha256": splits.sha256,
            "official": splits.official,
            "posts": {"train": len(splits.train), "dev": len(splits.dev), "test": len(splits.test)},
            "extra": {Path(source).stem: len(posts) for source, posts in self.extra.items()},
            "transfer": {Path(source).stem: len(texts) for source, texts in self.unlabelled.items()},
        }


def bare(texts: list[str]) -> list[Post]:
    return [Post("", text) for text in texts if text.strip()]
