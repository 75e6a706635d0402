import csv
import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from edos_models import Classifier, EdosError
from edos_models.data import official
from edos_models.data.labelled import Columns
from edos_models.data.splits import load_scored
from edos_models.evaluation.evaluate import evaluate
from edos_models.evaluation.summary import summarise
from edos_models.evaluation.thresholds import threshold_for
from edos_models.model.taxonomy import LABELS

HEADER = ("rewire_id", "text", "label_sexist", "label_category")
# A post's text is the scripted model's answer: its p_sexist, then the index of its category.
POSTS = [
    ("found", "0.9 1", "sexist", "2"),
    ("missed", "0.2 2", "sexist", "3"),
    ("wrongly-flagged", "0.6 1", "not sexist", "none"),
    ("passed", "0.1 0", "not sexist", "none"),
]


class Scripted:
    tasks = ("a", "b")

    def member_probabilities(self, texts):
        return {"scripted": self.probabilities(texts)}

    def combine(self, members):
        return members["scripted"]

    def probabilities(self, texts):
        answers = np.array([(text.strip() or "1 0").split() for text in texts], dtype=float)
        return {"a": np.c_[1 - answers[:, 0], answers[:, 0]], "b": np.eye(4)[answers[:, 1].astype(int)]}


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr(Classifier, "from_pretrained", lambda *_, **__: Scripted())


def table(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return str(path)


def submitted(path):
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["rewire_id", "label_pred"]
    assert len(dict(rows)) == len(rows)
    return dict(rows)


def test_categories_are_scored_as_in_the_competition_and_end_to_end(scripted, tmp_path):
    result = evaluate(data=table(tmp_path / "posts.csv", HEADER, *POSTS))

    a, b = json.loads(json.dumps(result, allow_nan=False))["tasks"].values()
    assert (a["macro_f1"], a["confusion"]) == (0.5, [[1, 1], [1, 1]])
    assert (b["posts"], b["macro_f1"]) == (2, 1)
    assert (b["end_to_end"]["posts"], b["end_to_end"]["macro_f1"]) == (4, pytest.approx(1 / 3))
    assert "end to end 4 0.3333" in " ".join(summarise(result).split())
    assert "--threshold 0.9000" in summarise(result)


def test_a_file_labelled_for_task_a_alone_is_scored_on_it_alone(scripted, tmp_path):
    result = evaluate(data=table(tmp_path / "own.csv", ("body", "label"), ("0.9 0", "yes"), ("0.1 0", "no")))
    assert {task: score["macro_f1"] for task, score in result["tasks"].items()} == {"a": 1}


def test_a_file_of_categories_alone_is_no_test_of_task_a(scripted, tmp_path):
    result = evaluate(data=table(tmp_path / "own.csv", ("text", "label_category"), ("0.9 1", "2")))
    assert list(result["tasks"]) == ["b"]
    assert "end to end" not in summarise(result)


def test_a_model_of_task_a_alone_refuses_a_file_of_categories(scripted, tmp_path, monkeypatch):
    monkeypatch.setattr(Scripted, "tasks", ("a",))
    with pytest.raises(EdosError, match="Add posts that are not sexist"):
        evaluate(data=table(tmp_path / "own.csv", ("text", "label_category"), ("0.9 1", "2")))


@pytest.mark.parametrize(("members", "vector"), [(["a", "b", "c"], 5), (["abc"], 2)])
def test_a_category_overrules_a_vector_only_where_a_member_answers_both(
    scripted, tmp_path, monkeypatch, members, vector
):
    votes = {"a": np.array([[0.1, 0.9]]), "b": np.eye(4)[[1]], "c": np.eye(11)[[5]]}
    by_member = {tasks: {task: votes[task] for task in tasks} for tasks in members}
    monkeypatch.setattr(Scripted, "member_probabilities", lambda *_: by_member)
    monkeypatch.setattr(Scripted, "combine", lambda *_: votes)
    data = table(tmp_path / "posts.csv", ("id", "text", "label_vector"), ("x", "a post", "3.1"))

    assert evaluate(data=data, submission=tmp_path)["tasks"]["c"]["macro_f1"] == (vector == 5)
    assert submitted(tmp_path / "test_task_c.csv") == {"x": LABELS["c"][vector]}


def test_end_to_end_needs_a_category_for_every_sexist_post(scripted, tmp_path):
    result = evaluate(data=table(tmp_path / "posts.csv", HEADER, *POSTS, ("open", "0.9 1", "sexist", "")))
    assert (result["tasks"]["b"]["posts"], "end_to_end" in result["tasks"]["b"]) == (2, False)


def test_a_blank_post_is_not_scored_but_keeps_its_row_in_a_submission(scripted, tmp_path):
    data = table(tmp_path / "posts.csv", HEADER, *POSTS, ("blank", " ", "not sexist", "none"))
    result = evaluate(data=data, submission=tmp_path)
    assert (result["blank"], result["tasks"]["a"]["posts"]) == (1, 4)
    assert submitted(tmp_path / "test_task_a.csv")["blank"] == "not sexist"


@pytest.mark.parametrize(("official_split", "asked"), [("test", None), ("dev", "dev"), ("train", None)])
def test_published_figures_appear_only_on_the_official_test_split(
    scripted, tmp_path, monkeypatch, official_split, asked
):
    data = table(tmp_path / "posts.csv", (*HEADER, "split"), *[(*post, asked or "test") for post in POSTS])
    monkeypatch.setitem(
        official.FINGERPRINTS, official_split, official.fingerprint(load_scored(data, asked)[0])
    )
    assert ("0.8746" in summarise(evaluate(data=data, split=asked))) == (official_split == "test")


@pytest.mark.parametrize("nobody", ["", "NA", "nan", "NULL"])
def test_hatecheck_counts_only_hate_against_women_as_sexism(scripted, tmp_path, nobody):
    data = table(
        tmp_path / "test_suite_cases.csv",
        ("", "functionality", "case_id", "test_case", "label_gold", "target_ident"),
        (0, "slur_h", 1, "0.9 0", "hateful", "women"),
        (1, "slur_h", 2, "0.1 0", "hateful", "women"),
        (2, "slur_h", 3, "0.1 0", "hateful", "immigrants"),
        (3, "slur_h", 4, "0.2 0", "hateful", "Muslims"),
        (4, "target_obj_nh\x1b[2J", 5, "0.1 0", "non-hateful", nobody),
    )
    result = evaluate(data=data)

    assert list(result["hatecheck"]["functionalities"].values()) == [
        {"expected": "sexist", "posts": 2, "accuracy": 0.5},
        {"expected": "not sexist", "posts": 1, "accuracy": 1},
    ]
    assert (result["hatecheck"]["other_groups"], result["unlabelled"]) == ({"posts": 2, "flagged": 0}, 0)
    assert result["tasks"]["a"]["confusion"] == [[1, 0], [1, 1]]
    assert "\x1b" not in summarise(result)


@pytest.mark.parametrize("seed", range(3))
def test_a_submission_joins_labels_to_ids_in_any_row_order(scripted, tmp_path, seed):
    data = table(tmp_path / "posts.csv", HEADER, *random.Random(seed).sample(POSTS, len(POSTS)))
    evaluate(data=data, submission=tmp_path / "out")

    assert submitted(tmp_path / "out/test_task_a.csv") == {
        "found": "sexist",
        "missed": "not sexist",
        "wrongly-flagged": "sexist",
        "passed": "not sexist",
    }
    assert submitted(tmp_path / "out/test_task_b.csv") == {"found": "2. derogation", "missed": "3. animosity"}


def test_unlabelled_entries_give_the_submission_of_their_own_split_and_task(scripted, tmp_path):
    data = table(tmp_path / "dev_task_b_entries.csv", HEADER[:2], ("007", "0.1 3"))
    with pytest.raises(EdosError, match="no labels"):
        evaluate(data=data)

    result = evaluate(data=data, submission=tmp_path)

    assert result["files"] == [str(tmp_path / "dev_task_b.csv")]
    assert submitted(tmp_path / "dev_task_b.csv") == {"007": "4. prejudiced discussions"}
    assert summarise(result).endswith("dev_task_b.csv")


def test_a_file_of_dev_rows_gives_a_dev_submission(scripted, tmp_path):
    data = table(tmp_path / "posts.csv", (*HEADER[:2], "split"), ("007", "0.1 3", "val"))
    assert evaluate(data=data, submission=tmp_path)["files"][0] == str(tmp_path / "dev_task_a.csv")


def test_one_tasks_entries_and_labels_are_scored_on_that_task_alone(scripted, tmp_path):
    data = table(tmp_path / "dev_task_b_entries.csv", HEADER[:2], ("x", "0.1 1"), ("y", "0.1 2"))
    table(tmp_path / "dev_task_b_labels.csv", ("rewire_id", "label"), ("y", "3"), ("x", "2"))
    assert {task: score["macro_f1"] for task, score in evaluate(data=data)["tasks"].items()} == {"b": 1}

    table(tmp_path / "dev_task_b_labels.csv", ("rewire_id", "gold"), ("y", "3"), ("x", "2"))
    assert evaluate(data=data, columns=Columns(label="gold"))["tasks"]["b"]["macro_f1"] == 1


@pytest.mark.parametrize(
    ("column", "ids", "message"),
    [
        ("id", "xx", "is on 2 posts"),
        ("id", ["x", ""], "no id"),
        ("id", ["x", "NA"], "no id"),
        ("rewire_id", ["x", "nan"], "no id"),
        ("day", "xy", "no ids"),
    ],
)
def test_a_submission_needs_an_id_for_each_post(scripted, tmp_path, column, ids, message):
    data = table(tmp_path / "posts.csv", (column, "text"), *[(name, "0.5 0") for name in ids])
    with pytest.raises(EdosError, match=message):
        evaluate(data=data, submission=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_no_row_goes_unscored_unsaid(scripted, tmp_path):
    rows = [("text", "label", "split"), ("0.9 1", "1", "test"), ("0.2 1", "", "test")]
    result = evaluate(data=table(tmp_path / "marked.csv", *rows))
    assert "2 posts, of which 1 unlabelled" in summarise(result)
    assert result["threshold"]["found"] is None  # no post is known to be harmless
    with pytest.raises(EdosError, match="unknown split 'tset'"):
        evaluate(data=table(tmp_path / "typo.csv", *rows, ("0.1 0", "0", "tset")))
    with pytest.raises(EdosError, match="needs a file"):
        evaluate(data=os.devnull)


def test_a_submission_never_replaces_the_data(scripted, tmp_path):
    data = table(tmp_path / "test_task_b.csv", HEADER, *POSTS)
    with pytest.raises(EdosError, match="never overwritten"):
        evaluate(data=data, submission=tmp_path)
    assert "label_sexist" in (tmp_path / "test_task_b.csv").read_text()


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=1, max_size=20), st.floats(0.05, 1))
def test_the_printed_threshold_gives_the_precision_with_the_best_recall(posts, wanted):
    positive, scores = map(np.array, zip(*posts, strict=True))
    flagged = scores >= np.arange(10_001)[:, None] / 10_000
    hits = (flagged & positive).sum(axis=1)
    enough = hits / np.maximum(flagged.sum(axis=1), 1) >= wanted

    found = threshold_for(wanted, positive, scores)

    assert bool(found) == enough.any()
    if found:
        chosen = positive[scores >= float(f"{found['threshold']:.4f}")]
        assert chosen.mean() == found["precision"] >= wanted
        assert chosen.sum() == hits[enough].max()


def test_a_runs_scores_are_those_of_the_labels_that_users_get(run):
    posts = [post for post in load_scored("sample", None)[0] if post.a]
    predictions = Classifier.from_pretrained(run).predict([post.text for post in posts], threshold=0)

    tasks = evaluate(run, "sample")["tasks"]

    gold, vectors = [LABELS["c"][post.c] for post in posts], [p.vector for p in predictions]
    assert tasks["c"]["macro_f1"] == pytest.approx(f1_score(gold, vectors, average="macro"))
    assert list(evaluate(run / "ensemble-b", "sample")["tasks"]) == ["b"]


def test_a_small_model_is_evaluated_without_the_heavy_libraries(member):
    heavy = ["torch", "transformers", "datasets", "evaluate", "sklearn", "matplotlib"]
    code = f"import sys; sys.modules.update(dict.fromkeys({heavy})); from edos_models.cli import main; main()"
    flags = ["evaluate", "--model", member, "--data", "sample", "--device", "cpu", "--json"]
    done = subprocess.run([sys.executable, "-c", code, *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert list(json.loads(done.stdout)["tasks"]) == ["a", "b", "c"]


@pytest.mark.parametrize(("asked", "name"), [("val", "dev"), ("testing", "test")])
def test_a_submission_takes_the_splits_usual_name(scripted, tmp_path, asked, name):
    data = table(tmp_path / "posts.csv", (*HEADER, "split"), *[(*post, name) for post in POSTS])
    assert (
        str(tmp_path / f"{name}_task_a.csv") in evaluate(data=data, split=asked, submission=tmp_path)["files"]
    )
