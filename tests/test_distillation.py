"""Transfer text, its perturbed copies, and a student that learns from a run."""

import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models import Classifier, EdosError
from edos_models.data.labelled import Columns
from edos_models.data.runs import RunFolder
from edos_models.data.splits import load_splits
from edos_models.training.distillation import PIECE, lessons_from, unsure_of
from edos_models.training.inputs import Inputs
from edos_models.training.perturbing import bury, disguise, splice
from edos_models.training.recipe import Transfer, load_recipe
from edos_models.training.run import train
from edos_models.training.settings import MemberSettings
from edos_models.training.teacher import teacher_labels
from edos_models.training.trainer import EdosTrainer

posts = st.text(max_size=60).filter(str.split)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(posts, posts, st.integers())
def test_perturbing_any_post_leaves_a_post(post, other, seed):
    assert splice(post, other, Random(seed)).strip()
    assert disguise(post, Random(seed)).strip()
    assert post in bury(post, [other], Random(seed))


def test_copies_keep_the_plain_posts_label():
    labels = np.zeros((20, 17), dtype=np.float32)
    labels[:10, 1] = labels[10:, 0] = labels[:, 2] = 1
    lessons = lessons_from([f"bad {n}" for n in range(10)] + [f"fine {n}" for n in range(10)], labels)
    assert len(lessons.texts) > 20
    assert (
        lessons.targets[:, 1].tolist()
        == lessons.targets[:, 2].tolist()
        == ["bad" in t for t in lessons.texts]
    )


def test_a_draw_favours_the_texts_that_the_built_in_model_is_unsure_of():
    texts = [post.text for post in load_splits("sample").train]
    drawn = unsure_of(texts, 30)
    doubt = Classifier.from_pretrained(device="cpu").probabilities(texts)["a"].min(axis=1)
    chosen = np.isin(texts, drawn)
    assert chosen.sum() == 30 and doubt[chosen].mean() > 1.3 * doubt[~chosen].mean()
    assert unsure_of(texts, 60)[:30] == drawn
    assert unsure_of(texts, 0) == unsure_of(texts, len(texts)) == texts


def test_dev_and_test_posts_never_reach_the_transfer_text(tmp_path):
    splits = load_splits("sample")
    held_out = [post.text for post in splits.dev + splits.test]
    (tmp_path / "posts.txt").write_text("\n".join([*held_out, "an everyday remark"]), encoding="utf-8")
    recipe = load_recipe("single")
    recipe.teacher = "a run"
    recipe.transfer = Transfer([str(tmp_path / "posts.txt")], spliced=100)
    transfer = Inputs.load(recipe, "sample", Columns()).transfer
    (tmp_path / "posts.txt").write_text("an everyday remark")
    assert "an everyday remark" in transfer
    assert transfer == Inputs.load(recipe, "sample", Columns()).transfer


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["word", "end.", " ", "\n", "x" * 290]), max_size=200).map("".join))
def test_a_long_post_is_cut_into_pieces_and_loses_nothing(post):
    pieces = PIECE.findall(post.strip())
    assert "".join("".join(pieces).split()) == "".join(post.split())
    assert all(len(piece) <= 300 for piece in pieces)


def test_a_teacher_labels_each_text_once_by_its_vote_or_in_turns(run, tmp_path, monkeypatch):
    teacher = RunFolder(shutil.copytree(run, tmp_path / "teacher"))
    texts, chosen = (
        [post.text for post in load_splits("sample").train[:40]],
        MemberSettings.of({"bf16": False}, "unused"),
    )
    members = Classifier.from_pretrained(run).member_probabilities(texts)
    each = np.array([np.hstack(list(tasks.values())) for tasks in members.values()])
    scored, logits = [], EdosTrainer.logits
    monkeypatch.setattr(EdosTrainer, "logits", lambda *given: scored.extend(given[2]) or logits(*given))
    monkeypatch.setattr("edos_models.training.teacher.BLOCK", 16)

    turns = teacher_labels(teacher, texts, chosen, take_turns=True)
    gaps = np.abs(each - turns).max(axis=2)  # [members, texts]
    assert sorted(scored) == sorted(texts)
    assert gaps.min(axis=0).max() < 2e-3 and len(set(gaps.argmin(axis=0))) == 4

    votes = teacher_labels(teacher, texts[::-1], chosen, take_turns=False)
    assert sorted(scored) == sorted(texts * 4)
    assert votes[::-1] == pytest.approx(each.mean(axis=0), abs=2e-3)


def test_a_recipe_limits_what_its_teacher_labels(run, backbones, tmp_path, monkeypatch):
    teacher = shutil.copytree(run, tmp_path / "teacher")
    (tmp_path / "student.yaml").write_text("transfer: {spliced: 50, unsure: 20}")
    flags = f"--data sample --backbone {backbones['bert']} --teacher {teacher} --max_steps 1"
    flags += f" --recipe {tmp_path}/student.yaml --output_dir {tmp_path}/run"
    train(flags.split())
    assert [len(np.load(path)["keys"]) for path in teacher.glob("transfer/*/*.npz")] == [20] * 4

    # Another built-in model would draw other texts.
    monkeypatch.setattr("edos_models.training.building.BUILTIN", Path(backbones["bert"]))
    with pytest.raises(EdosError, match="unsure differs"):
        train(flags.split())


@pytest.mark.parametrize("count", [True, -1, 0.5, "many"])
def test_a_count_of_texts_is_a_whole_number(count):
    with pytest.raises(ValueError, match="must be counts"):
        Transfer(unsure=count)


def test_a_student_learns_its_teachers_answers(run, backbones, tmp_path):
    teacher = shutil.copytree(run, tmp_path / "teacher")

    flags = (
        f"--recipe single --data sample --backbone {backbones['roberta']} --teacher {teacher} --max_steps 1"
    )
    train([*flags.split(), "--output_dir", str(tmp_path / "first")])
    paths = list(teacher.glob("transfer/*/*.npz"))
    assert len(paths) == 4

    # Its labels are kept, and read again. These now call every post a threat.
    for path in paths:
        with np.load(path) as saved:
            keys = saved["keys"]
        np.savez(path, keys=keys, logits=np.tile(9 * np.eye(17)[[1, 2, 6]].sum(axis=0), (len(keys), 1)))
    student = train(
        [*flags.split(), *f"--max_steps 15 --learning_rate 1e-3 --output_dir {tmp_path}/second".split()]
    )
    assert (RunFolder(student).load_logits("roberta-last-hidden-joint", "dev")["c"].argmax(axis=1) == 0).all()
