import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_engines import POSTS, reference, save_member
from tokenizers import Tokenizer, normalizers
from transformers import AutoTokenizer, pipeline

from edos_models import EdosError
from edos_models.inference import export as exporting
from edos_models.inference.export import export
from edos_models.inference.runtime import open_session
from edos_models.inference.sources import find
from edos_models.model.taxonomy import LABELS


@pytest.fixture(scope="module")
def exported(member, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "stock"
    export(member, folder)
    return folder


@pytest.fixture(scope="module")
def tokenizer(exported):
    return AutoTokenizer.from_pretrained(exported)


def test_the_literal_pipeline_needs_neither_this_package_nor_remote_code(exported, member):
    script = f"""
import json, sys
sys.modules["edos_models"] = None
from transformers import pipeline
classify = pipeline("text-classification", model={str(exported)!r})
answers = classify({POSTS!r}, top_k=None, batch_size=3)
classify("thanks to all of you " * 500)
scores = [{{answer["label"]: answer["score"] for answer in row}} for row in answers]
print(json.dumps([type(classify.model).__name__, scores]))
"""
    name, scores = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert name == "BertForSequenceClassification"
    assert [row["sexist"] for row in scores] == pytest.approx(reference(member, POSTS)["a"][:, 1], abs=1e-4)
    assert not list(exported.glob("*.py"))
    assert len({path.stat().st_mode for path in exported.iterdir()}) == 1


def test_onnx_answers_as_the_member_on_a_padded_batch(exported, member, tokenizer):
    batch = tokenizer(POSTS, padding=True, return_tensors="np")
    (logits,) = open_session(str(exported / "model.onnx")).run(["logits"], dict(batch))
    assert 1 / (1 + np.exp(-logits[:, 1])) == pytest.approx(reference(member, POSTS)["a"][:, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("architecture", "task"), [("roberta", "b"), ("albert", "c"), ("deberta", "a"), ("deberta-v3", "b")]
)
def test_other_architectures_and_tasks(backbones, tmp_path, architecture, task):
    source = save_member(backbones[architecture], tmp_path / "member")
    export(source, tmp_path / "stock", task)
    classify = pipeline("text-classification", model=str(tmp_path / "stock"))
    expected = reference(source, POSTS)[task]
    assert [row["label"] for row in classify(POSTS)] == [LABELS[task][i] for i in expected.argmax(axis=1)]
    assert [row["score"] for row in classify(POSTS)] == pytest.approx(expected.max(axis=1), abs=1e-4)
    assert len(classify("thanks to all of you " * 500, truncation=True)) == 1


def test_text_that_fits_the_backbone_is_not_cut(tokenizer):
    assert len(tokenizer("the " * 510)["input_ids"]) == len(tokenizer("the " * 900)["input_ids"]) == 512


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from(["the", "a", " ", "\n", "qzx", "!", "🙂", "é", "女", "ﷺ", "[SEP]"]), min_size=1)
)
def test_no_text_outgrows_the_backbone(tokenizer, pieces):
    assert len(tokenizer("".join(pieces) * 600)["input_ids"]) <= 512


@pytest.mark.parametrize("unit", [". ", "!", "😀 ", "you ", "女"])
def test_spam_does_not_overwhelm_a_full_vocabularys_tokenizer(unit):
    (saved,) = find("builtin").members.values()
    backend = Tokenizer.from_str(saved.tokenizer["backend"])
    assert (
        normalizers.Replace(exporting.excess(backend, 510), "").normalize_str(unit * 600)
        == (unit * 510).strip()
    )


def test_nothing_is_overwritten(member, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for output in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(EdosError, match="overwrites nothing"):
            export(member, output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_export_that_answers_differently_leaves_nothing(member, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "EPSILON", 4.0)
    with pytest.raises(EdosError, match="differ"):
        export(member, tmp_path / "stock")
    assert not list(tmp_path.iterdir())


def test_what_no_stock_model_can_hold_is_refused(run, member, backbones, tmp_path):
    paper = shutil.copytree(member, tmp_path / "paper")
    config = paper / "tokenizer_config.json"
    config.write_text(config.read_text().replace('"light"', '"paper"'))
    for source, task, message in [
        (run, "a", "is a vote"),
        (run / "ensemble-a", "a", "is a vote"),
        (next(run.glob("members/*lstm*")), "a", "bi_lstm head"),
        (paper, "a", "paper normaliser"),
        (save_member(backbones["modernbert"], tmp_path / "modern"), "a", "modernbert backbone"),
        (save_member(backbones["bert"], tmp_path / "single", tasks="b"), "a", "no task a"),
    ]:
        with pytest.raises(EdosError, match=message):
            export(source, tmp_path / "stock", task)
    assert not (tmp_path / "stock").exists()
