import json
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hub import Hub, Repo
from huggingface_hub import constants
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from test_engines import POSTS, reference, save_member
from transformers import pipeline

import edos_models
from edos_models import Classifier, EdosError, Prediction
from edos_models.data.labelled import read_texts
from edos_models.inference import posts, sources
from edos_models.inference.prediction import decide
from edos_models.inference.torch_engine import TorchEngine
from edos_models.model.limits import MAX_CHARACTERS
from edos_models.model.taxonomy import LABELS

SAMPLE = read_texts("sample")[::12]


@pytest.fixture(scope="module")
def fast(member):
    return Classifier.from_pretrained(member, device="cpu")


@pytest.fixture(scope="module")
def whole(run):
    return Classifier.from_pretrained(run)


@pytest.fixture
def copy(member, tmp_path):
    return shutil.copytree(member, tmp_path / "copy")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_vector_is_the_best_within_the_category():
    vectors = np.array([[0.5, 0, 0.1, 0.3, 0.1, 0, 0, 0, 0, 0, 0]])
    assert decide({"b": np.array([[0.3, 0.7, 0, 0]]), "c": vectors}) == {"b": [1], "c": [3]}
    assert decide({"c": vectors}) == {"c": [0]}


def test_predictions_follow_the_probabilities(fast):
    scores = fast.probabilities(SAMPLE)
    predictions = fast.predict(SAMPLE)
    assert [p.p_sexist for p in predictions] == scores["a"][:, 1].tolist()
    assert [p.sexist for p in predictions] == (scores["a"].argmax(axis=1) == 1).tolist()
    for p, categories, vectors in zip(
        fast.predict(SAMPLE, threshold=0), scores["b"], scores["c"], strict=True
    ):
        assert (p.sexist, p.category, p.p_category) == (
            True,
            LABELS["b"][categories.argmax()],
            categories.max(),
        )
        assert (p.vector[0], p.p_vector) == (p.category[0], vectors[LABELS["c"].index(p.vector)])


def test_only_flagged_posts_have_a_category(fast):
    middle = np.median(fast.probabilities(SAMPLE)["a"][:, 1])
    predictions = fast.predict(SAMPLE, threshold=middle)
    assert {p.sexist for p in predictions} == {True, False}
    for p in predictions:
        assert p.sexist is bool(p.p_sexist >= middle)
        assert p.sexist or p == Prediction(False, p.p_sexist)


def test_a_prediction_is_ready_for_json(fast):
    plain, explained = (
        fast.predict(POSTS[1], threshold=0, explain=flag)[0].to_dict() for flag in (False, True)
    )
    assert list(plain) == ["sexist", "p_sexist", "category", "p_category", "vector", "p_vector"]
    assert json.loads(json.dumps(explained)) == plain | {"evidence": explained["evidence"]}


@pytest.mark.parametrize("task", "abc")
def test_a_run_an_ensemble_and_the_pipeline_agree(run, whole, task):
    edos_models.register()
    answers = pipeline("text-classification", model=str(run / f"ensemble-{task}"))(POSTS, top_k=None)
    expected = [[{a["label"]: a["score"] for a in row}[label] for label in LABELS[task]] for row in answers]
    ensemble = Classifier.from_pretrained(run / f"ensemble-{task}")
    assert ensemble.tasks == (task,)
    for classifier in (whole, ensemble):
        assert classifier.probabilities(POSTS)[task] == pytest.approx(np.array(expected), abs=1e-4)


def test_members_answer_as_they_do_alone(run, whole):
    answers = whole.member_probabilities(POSTS)
    assert set(answers) == {path.name for path in (run / "members").iterdir()}
    for name, scores in answers.items():
        assert scores["b"] == pytest.approx(reference(run / "members" / name, POSTS)["b"], abs=1e-4)


@pytest.fixture
def scored(monkeypatch):
    """The texts of each call to the torch engine."""
    calls, logits = [], TorchEngine.logits
    monkeypatch.setattr(TorchEngine, "logits", lambda self, texts: calls.append(texts) or logits(self, texts))
    return calls


def test_each_member_scores_each_text_once(whole, scored):
    whole.predict(POSTS * 3, threshold=0)
    assert scored == [POSTS] * 4


def test_members_for_b_and_c_see_only_flagged_posts(run, tmp_path, scored):
    copy = shutil.copytree(run, tmp_path / "run")
    members = json.loads((copy / "ensemble-a" / "config.json").read_text())["members"]
    change_config(copy / "ensemble-a", members={f"a-{name}": config for name, config in members.items()})
    classifier = Classifier.from_pretrained(copy)
    scores = classifier.probabilities(POSTS)["a"][:, 1]
    scored.clear()
    classifier.predict(POSTS, threshold=scores.max())
    assert scored == [POSTS] * 4 + [[POSTS[scores.argmax()]]] * 4


@pytest.mark.parametrize(
    ("task", "filled"),
    [("a", "sexist p_sexist"), ("b", "category p_category"), ("c", "category p_category vector p_vector")],
)
def test_a_single_task_model_fills_what_it_can(backbones, tmp_path, task, filled):
    folder = save_member(backbones["bert"], tmp_path, tasks=task)
    classifier = Classifier.from_pretrained(folder)
    assert classifier.probabilities(POSTS)[task] == pytest.approx(reference(folder, POSTS)[task], abs=0.02)
    for p in classifier.predict(POSTS, threshold=0, explain=True):
        assert [name for name, value in p.to_dict().items() if value is not None] == [
            *filled.split(),
            "evidence",
        ]
        assert p.vector is None or (p.vector[0] == p.category[0] and p.p_vector < p.p_category)


def test_the_default_is_the_built_in_model():
    default, named = (
        Classifier.from_pretrained(device="cpu"),
        Classifier.from_pretrained("builtin", device=-1),
    )
    assert default.predict(POSTS) == named.predict(POSTS)
    assert str(sources.BUILTIN).encode() not in pickle.dumps(default)


def test_blank_and_missing_posts_keep_their_place(fast):
    *blanks, last = fast.predict(["", " \n", None, float("nan"), pd.NA, "None"], threshold=0)
    assert (blanks, last.sexist) == ([Prediction()] * 5, True)
    assert fast.predict([]) == []
    assert fast.probabilities([])["c"].shape == (0, 11)


def test_any_column_of_text_will_do(fast):
    expected = fast.predict(POSTS)
    for texts in (iter(POSTS), tuple(POSTS), np.array(POSTS), pd.Series(POSTS, index=[9, 7, 5, 3, 1])):
        assert fast.predict(texts) == expected
    assert fast.predict(POSTS[0]) == expected[:1]


def test_batches_change_nothing(fast, monkeypatch):
    expected = fast.predict(SAMPLE * 2, threshold=0)
    monkeypatch.setattr(posts, "BATCH_CHARACTERS", 300)
    assert [p.p_vector for p in fast.predict(SAMPLE * 2, threshold=0)] == pytest.approx(
        [p.p_vector for p in expected], abs=1e-5
    )


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["fine", "x" * (MAX_CHARACTERS + 1)], "index 1 has 100,001 characters"),
        (["fine", b"bytes"], "index 1 is bytes"),
        ([7], "index 0 is int"),
        (None, "list of posts"),
        ({"text": ["fine"]}, "list of posts"),
        (pd.DataFrame({"text": ["fine"]}), "list of posts"),
    ],
)
def test_what_is_not_a_post_is_refused(fast, texts, message):
    with pytest.raises(EdosError, match=message):
        fast.predict(texts)


@pytest.mark.parametrize("threshold", [-0.1, 50, float("nan")])
def test_a_threshold_is_a_probability(fast, threshold):
    with pytest.raises(EdosError, match="from 0 to 1"):
        fast.predict(POSTS, threshold=threshold)


ODD = ["\ud83d", "\u200d", "\x00\x1b[31m", "🙂" * 300, "#" + "ab" * 2000, "你好", "[SEP]", "a" * 5000]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.text(st.characters(exclude_categories=())) | st.sampled_from(ODD), max_size=4))
def test_any_text_gets_a_whole_verdict(fast, whole, texts):
    for classifier in (fast, whole):
        for text, p in zip(texts, classifier.predict(texts, threshold=0), strict=True):
            assert (
                (0 <= p.p_sexist <= 1 and p.vector[0] == p.category[0]) if text.strip() else p == Prediction()
            )


def test_threads_get_the_same_answers(fast, whole):
    for classifier in (fast, whole):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(classifier.predict, SAMPLE[:8])) == list(map(classifier.predict, SAMPLE[:8]))


def test_a_forked_worker_gets_the_same_answers(member, run):
    classifiers = [Classifier.from_pretrained(model, device="cpu") for model in (member, run)]
    expected = [classifier.probabilities(SAMPLE)["a"] for classifier in classifiers]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for classifier, scores in zip(classifiers, expected, strict=True):
            answer = pool.apply_async(classifier.probabilities, [SAMPLE]).get(timeout=60)
            assert answer["a"] == pytest.approx(scores, abs=1e-5)


def test_a_pickle_follows_the_weights_and_not_the_working_directory(copy, monkeypatch):
    monkeypatch.chdir(copy.parent)
    classifier = Classifier.from_pretrained("copy")
    first, never_pickled = pickle.dumps(classifier), Classifier.from_pretrained("copy")
    monkeypatch.chdir(copy)
    assert pickle.loads(first).predict(POSTS) == classifier.predict(POSTS)

    tensors = load_file(copy / "model.safetensors")
    save_file(tensors | {"classifier.bias": tensors["classifier.bias"] + 1}, copy / "model.safetensors")
    assert pickle.dumps(Classifier.from_pretrained(copy)) != first
    with pytest.raises(EdosError, match="has changed"):
        pickle.loads(first)
    with pytest.raises(EdosError, match="has changed"):
        pickle.dumps(never_pickled)


def refusal(model, **options):
    with pytest.raises(EdosError) as caught:
        Classifier.from_pretrained(model, **options).predict(POSTS)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_what_is_not_our_model_is_refused(copy, backbones, tmp_path):
    assert "no model at" in refusal(tmp_path / "absent")
    assert "no model at" in refusal("absent")
    assert "no model at" in refusal("~no-such-user/model")
    assert "not an EDOS" in refusal(backbones["bert"])
    assert "cannot use the device" in refusal(copy, device="abacus")
    (tmp_path / "recipe.json").write_text("{}")
    assert "not finished" in refusal(tmp_path)
    change_config(copy, format_version=99)
    assert "Upgrade edos_models" in refusal(copy)


def test_pickled_weights_are_not_read(copy):
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    assert "lacks model.safetensors" in refusal(copy)


@pytest.mark.parametrize("head", ["last", "lstm"])
@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_file_gets_one_line(run, tmp_path, head, name):
    source = next(run.glob("members/*last-hidden*" if head == "last" else "members/*lstm*"))
    path = shutil.copytree(source, tmp_path / "copy") / name
    path.write_bytes(path.read_bytes()[:200])
    assert "Cannot load" in refusal(path.parent)


def test_missing_or_diverged_weights_give_no_verdict(run, tmp_path):
    copy = shutil.copytree(next(run.glob("members/*lstm*")), tmp_path / "copy")
    tensors = load_file(copy / "model.safetensors")
    bias = tensors.pop("classifier.bias")
    save_file(tensors, copy / "model.safetensors")
    assert "classifier.bias" in refusal(copy)
    save_file(tensors | {"classifier.bias": bias * np.nan}, copy / "model.safetensors")
    assert "no finite score" in refusal(copy)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as server:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server


def publish(hub, folder):
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    hub.repos["org/model"] = Repo(private=False, files=files | {"pytorch_model.bin": b"unread"})


def test_a_hub_id_fetches_no_code_and_then_works_offline(run, member, hub, monkeypatch):
    for folder in (member, run / "ensemble-b"):
        publish(hub, folder)
        classifier = Classifier.from_pretrained("org/model")
        expected = Classifier.from_pretrained(folder).predict(POSTS)
        assert classifier.predict(POSTS) == expected
    assert {request.rpartition(".")[2] for request in hub.requests} == {"json", "safetensors"}

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Classifier.from_pretrained("org/model").predict(POSTS) == expected
    assert pickle.loads(pickle.dumps(classifier)).predict(POSTS) == expected


def test_a_wrong_hub_id_costs_no_large_download(hub, backbones):
    assert "no such model" in refusal("org/model")
    publish(hub, backbones["bert"])
    assert "org/model is not an EDOS" in refusal("org/model")
    assert all(request.endswith("config.json") for request in hub.requests)
