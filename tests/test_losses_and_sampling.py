"""Losses, the sampler, calibration and member selection."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from edos_models.errors import EdosError
from edos_models.evaluation import calibration
from edos_models.evaluation.metrics import macro_f1
from edos_models.evaluation.selection import Vote
from edos_models.training.losses import LOSSES, balanced_weights, bce, cross_entropy, focal
from edos_models.training.sampling import EpochSampler
from edos_models.training.settings import MemberSettings

LOGITS = torch.randn(6, 4, generator=torch.Generator().manual_seed(0))
GOLD = torch.tensor([0, 1, 2, 3, 1, 1])
TARGETS = torch.eye(4)[GOLD]


def test_cross_entropy_and_focal_follow_their_formulas():
    plain = functional.cross_entropy(LOGITS, GOLD, reduction="none")
    torch.testing.assert_close(cross_entropy(LOGITS, TARGETS).sum(1), plain)
    torch.testing.assert_close(focal(LOGITS, TARGETS).sum(1), (1 - (-plain).exp()) ** 2 * plain)


def test_bce_is_torchs_on_one_logit_and_on_many():
    z, sexist = LOGITS[:, 0], GOLD % 2
    pair = torch.stack([torch.zeros(6), z], dim=1)
    stock = functional.binary_cross_entropy_with_logits
    torch.testing.assert_close(
        bce(pair, torch.eye(2)[sexist]).sum(1), stock(z, sexist.float(), reduction="none")
    )
    torch.testing.assert_close(bce(LOGITS, TARGETS).sum(), stock(LOGITS, TARGETS, reduction="sum"))


@pytest.mark.parametrize("loss", LOSSES.values())
def test_a_post_without_a_label_costs_nothing(loss):
    assert loss(LOGITS * 1000, torch.zeros(6, 4)).abs().sum() == 0


def test_class_weights_are_balanced_and_skip_absent_classes():
    assert balanced_weights(np.eye(3)[[0, 0, 0, 1]]) == pytest.approx([2 / 3, 2, 0])


def draw(labels, epoch, **stated):
    settings = MemberSettings.of({"per_device_train_batch_size": 10} | stated, "unused")
    return list(EpochSampler(np.eye(2)[labels], ["a"], settings, lambda: epoch))


def test_each_epoch_has_every_sexist_post_and_the_others_take_turns():
    labels = [1] * 20 + [0] * 80
    first, second = (draw(labels, epoch, negatives=0.5) for epoch in (0, 1))
    assert len(first) == 60
    assert set(first) & set(second) == set(range(20))
    assert set(first) | set(second) == set(range(100))
    assert first == draw(labels, 0, negatives=0.5) != draw(labels, 0, negatives=0.5, seed=7)


def test_inverse_frequency_draws_the_classes_equally():
    labels = np.array([1] * 100 + [0] * 1900)
    assert labels[draw(labels, 0, sampler="inverse_frequency")].mean() == pytest.approx(0.5, abs=0.04)


def test_calibration_undoes_overconfidence_and_helps_rare_classes():
    random = np.random.default_rng(0)
    true = random.normal(size=(5000, 4)) + np.log([0.6, 0.3, 0.07, 0.03])
    gold = (true + random.gumbel(size=true.shape)).argmax(axis=1)
    scale, shift = calibration.fit(3 * true, gold, np.bincount(gold))
    assert scale == pytest.approx(1 / 3, abs=0.03)
    assert macro_f1(gold, (true + shift).argmax(axis=1)) > macro_f1(gold, true.argmax(axis=1)) + 0.01


def test_selection_applies_floors_top_k_and_searched_weights():
    gold = np.array([0, 1] * 10)
    wrong = {"good": 1, "fair": 5, "poor": 14}
    logits = {name: np.eye(2)[np.where(np.arange(20) < n, 1 - gold, gold)] for name, n in wrong.items()}
    assert Vote(min_macro_f1={"a": 0.7}).choose("a", logits, gold) == (["fair", "good"], None)
    assert Vote(min_mcc={"a": 0.8}).choose("a", logits, gold)[0] == ["good"]
    assert Vote(top_k=1).choose("a", logits, gold)[0] == ["good"]
    logits["fair"] *= 1.5
    voters, weights = Vote("weighted", search_weights=True, top_k=2).choose("a", logits, gold)
    assert voters[np.argmax(weights)] == "good"
    with pytest.raises(EdosError, match="No member reaches"):
        Vote(min_macro_f1={"a": 0.99}).choose("a", logits, gold)
