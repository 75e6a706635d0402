"""Members: backbones, heads, packing and windows."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
import torch
from conftest import ARCHITECTURES
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models.model.heads import HEADS
from edos_models.model.member import EdosMember
from edos_models.model.packing import drop, pack
from edos_models.model.taxonomy import LABELS
from edos_models.model.windows import Windows
from edos_models.training import low_rank
from edos_models.training.building import build
from edos_models.training.settings import MemberSettings

POSTS = ["", "ok", "She fixed the bug before lunch.", "The women's final was the best match all year! " * 9]


def new_member(backbone, **stated):
    torch.manual_seed(0)
    chosen = MemberSettings.of({"backbone": str(backbone), "window": 48} | stated, "unused")
    model, tokenizer = build(chosen, chosen.tasks)
    return model.eval(), tokenizer


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_member_reloads_and_scores_a_post_alike_in_any_batch(backbones, architecture, head, tmp_path):
    model, tokenizer = new_member(backbones[architecture], head=head)
    ids = tokenizer(POSTS)["input_ids"]
    together = model.score(ids)
    assert together.shape == (len(POSTS), 17)
    assert not torch.allclose(together[1], together[2], atol=1e-5)

    model.save_pretrained(tmp_path)
    reloaded = EdosMember.from_pretrained(tmp_path)
    torch.testing.assert_close(
        torch.cat([reloaded.score([post]) for post in ids]), together, atol=1e-4, rtol=0
    )


def test_scores_are_the_same_with_and_without_gradients(backbones):
    model, tokenizer = new_member(backbones["bert"])
    ids = tokenizer(POSTS)["input_ids"]
    expected = model.score(ids)
    with torch.no_grad():
        torch.testing.assert_close(model.score(ids), expected)
        seen = []
        model.backbone.encoder.layer[0].output.dense.register_forward_hook(lambda *_: seen.append(True))
        model.score(ids)
    assert seen == [True]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_head_reads_the_stock_backbones_cls_vector(backbones, architecture):
    from transformers import AutoModel

    model, tokenizer = new_member(backbones[architecture], task="b", normaliser="light")
    ids = tokenizer("she won the match", return_tensors="pt")["input_ids"]
    states = AutoModel.from_pretrained(backbones[architecture])(ids).last_hidden_state
    expected = model.classifier(states[:, -1 if architecture == "xlnet" else 0])
    torch.testing.assert_close(model(ids).logits, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("architecture", ["bert", "roberta", "modernbert"])
def test_packing_changes_neither_logits_nor_gradients(backbones, architecture, head):
    model, tokenizer = new_member(backbones[architecture], head=head)
    model.backbone.set_attn_implementation("sdpa")  # eager attention's softmax is never in float64
    results = []
    for model.packs in (True, False):
        model.zero_grad()
        logits = model.double().score(tokenizer(POSTS * 3)["input_ids"])
        logits.square().sum().backward()
        results.append({"logits": logits} | {name: p.grad.clone() for name, p in model.named_parameters()})
    torch.testing.assert_close(*results)


def test_the_bf16_attention_and_cpu_dropout_match_the_stock_ones(backbones):
    model, tokenizer = new_member(backbones["roberta"])
    ids = tokenizer(POSTS[:3] * 3)["input_ids"]
    with torch.autocast("cpu", torch.bfloat16):
        rounded = model.score(ids)
    torch.testing.assert_close(rounded, model.score(ids), atol=0.01, rtol=0)
    dropped = drop(torch.ones(301, 333), 0.1)
    assert [(dropped == 0).float().mean(), dropped.mean()] == pytest.approx([0.1, 1], abs=0.005)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.integers(1, 99), min_size=1, max_size=40), min_size=1, max_size=30))
def test_packing_places_every_token_once(posts):
    posts.sort(key=len, reverse=True)
    grid, starts = pack(posts)
    ids, positions, owners = grid.reshape(3, -1)
    assert np.count_nonzero(owners) == sum(map(len, posts))
    for post, start in zip(posts, starts, strict=True):
        assert start % grid.shape[2] + len(post) <= grid.shape[2]
        assert ids[start : start + len(post)].tolist() == post
        assert positions[start : start + len(post)].tolist() == list(range(len(post)))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 300), st.integers(8, 64), st.sampled_from([(1, 1), (0, 2)]), st.booleans())
def test_windows_cover_a_post_and_each_has_its_special_tokens(length, size, frame, short_tail):
    before, after = [-1] * frame[0], [-2] * frame[1]
    windows = Windows.cut([before + list(range(length)) + after], size, frame, short_tail).ids
    assert {token for window in windows for token in window if token >= 0} == set(range(length))
    assert all(len(w) <= size and w[: frame[0]] == before and w[-frame[1] :] == after for w in windows)
    # Any passage of a third of a window is whole in one, and no window is read for nothing.
    third = (size - 2) // 3
    assert all(any({at, at + third} <= set(w) for w in windows) for at in range(length - third))
    assert all(set(later) - set(earlier) for earlier, later in pairwise(windows))


def test_a_model_saved_without_short_tail_still_fills_its_last_window(backbones, tmp_path):
    model, _ = new_member(backbones["bert"], window=8)
    model.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["short_tail"]
    (tmp_path / "config.json").write_text(json.dumps(config))

    post = [0, *range(11, 18), 2]
    for member, tail in ((model, 15), (EdosMember.from_pretrained(tmp_path), 12)):
        windows = [[0, *range(11, 17), 2], [0, *range(tail, 18), 2]]
        assert Windows.cut([post], 8, (1, 1), member.config.short_tail).ids == windows


def test_a_long_post_gets_the_logits_of_its_most_sexist_window(backbones):
    model, tokenizer = new_member(backbones["bert"])
    ids = tokenizer(" ".join(POSTS) * 8)["input_ids"]
    each = model.score(Windows.cut([ids], 48, (1, 1), short_tail=True).ids)
    assert len(ids) > 512
    torch.testing.assert_close(model.score([ids])[0], each[each[:, 1].argmax()])


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_backbone_trains_in_bf16(backbones, architecture):
    model, tokenizer = new_member(backbones[architecture], head="bi_lstm")
    with torch.autocast("cpu", torch.bfloat16):
        model.train().score(tokenizer(POSTS)["input_ids"]).sum().backward()
    dense = [module for module in model.modules() if isinstance(module, torch.nn.Linear)]
    assert all(module.weight.grad.norm() > 0 for module in dense)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_low_rank_corrections_start_at_zero_and_merge_without_a_trace(backbones, architecture):
    model, tokenizer = new_member(backbones[architecture])
    ids, names = tokenizer(POSTS)["input_ids"], model.state_dict().keys()
    before = model.score(ids)
    low_rank.attach(model.backbone, 4, torch.float32)
    torch.testing.assert_close(model.score(ids), before)

    model.score(ids).sum().backward()
    torch.optim.Adam([p for name, p in model.named_parameters() if "thin_" in name], 0.01).step()
    corrected = model.score(ids)
    assert not torch.allclose(corrected, before, atol=1e-3)
    low_rank.merge(model.backbone)
    assert model.state_dict().keys() == names
    torch.testing.assert_close(model.score(ids), corrected)


def test_a_joint_member_answers_the_task_that_it_is_loaded_for(member):
    model = EdosMember.from_pretrained(member, task="c")
    assert tuple(model.config.id2label.values()) == LABELS["c"]
    torch.testing.assert_close(model(torch.tensor([[0, 9, 2]])).logits, model.score([[0, 9, 2]])[:, 6:])


def test_a_newer_format_is_refused(member, tmp_path):
    shutil.copytree(member, tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        EdosMember.from_pretrained(tmp_path)
