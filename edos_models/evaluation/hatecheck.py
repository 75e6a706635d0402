"""HateCheck (Röttger et al. 2021): short cases, each of which tests one functionality.

Its "hateful" equals our "sexist" only where the target is women, so cases about other groups are set apart.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..data.labelled import Post, read_ids
from ..data.labels import is_missing, spelling
from ..data.tables import Table
from ..model.taxonomy import LABELS


@dataclass(frozen=True)
class HateCheck:
    """`functionalities` holds, by id, only the cases about women or about no protected group."""

    functionalities: dict[str, str]

    @classmethod
    def of(cls, table: Table) -> "HateCheck | None":
        found = table.find("functionality", "target_ident")
        if len(found) != 2:
            return None
        functionality, target = found
        rows = list(table.rows)
        cases = zip(read_ids(table, rows), (row.cells for row in rows), strict=True)
        return cls(
            {
                name: str(case[functionality])
                for name, case in cases
                if is_missing(case[target]) or spelling(case[target]) == "women"
            }
        )

    def in_scope(self, posts: Sequence[Post]) -> list[Post]:
        """The same posts, with no label on those about other groups."""
        return [post if post.id in self.functionalities else replace(post, a=None) for post in posts]

    def score(self, posts: Sequence[Post], predicted: Sequence[int]) -> dict[str, Any]:
        right, others = defaultdict(list), []
        for post, label in zip(posts, predicted, strict=True):
            if post.id not in self.functionalities:
                others.append(label)
            elif post.a is not None:
                right[self.functionalities[post.id], post.a].append(label == post.a)
        return {
            "functionalities": {
                name: {"expected": LABELS["a"][gold], "posts": len(hits), "accuracy": sum(hits) / len(hits)}
                for (name, gold), hits in right.items()
            },
            "other_groups": {"posts": len(others), "flagged": sum(others) / len(others)} if others else None,
        }
