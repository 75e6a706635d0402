"""A long post is cut into overlapping windows, and its strongest window speaks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Windows:
    ids: list[list[int]]
    bounds: list[int]  # post i owns ids[bounds[i]:bounds[i + 1]]

    @classmethod
    def cut(cls, posts: Sequence[list[int]], size: int, frame: Sequence[int], short_tail: bool) -> "Windows":
        """`frame` counts the special tokens before and after a post's text; every window repeats them.

        Without `short_tail`, a post's last window starts early enough to be full.
        """
        before, after = frame
        room = size - before - after
        ids, bounds = [], [0]
        for post in posts:
            if len(post) <= size:
                ids.append(post)
            else:
                end = len(post) - after
                # Overlapping by a third, the windows hold most sentences whole at least once.
                overlap = room // 3
                starts = [*range(before, end - overlap, room - overlap)]
                if not short_tail:
                    starts[-1] = end - room
                ids += [post[:before] + post[start : min(start + room, end)] + post[end:] for start in starts]
            bounds.append(len(ids))
        return cls(ids, bounds)

    def strongest(self, logits: np.ndarray, tasks: Sequence[str]) -> list[int]:
        """Each post's most sexist window or, for a model without task A, its most confident one."""
        if tasks[0] == "a":
            strength = logits[:, 1] - logits[:, 0]
        else:
            strength = logits.max(axis=1) - np.logaddexp.reduce(logits, axis=1)
        return [start + int(strength[start:end].argmax()) for start, end in pairwise(self.bounds)]
