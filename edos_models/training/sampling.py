"""Which posts an epoch holds, and in what order."""

from collections.abc import Callable, Iterator
from math import ceil

import numpy as np
from torch.utils.data import Sampler

from ..model.taxonomy import columns
from .settings import MemberSettings


class EpochSampler(Sampler[int]):
    """A draw that depends on the seed and the epoch alone, so ranks agree and a resumed run repeats it.

    It is padded to whole updates. Every batch is then full, and the mean of batch means is the mean loss of
    the update, however that is spread over processes and accumulation steps.
    """

    def __init__(
        self, targets: np.ndarray, tasks: list[str], settings: MemberSettings, epoch: Callable[[], int]
    ) -> None:
        self.seed, self.epoch = settings.seed, epoch
        negative = targets[:, 0] > 0.5 if "a" in tasks else np.zeros(len(targets), dtype=bool)
        self.positives = np.flatnonzero(~negative)
        self.negatives = np.random.default_rng(self.seed).permutation(np.flatnonzero(negative))
        self.share = ceil(settings.negatives * len(self.negatives))
        self.odds = inverse_frequency(targets, tasks) if settings.sampler == "inverse_frequency" else None
        update = settings.train_batch_size * settings.gradient_accumulation_steps * settings.world_size
        self.size = ceil((len(self.positives) + self.share) / update) * update

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[int]:
        epoch = self.epoch()
        random = np.random.default_rng([self.seed, epoch])
        if self.odds is not None:
            return iter(random.choice(len(self.odds), self.size, p=self.odds).tolist())
        # The non-sexist posts take turns, so that all are seen before any is seen again.
        turn = np.roll(self.negatives, -epoch * self.share)[: self.share]
        return iter(np.resize(random.permutation(np.concatenate([self.positives, turn])), self.size).tolist())


def inverse_frequency(targets: np.ndarray, tasks: list[str]) -> np.ndarray:
    """Odds that make each class equally likely. A post's class is its finest label."""
    classes = np.zeros(len(targets), dtype=int)
    for at in columns(tasks).values():
        classes = np.where(targets[:, at].any(axis=1), at.start + targets[:, at].argmax(axis=1), classes)
    odds = 1 / np.bincount(classes)[classes]
    return odds / odds.sum()
