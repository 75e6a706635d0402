"""The vote, and an ensemble of unlike members behind the stock pipeline."""

import json

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from transformers import AutoModelForSequenceClassification, pipeline

import edos_models
from edos_models.model.taxonomy import LABELS
from edos_models.model.voting import VOTINGS, vote
from edos_models.training.run import train

POSTS = ["", "She WON #goodnews 🎉", "a [SEP] b </s>", "the women's final was great " * 150, "ok"]


def test_a_majority_scores_the_share_of_votes():
    logits = np.log([[[0.6, 0.4]], [[0.6, 0.4]], [[0.01, 0.99]]])
    assert vote(logits, "majority")[0] == pytest.approx([2 / 3, 1 / 3], abs=1e-4)


def test_a_tie_goes_to_the_higher_mean_probability():
    assert vote(np.log([[[0.6, 0.4]], [[0.1, 0.9]]]), "majority").argmax() == 1


def test_a_weighted_vote_averages_probabilities():
    assert vote(np.log([[[0.6, 0.4]], [[0.2, 0.8]]]), "weighted", [3, 1])[0] == pytest.approx([0.5, 0.5])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(float, (3, 2, 4), elements=st.floats(-50, 50)), st.sampled_from(VOTINGS))
def test_scores_sum_to_one_whatever_the_members_order(logits, voting):
    assert vote(logits, voting).sum(axis=1) == pytest.approx(1)
    assert vote(logits, voting) == pytest.approx(vote(logits[::-1], voting))


@pytest.fixture(scope="module")
def mixed(backbones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    members = [
        {"backbone": str(backbones["xlnet"]), "head": "bi_lstm"},
        {"backbone": str(backbones["roberta"]), "normaliser": "paper", "head": "weighted_layers"},
        {"backbone": str(backbones["deberta-v3"]), "task": "b", "loss": "focal", "class_weights": True},
    ]
    recipe = {"members": members, "vote": {"voting": "weighted", "search_weights": True}}
    (folder / "mixed.yaml").write_text(yaml.safe_dump(recipe))
    flags = f"--recipe {folder}/mixed.yaml --data sample --max_steps 6 --learning_rate 3e-3 --bf16 false"
    edos_models.register()
    return train([*flags.split(), "--output_dir", str(folder / "run")])


def scores(folder, posts, batch_size=1, model=None):
    classify = pipeline("text-classification", model=model or str(folder), tokenizer=str(folder))
    answers = classify(posts, top_k=None, batch_size=batch_size)
    return np.array([[s["score"] for s in sorted(answer, key=lambda s: s["label"])] for answer in answers])


@pytest.mark.parametrize("batch_size", [1, 4])
def test_the_pipeline_gives_the_weighted_mean_of_the_members(mixed, batch_size):
    chosen = json.loads((mixed / "metrics.json").read_text())["ensembles"]["b"]
    members = [
        scores(folder, POSTS, model=AutoModelForSequenceClassification.from_pretrained(folder, task="b"))
        for folder in (mixed / "members" / name for name in chosen["members"])
    ]
    assert len(members) == 3
    expected = np.average(members, axis=0, weights=chosen["weights"])
    assert scores(mixed / "ensemble-b", POSTS, batch_size) == pytest.approx(expected, abs=1e-5)


def test_the_pipeline_takes_a_dtype_and_a_device(mixed):
    classify = pipeline(
        "text-classification", model=str(mixed / "ensemble-a"), dtype=torch.bfloat16, device="cpu"
    )
    assert {parameter.dtype for parameter in classify.model.parameters()} == {torch.bfloat16}
    assert classify("a post")[0]["label"] in LABELS["a"]


def test_an_ensemble_can_be_saved_again(mixed, tmp_path):
    pipeline("text-classification", model=str(mixed / "ensemble-c")).save_pretrained(tmp_path)
    assert scores(tmp_path, POSTS) == pytest.approx(scores(mixed / "ensemble-c", POSTS))
    assert not [path for path in tmp_path.glob("*.json") if str(mixed) in path.read_text()]


def test_ensembles_of_the_same_members_share_their_weights(run):
    assert (run / "ensemble-a/model.safetensors").samefile(run / "ensemble-c/model.safetensors")
