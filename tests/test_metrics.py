import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from edos_models.evaluation.hub_metric import EdosMetric
from edos_models.evaluation.metrics import macro_f1, score, score_end_to_end
from edos_models.model.taxonomy import LABELS


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)), min_size=1, max_size=60))
def test_scores_equal_scikit_learns(pairs):
    gold, predicted = np.array(pairs).T
    result = score("c", gold, np.eye(11)[predicted])

    assert result["macro_f1"] == pytest.approx(reference.f1_score(gold, predicted, average="macro"))
    assert result["macro_f1"] == pytest.approx(macro_f1(gold, predicted))
    assert result["mcc"] == pytest.approx(reference.matthews_corrcoef(gold, predicted))
    assert result["confusion"] == reference.confusion_matrix(gold, predicted, labels=range(11)).tolist()
    expected = reference.precision_recall_fscore_support(gold, predicted, labels=range(11))
    assert tuple(result["per_class"]) == LABELS["c"]
    np.testing.assert_allclose(
        [list(row.values()) for row in result["per_class"].values()], np.transpose(expected)
    )


def test_interval_equals_a_plain_bootstrap_over_posts():
    random = np.random.default_rng(1)
    gold = random.choice(4, 500, p=[0.1, 0.45, 0.35, 0.1])
    predicted = np.where(random.random(500) < 0.6, gold, random.integers(4, size=500))
    plain = [macro_f1(gold[rows], predicted[rows]) for rows in random.integers(500, size=(2000, 500))]

    result = score("b", gold, np.eye(4)[predicted])

    assert result["interval"] == pytest.approx(np.percentile(plain, [2.5, 97.5]), abs=0.005)
    assert result == score("b", gold[::-1], np.eye(4)[predicted[::-1]])


def test_calibration_error_weighs_each_bins_gap_by_its_posts():
    probabilities = np.array([[0.25, 0.75]] * 4 + [[1.0, 0.0]])
    result = score("a", np.array([1, 1, 0, 0, 0]), probabilities)
    assert result["calibration_error"] == pytest.approx(4 / 5 * (0.75 - 0.5))


def test_given_labels_are_scored_instead_of_the_likeliest():
    result = score("a", np.array([0, 1]), np.array([[0.25, 0.75]] * 2), predicted=np.array([0, 1]))
    assert (result["macro_f1"], result["calibration_error"]) == (1, pytest.approx(0.5))


def test_end_to_end_charges_for_misses_and_false_flags_but_gives_nothing_for_harmless_posts():
    gold = np.array([-1] * 50 + [-1, 0, 0, 1])
    predicted = np.array([-1] * 50 + [1, 0, -1, 1])
    result = score_end_to_end("b", gold, predicted)
    assert result["macro_f1"] == pytest.approx(2 / 3)
    assert result["confusion"][0] == [50, 0, 1, 0, 0]


def test_no_posts_give_zeros_and_not_nan():
    result = score("b", np.array([], dtype=int), np.empty((0, 4)))
    assert json.loads(json.dumps(result, allow_nan=False))["interval"] == [0, 0]


def test_metrics_used_side_by_side_keep_their_own_batches():
    first, second = EdosMetric(), EdosMetric()
    first.add_batch(predictions=[0, 1], references=[0, 1])
    assert second.compute(predictions=np.array([1, 0]), references=[0, 1]) == {"macro_f1": 0, "mcc": -1}
    assert first.compute(predictions=[1, 1], references=[0, 1]) == pytest.approx(
        {"macro_f1": (2 / 3 + 4 / 5) / 2, "mcc": 3**-0.5}
    )
