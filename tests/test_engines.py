import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer

from edos_models import Classifier
from edos_models.data.labelled import read_texts
from edos_models.inference import graph, torch_engine
from edos_models.inference.fast_engine import FastEngine, close_calls, open_sessions
from edos_models.inference.runtime import open_session
from edos_models.inference.sources import find
from edos_models.inference.torch_engine import TorchEngine
from edos_models.model.configuration import EdosConfig
from edos_models.model.member import EdosMember
from edos_models.model.taxonomy import columns
from edos_models.model.tokenization import EdosTokenizer
from edos_models.model.voting import softmax
from edos_models.training.building import describe
from edos_models.training.vocabulary import adapt

POSTS = [
    "Nice day",
    "Women can't park",
    "@ann see https://example.org 🙂",
    "a [SEP] b </s> c",
    "w o m e n, сafé",
]
LONG = " ".join(read_texts("sample")[:40])


def save_member(backbone, folder, tasks="abc", **sizes):
    """An untrained member, on a backbone's architecture and vocabulary."""
    tokenizer, _ = adapt(AutoTokenizer.from_pretrained(backbone), "light")
    inner = describe(AutoConfig.from_pretrained(backbone)) | sizes | {"vocab_size": len(tokenizer)}
    torch.manual_seed(0)
    frame = (0, 2) if inner["model_type"] == "xlnet" else (1, 1)
    member = EdosMember(EdosConfig(backbone=inner, tasks=list(tasks), window=64, frame=frame))
    member.backbone = AutoModel.from_config(AutoConfig.for_model(**inner))
    member.backbone.pooler = None
    torch.nn.init.normal_(member.classifier.weight, std=member.classifier.in_features**-0.5)
    member.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@torch.no_grad()
def reference(folder, texts):
    """Probabilities by task from transformers, in fp32, one post at a time."""
    member = EdosMember.from_pretrained(folder, dtype=torch.float32)
    posts = EdosTokenizer.from_pretrained(folder)(texts)["input_ids"]
    logits = torch.cat([member.score([post]) for post in posts]).numpy()
    return {task: softmax(logits[:, at]) for task, at in columns(member.config.tasks).items()}


def saved(folder):
    return find(folder).members[folder.name]


def furthest(logits, expected):
    at = columns(list(expected))
    return max(np.abs(softmax(logits[:, at[task]]) - expected[task]).max() for task in expected)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "edos_models"


def test_int8_stays_close_to_torch(member, cache):
    posts = POSTS + read_texts("sample")[::5]
    logits, expected = FastEngine(saved(member)).logits(posts), reference(member, posts)
    assert furthest(logits, expected) < 0.05
    assert np.abs(softmax(logits[:, :2]) - expected["a"]).mean() < 0.005


def test_a_close_call_is_settled_in_fp32(member, tmp_path, cache):
    copy = shutil.copytree(member, tmp_path / "copy")
    tensors = load_file(member / "model.safetensors")
    harmless, sexist = reference(member, POSTS[:1])["a"][0]
    tensors["classifier.bias"][0] += 0.001 - np.log(sexist / harmless)
    save_file(tensors, copy / "model.safetensors")
    assert FastEngine(saved(copy)).logits(POSTS)[0, 1] == pytest.approx(0.001, abs=5e-5)


def test_close_calls_are_those_that_could_change_a_label():
    clear = np.array([0, 2, 3, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0.0])
    rows = np.tile(clear, (5, 1))
    rows[1, 1] = -0.01  # the flag
    rows[2, 3] = 2.99  # the category
    rows[3, 7], rows[3, 16] = 1.99, 5  # the vector, within its category
    rows[4, 1], rows[4, 3] = -4, 2.99  # the category of a harmless post
    assert close_calls(rows, ["a", "b", "c"]).tolist() == [False, True, True, True, False]
    assert close_calls(rows[:, 2:6], ["b"]).tolist() == [False, False, True, False, True]


def test_unsigned_weights_give_the_same_answers(member):
    int8, fp32, probe = graph.build(saved(member), frame=[0, 2])
    feed = {"ids": np.arange(8)[None]}
    (chosen,) = open_sessions(int8, fp32, probe)[0].run(None, feed)
    assert chosen == pytest.approx(open_session(int8, unsigned=True).run(None, feed)[0], abs=1e-5)
    assert open_session(probe, unsigned=True).run(None, {"ids": np.ones((1, 8), np.int64)})[
        0
    ] == pytest.approx(1)


def test_a_long_post_is_read_whole(member, cache):
    expected = reference(member, [LONG])["a"]
    assert softmax(FastEngine(saved(member)).logits([LONG])[:, :2]) == pytest.approx(expected, abs=0.02)


def test_no_post_sways_another(member, cache, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    engine, posts = FastEngine(saved(member)), [*POSTS, LONG, "!" * 500]
    assert engine.logits(posts).tolist() == [engine.logits([post])[0].tolist() for post in posts]


def test_large_channels_do_not_swamp_the_rest(backbones, tmp_path, cache):
    folder = save_member(backbones["bert"], tmp_path / "member")
    tensors = load_file(folder / "model.safetensors")
    for name, tensor in tensors.items():
        if name.endswith("attention.output.LayerNorm.bias"):
            tensor[0] = 100
        elif name.endswith("intermediate.dense.weight"):
            tensor[:, 0] /= 100
        elif name.endswith("output.dense.bias") and "attention" not in name:
            tensor[0] = -100
    save_file({name: tensor.half() for name, tensor in tensors.items()}, folder / "model.safetensors")
    assert furthest(FastEngine(saved(folder)).logits(POSTS), reference(folder, POSTS)) < 0.02


def test_the_graph_is_built_once_for_the_same_content(member, tmp_path, cache, monkeypatch):
    first = FastEngine(saved(member)).logits(POSTS)
    monkeypatch.delattr(graph, "build")
    copy = shutil.copytree(member, tmp_path / "copy")
    assert FastEngine(saved(copy)).logits(POSTS).tolist() == first.tolist()
    assert [path.suffix for path in cache.iterdir()] == [".onnx"] * 3


def test_changed_weights_get_a_graph_of_their_own(member, tmp_path, cache):
    copy = shutil.copytree(member, tmp_path / "copy")
    before = FastEngine(saved(copy)).logits(POSTS)
    tensors = load_file(member / "model.safetensors")
    save_file(tensors | {"classifier.bias": tensors["classifier.bias"] + 1}, copy / "model.safetensors")
    assert FastEngine(saved(copy)).logits(POSTS)[:, 1] == pytest.approx(before[:, 1] + 1, abs=0.05)


def test_a_damaged_cache_is_mended(member, cache):
    first = FastEngine(saved(member)).logits(POSTS)
    (path,) = cache.glob("*int8*")
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert FastEngine(saved(member)).logits(POSTS).tolist() == first.tolist()
    assert path.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_no_obstacle(member, cache):
    cache.parent.write_text("a file in the folder's place")
    assert furthest(FastEngine(saved(member)).logits(POSTS), reference(member, POSTS)) < 0.05


def test_the_fast_path_is_light_and_quiet(member, cache):
    script = f"""
import sys, edos_models
edos_models.Classifier.from_pretrained({str(member)!r}).predict(["hello"], threshold=0, explain=True)
print(*{{"torch", "transformers", "huggingface_hub"}} & set(sys.modules), end="")
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, env=environment | {"PATH": ""}
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    assert list(cache.parent.iterdir()) == [cache]  # ONNX Runtime's telemetry would keep its queue here


@pytest.mark.parametrize(
    "architecture", ["roberta", "albert", "deberta", "deberta-v3", "xlnet", "modernbert"]
)
def test_torch_answers_as_transformers(backbones, tmp_path, monkeypatch, architecture):
    monkeypatch.setattr(torch_engine, "fast_dtype", lambda device: torch.float32)
    folder = save_member(backbones[architecture], tmp_path / "member")
    posts = [*POSTS, LONG[:600]]
    scores = Classifier.from_pretrained(folder).probabilities(posts)
    assert scores["c"] == pytest.approx(reference(folder, posts)["c"], abs=1e-4)


@pytest.mark.parametrize(
    "architecture", ["roberta", "albert", "deberta", "deberta-v3", "xlnet", "modernbert"]
)
def test_bf16_stays_close_to_fp32(backbones, tmp_path, monkeypatch, architecture):
    if torch_engine.fast_dtype("cpu") != torch.bfloat16:  # emulated, and without oneDNN's layout
        monkeypatch.setattr(torch_engine, "fast_dtype", lambda device: torch.bfloat16)
        monkeypatch.setattr(torch_engine, "BlockedLinear", lambda linear: linear)
    monkeypatch.setattr("edos_models.inference.sources.SavedMember.small", False)
    folder = save_member(backbones[architecture], tmp_path / "member")
    logits = TorchEngine(saved(folder), torch.device("cpu")).logits(POSTS)
    assert furthest(logits, reference(folder, POSTS)) < 0.02


def test_a_config_cannot_ask_for_kernels_from_the_hub(run, tmp_path):
    folder = shutil.copytree(next(run.glob("members/*lstm*")), tmp_path / "member")
    expected = reference(folder, POSTS)["a"]
    config = json.loads((folder / "config.json").read_text())
    for part in (config, config["backbone"]):
        part["attn_implementation"] = part["_attn_implementation"] = "someone/kernel"
    (folder / "config.json").write_text(json.dumps(config))
    assert Classifier.from_pretrained(folder).probabilities(POSTS)["a"] == pytest.approx(expected, abs=1e-4)
