import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import ModelCard
from sklearn.metrics import f1_score

from edos_models import EdosError
from edos_models.data.runs import RunFolder
from edos_models.data.splits import load_splits
from edos_models.model.taxonomy import LABELS
from edos_models.model.voting import vote
from edos_models.publishing.cards import card, write_cards
from edos_models.publishing.record import read_record
from edos_models.training.recipe import load_recipe


@pytest.fixture
def record(run):
    return read_record(run)


def test_a_card_holds_its_runs_scores(record):
    page = ModelCard(card(record, "ensemble-b", "org/edos-ensemble-b"))
    score = record["ensembles"]["b"]["test"]

    assert (page.data.model_name, page.data.pipeline_tag) == ("edos-ensemble-b", "text-classification")
    assert {(r.metric_type, r.dataset_split): r.metric_value for r in page.data.eval_results} == {
        ("f1", "test"): round(score["macro_f1"], 4),
        ("matthews_correlation", "test"): round(score["mcc"], 4),
    }
    assert "{:.4f} to {:.4f}".format(*score["interval"]) in page.text
    for label, row in score["per_class"].items():
        assert f"| `{label}` | {row['precision']:.3f} | {row['recall']:.3f} | {row['f1']:.3f} |" in page.text
    assert all(f"** | {' | '.join(map(str, row))} |\n" in page.text for row in score["confusion"])
    assert all(f"| {name} |" in page.text for name in record["members"])
    headings = [line[3:] for line in page.text.splitlines() if line.startswith("## ")]
    assert headings == ["Usage", "Scores", "Labels", "Recipe", "Intended use", "Limits", "Credit"]


@pytest.mark.parametrize("name", ["EDOS", "sample", "own data"])
def test_only_a_run_on_edos_claims_edos_results(record, member, name):
    record["data"] |= {"name": name, "official": name == "EDOS"}
    page = ModelCard(card(record, member.name, "org/model"))

    assert {result.dataset_name for result in page.data.eval_results} == {name}
    assert ("0.8746" in page.text) == ("official EDOS test split" in page.text) == (name == "EDOS")
    assert ("not EDOS results" in page.text) == (name != "EDOS")


def test_further_data_is_stated_beside_the_scores_of_models_that_learnt_from_it(record, member):
    def beside_scores(name):
        return card(record, name, "org/model").split("## Scores")[1].split("## Labels")[0]

    record["data"] |= {
        "extra": {"sayings": 100, "guest2021_train": 4906},
        "transfer": {"goemotions_train": 9},
    }
    record["members"][member.name]["settings"]["extra"] = ["sayings", "guest2021_train"]
    other = next(name for name in record["members"] if name != member.name)

    assert "sayings: 100 posts (model-written and model-labelled)" in beside_scores("ensemble-a")
    assert "guest2021_train: 4,906 posts (Reddit posts from Guest et al. 2021" in beside_scores(member.name)
    assert "no other data" in beside_scores(other)
    assert "GoEmotions" not in beside_scores(other)  # a teacher only labels its transfer text
    record["data"]["teacher"] = "best"
    assert "GoEmotions" in beside_scores(other)


def test_a_card_says_when_it_has_only_dev_scores_or_none(record, member):
    own = record["members"][member.name]
    own |= {"dev": {"a": own["dev"]["a"]}, "test": {}}
    record["ensembles"]["c"] |= {"dev": {}, "test": {}}

    page = ModelCard(card(record, member.name, "org/model"))
    assert {(r.dataset_config, r.dataset_split) for r in page.data.eval_results} == {("task-a", "dev")}
    assert "also guided training" in page.text
    page = ModelCard(card(record, "ensemble-c", "org/model"))
    assert page.data.eval_results is None
    assert "Task C is unmeasured" in page.text
    assert all(label in page.text for label in LABELS["c"])


def test_a_recipes_description_stays_text(record):
    record["recipe"]["description"] = "<b>a</b> |\n# [b](c) _d_"
    assert r"\<b\>a\</b\> \| # \[b\](c) \_d\_" in card(record, "ensemble-a", "org/model")


@pytest.mark.parametrize(
    ("backbone", "shown"),
    [
        ("FacebookAI/roberta-base", "FacebookAI/roberta-base"),
        ("/home/ana/my models/tuned/", "tuned"),
        ("../ana/tuned", "tuned"),
        ("ana/tuned", "tuned"),
        (r"C:\Users\ana\tuned", "tuned"),
    ],
)
def test_a_backbone_is_named_by_its_hub_id_but_never_by_its_path(
    record, member, tmp_path, monkeypatch, backbone, shown
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ana/tuned").mkdir(parents=True)
    record["members"][member.name]["settings"]["backbone"] = backbone
    (tmp_path / "metrics.json").write_text(json.dumps(record))

    page = ModelCard(card(read_record(tmp_path), member.name, "org/model"))

    assert f"| backbone | {shown} |" in page.text
    assert page.data.base_model == ([shown] if shown == backbone else None)


def test_written_cards_come_with_all_that_rescoring_needs(run, record, backbones, tmp_path):
    write_cards(run, tmp_path)

    assert {path.stem for path in tmp_path.glob("*.md")} == {
        *record["members"],
        *(f"ensemble-{t}" for t in "abc"),
    }
    assert len(list(tmp_path.glob("logits/*.csv"))) == 8
    assert not [path for path in tmp_path.rglob("*.*") if str(backbones["bert"].parent) in path.read_text()]
    for task, ensemble in json.loads((tmp_path / "metrics.json").read_text())["ensembles"].items():
        indices = {post.id: getattr(post, task) for post in load_splits("sample").test}
        gold = {name: LABELS[task][index] for name, index in indices.items() if index is not None}
        _, *rows = csv.reader((tmp_path / f"test_task_{task}.csv").read_text().splitlines())
        assert sorted(name for name, _ in rows) == sorted(gold)
        rescored = f1_score([gold[name] for name, _ in rows], [label for _, label in rows], average="macro")
        assert rescored == pytest.approx(ensemble["test"]["macro_f1"])


def test_the_committed_best_run_is_its_recipe_and_can_be_rescored():
    folder = Path(__file__).parent.parent / "model_cards" / "best"
    saved, members = RunFolder(folder).metrics(), load_recipe("best").members
    assert len(members) >= 3 and members.keys() == saved["members"].keys()
    assert all(saved["members"][name]["settings"].items() >= own.items() for name, own in members.items())

    ids, gold = zip(*RunFolder(folder).scored_posts(min(members), "test"), strict=True)
    logits = [RunFolder(folder).load_logits(name, "test")["a"] for name in members]
    voted = vote(np.array(logits), "weighted").argmax(axis=1)
    submitted = dict(list(csv.reader((folder / "test_task_a.csv").read_text().splitlines()))[1:])
    assert [submitted[post] for post in ids] == [LABELS["a"][label] for label in voted]
    assert f1_score(gold, voted, average="macro") == pytest.approx(
        saved["ensembles"]["a"]["test"]["macro_f1"]
    )


def test_logits_in_another_order_are_never_misjoined(run, member, tmp_path):
    logits = shutil.copytree(run, tmp_path / "run") / "logits" / f"{member.name}.test.csv"
    header, *rows = logits.read_text().splitlines()
    logits.write_text("\n".join([header, *reversed(rows)]))
    with pytest.raises(EdosError, match="same posts"):
        write_cards(tmp_path / "run", tmp_path / "cards")


def test_cards_never_replace_the_runs_own_files(run):
    with pytest.raises(EdosError, match="another folder"):
        write_cards(run, run)


def test_cards_need_an_owner_that_the_hub_would_take(run, tmp_path):
    with pytest.raises(EdosError, match="Check --org"):
        write_cards(run, tmp_path, 'my "team"')
    assert not list(tmp_path.iterdir())


def test_cards_replace_only_earlier_cards(run, tmp_path):
    for _ in range(2):
        write_cards(run, tmp_path / "cards")
    (tmp_path / "test_task_a.csv").write_text("mine")
    with pytest.raises(EdosError, match="another folder"):
        write_cards(run, tmp_path)
    assert (tmp_path / "test_task_a.csv").read_text() == "mine"


def test_cards_are_for_a_whole_run(member, tmp_path):
    for source in ("builtin", member):
        with pytest.raises(EdosError, match="is one model"):
            write_cards(source, tmp_path)


def test_a_card_credits_only_what_the_model_learnt_from(record, member):
    assert "inherits" not in card(record, member.name, "org/model")
    record["data"]["extra"] = {"guestbook": 5, "sayings": 9}
    record["members"][member.name]["settings"] |= {"extra": ["guestbook", "sayings"], "backbone": "builtin"}
    page = card(record, member.name, "org/model")
    assert "guestbook: 5 posts (a local file)" in page
    assert "| extra | guestbook, sayings |" in page
    assert "inherits that model's training data" in page
