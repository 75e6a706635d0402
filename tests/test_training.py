"""Whole runs: what they write, and that splitting or killing one does not change it."""

import copy
import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ARCHITECTURES
from safetensors.torch import load_file

from edos_models import Classifier
from edos_models.data.runs import RunFolder
from edos_models.data.splits import load_splits
from edos_models.errors import EdosError
from edos_models.model.member import EdosMember
from edos_models.model.taxonomy import LABELS
from edos_models.model.tokenization import EdosTokenizer
from edos_models.training import fitting, low_rank
from edos_models.training.run import train
from edos_models.training.trainer import EdosTrainer

ROOT = Path(__file__).parent.parent


@pytest.fixture
def flags(backbones, tmp_path):
    def make(output, more=""):
        fixed = f"--recipe single --data sample --backbone {backbones['bert']} --bf16 false --use_cpu"
        return f"{fixed} --rank 0 --learning_rate 3e-3 --output_dir {tmp_path / output} {more}".split()

    return make


def weights(run):
    return {path.parent.name: load_file(path) for path in run.glob("members/*/model.safetensors")}


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def test_a_run_leaves_only_its_results(run):
    assert sorted(path.name for path in run.glob("[!.]*")) == [
        "ensemble-a", "ensemble-b", "ensemble-c", "logits", "members", "metrics.json", "recipe.json",
    ]  # fmt: skip
    assert len(metrics(run)["members"]) == 4
    assert len({path.stat().st_mode for path in run.glob("**/[cm]o*.*")}) == 1
    assert metrics(run)["ensembles"]["c"]["test"]["posts"] == sum(p.a for p in load_splits("sample").test)


def test_members_that_one_backbone_makes_alike_get_their_own_seeds(flags, tmp_path):
    (tmp_path / "two.yaml").write_text("members: [{backbone: org/one}, {backbone: org/other}]")
    run = train(flags("run", f"--recipe {tmp_path / 'two.yaml'} --max_steps 1"))
    first, second = (tensors["classifier.weight"] for tensors in weights(run).values())
    assert not torch.equal(first, second)
    assert [member["settings"]["seed"] for member in metrics(run)["members"].values()] == [42, 1042]


def test_progress_shows_the_time_left(flags, capsys):
    train(flags("run", "--max_steps 3"))
    assert "3/3 [00:0" in (shown := capsys.readouterr().err) and "<00:00" in shown


@pytest.mark.parametrize("rank", [0, 4])
def test_every_parameter_moves_unless_it_is_frozen(flags, backbones, rank):
    before = load_file(backbones["bert"] / "model.safetensors")
    more = f"--max_steps 3 --freeze_layers 1 --layer_decay 0.8 --rank {rank}"
    (after,) = weights(train(flags("run", more))).values()
    for name, tensor in before.items():
        if not name.startswith("pooler") and "key.bias" not in name:  # softmax ignores the key's bias
            frozen = name.startswith(("embeddings", "encoder.layer.0"))
            assert torch.equal(after[f"backbone.{name}"][: len(tensor)], tensor) == frozen, name
    name = "encoder.layer.2.output.dense.weight"
    assert (torch.linalg.matrix_rank(after[f"backbone.{name}"] - before[name], atol=1e-5) == 4) == bool(rank)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_backbone_trains_at_low_rank_in_bf16(flags, backbones, architecture):
    run = train(flags("run", f"--backbone {backbones[architecture]} --bf16 true --rank 4 --max_steps 2"))
    before, (after,) = load_file(backbones[architecture] / "model.safetensors"), weights(run).values()
    dense = [
        name
        for name in before
        if name.endswith(("output.dense.weight", "ffn.weight", "Wo.weight", "_1.weight"))
    ]
    assert dense and not any(torch.equal(after[f"backbone.{name}"], before[name]) for name in dense)


def test_saved_logits_are_those_of_the_saved_calibrated_model(flags, monkeypatch):
    monkeypatch.setattr("edos_models.evaluation.calibration.MIN_POSTS", 10)
    run = RunFolder(train(flags("run", "--max_steps 8")))
    (folder,) = run.path.glob("members/*")
    for split in ("dev", "test"):
        texts = [post.text for post in getattr(load_splits("sample"), split)]
        with torch.no_grad():
            logits = EdosMember.from_pretrained(folder).score(
                EdosTokenizer.from_pretrained(folder)(texts).input_ids
            )
        assert np.hstack(list(run.load_logits(folder.name, split).values())) == pytest.approx(
            logits, abs=1e-3
        )


def test_low_rank_training_follows_a_cpu_that_ignores_fp16(flags):
    asked, plain = (train(flags(on, f"--rank 4 --max_steps 2 --fp16 {on}")) for on in ("true", "false"))
    torch.testing.assert_close(weights(asked), weights(plain))


def test_gradient_checkpointing_changes_nothing_or_is_refused_at_once(exact, flags, backbones, tmp_path):
    more = ["--rank", "4", "--max_steps", "2"]
    recomputed = train([*exact("recomputed", 16), *more, "--gradient_checkpointing"])
    torch.testing.assert_close(weights(recomputed), weights(train(exact("kept", 16) + more)))
    with pytest.raises(EdosError, match="no gradient checkpointing"):
        train(flags("refused", f"--backbone {backbones['albert']} --gradient_checkpointing"))
    assert not (tmp_path / "refused").exists()


@pytest.mark.parametrize("rank", [0, 4])
def test_early_stopping_restores_the_best_epoch(flags, monkeypatch, rank):
    seen, trend = [], iter([0.2, 0.9, 0.3, 0.4])

    def score(self, prediction):
        backbone = copy.deepcopy(self.model.backbone)
        low_rank.merge(backbone)
        seen.append(backbone.encoder.layer[2].output.dense.weight.detach())
        return {"macro_f1": next(trend)}

    monkeypatch.setattr(EdosTrainer, "score", score)
    (saved,) = weights(train(flags("run", f"--patience 2 --num_train_epochs 9 --rank {rank}"))).values()
    assert len(seen) == 4
    assert torch.equal(saved["backbone.encoder.layer.2.output.dense.weight"], seen[1])


@pytest.fixture
def exact(flags, backbones, tmp_path):
    """Flags without dropout, and with plain SGD, which hides no error of scale as Adam would."""
    still = tmp_path / "still"
    still.mkdir()
    for path in backbones["bert"].iterdir():
        (still / path.name).write_bytes(path.read_bytes())
    config = json.loads((still / "config.json").read_text())
    (still / "config.json").write_text(json.dumps(config | {"hidden_dropout_prob": 0}))
    more = "--dropout 0 --optim sgd --max_grad_norm 0 --class_weights --loss focal --num_train_epochs 2"
    return lambda output, batch: flags(
        output, f"{more} --backbone {still} --per_device_train_batch_size {batch}"
    )


def test_gradient_accumulation_equals_the_large_batch(exact):
    accumulated = train([*exact("small", 16), "--gradient_accumulation_steps", "4"])
    torch.testing.assert_close(weights(accumulated), weights(train(exact("large", 64))), atol=1e-6, rtol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.parametrize("rank", ["0", "4"])
def test_two_processes_equal_one_with_twice_the_batch(exact, tmp_path, rank):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    sampled = ["--sampler", "inverse_frequency", "--patience", "5", "--rank", rank]
    done = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.accelerate_cli", *launch.split(), ROOT / "train.py"]
        + exact("two", 32)
        + sampled,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("ensemble-a") == 1
    one = train(exact("one", 64) + sampled)
    torch.testing.assert_close(weights(tmp_path / "two"), weights(one), atol=1e-6, rtol=0)
    assert metrics(tmp_path / "two")["ensembles"]["a"]["test"]["posts"] == len(load_splits("sample").test)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("rank", [0, 4])
def test_a_killed_run_resumes_to_the_same_weights(flags, tmp_path, rank):
    (tmp_path / "two.yaml").write_text(
        "members: [{seed: 1, max_steps: 2}, {seed: 2, max_steps: 40, negatives: 0.6}]"
    )
    more = f"--recipe {tmp_path}/two.yaml --save_steps 4 --rank {rank}"
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    process = subprocess.Popen(
        [sys.executable, ROOT / "train.py", *flags("killed", more)], env=os.environ | threads
    )
    killed = tmp_path / "killed"
    while not any(
        (killed / f"checkpoints/bert-last-hidden-joint-2/checkpoint-{n}").exists() for n in (12, 16, 20)
    ):
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(signal.SIGKILL)
    process.wait()
    first = killed / "members/bert-last-hidden-joint/model.safetensors"
    written = first.stat().st_mtime_ns
    assert len(weights(killed)) == 1

    torch.testing.assert_close(
        weights(train(flags("killed", more))), weights(train(flags("whole", more))), atol=0, rtol=0
    )
    assert first.stat().st_mtime_ns == written


@pytest.mark.parametrize("more", ["--max_steps 9", "--num_train_epochs 9 --patience 1"])
def test_a_run_stopped_after_its_last_step_takes_no_more(flags, monkeypatch, more):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "calibrate", stop)
        train(flags("stopped", more))
    torch.testing.assert_close(
        weights(train(flags("stopped", more))), weights(train(flags("whole", more))), atol=0, rtol=0
    )


def test_a_run_is_neither_mixed_with_another_nor_overwritten_unasked(flags, tmp_path):
    run = train(flags("run", "--max_steps 1"))
    (run / "notes.txt").write_text("mine")
    written = (run / "metrics.json").stat().st_mtime_ns
    train(flags("run", "--max_steps 1"))
    for change, cause in (
        ("--max_steps 2", "max_steps"),
        (f"--max_steps 1 --data {own(tmp_path)}", "data.sha256"),
    ):
        with pytest.raises(EdosError, match=f"{cause} differs"):
            train(flags("run", change))
    assert (run / "metrics.json").stat().st_mtime_ns == written

    train(flags("run", "--max_steps 2 --overwrite"))
    assert [member["settings"]["max_steps"] for member in metrics(run)["members"].values()] == [2]
    assert (run / "notes.txt").read_text() == "mine"


def test_voting_again_needs_no_training(flags, tmp_path, monkeypatch):
    recipe, members = tmp_path / "r.yaml", "members: [{grid: {seed: [1, 2]}, max_steps: 1}]\n"
    recipe.write_text(members)
    train(flags("run", f"--recipe {recipe}"))
    recipe.write_text(members + "vote: {top_k: 1}")
    monkeypatch.delattr(EdosTrainer, "fit")
    assert len(metrics(train(flags("run", f"--recipe {recipe} --revote")))["ensembles"]["a"]["members"]) == 1


def test_a_vote_that_fails_leaves_the_run_as_it_was(flags, tmp_path):
    recipe = tmp_path / "r.yaml"
    recipe.write_text("members: [{max_steps: 1}]")
    run = train(flags("run", f"--recipe {recipe}"))
    before = sorted(run.iterdir()), metrics(run), (run / "recipe.json").read_text()
    recipe.write_text("members: [{max_steps: 1}]\nvote: {min_macro_f1: {c: 1}}")
    with pytest.raises(EdosError, match="No member reaches the floors"):
        train(flags("run", f"--recipe {recipe} --revote"))
    assert (sorted(run.iterdir()), metrics(run), (run / "recipe.json").read_text()) == before


def test_dev_posts_with_categories_alone_neither_score_task_a_nor_stop_it(flags, tmp_path, monkeypatch):
    sample = load_splits("sample")
    rows = [(post.text, "not sexist", "train") for post in sample.train if not post.a]
    for split in ("train", "dev"):
        rows += [(post.text, LABELS["c"][post.c], split) for post in getattr(sample, split) if post.a]
    with (tmp_path / "posts.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label", "split"), *rows])
    watched, score = [], EdosTrainer.score
    monkeypatch.setattr(EdosTrainer, "score", lambda self, seen: watched.append(seen) or score(self, seen))

    run = train(flags("run", f"--data {tmp_path}/posts.csv --max_steps 1 --patience 1"))

    assert [task for task, own in metrics(run)["ensembles"].items() if own["dev"]] == ["b", "c"]
    assert watched and not watched[0].label_ids[:, :2].any()
    unwatched = train(flags("a", f"--data {tmp_path}/posts.csv --task a --max_steps 1"))
    assert not metrics(unwatched)["ensembles"]["a"]["dev"]
    with pytest.raises(EdosError, match="categories alone"):
        train(flags("other", f"--data {tmp_path}/posts.csv --task a --patience 1"))


def test_a_member_can_join_a_finished_run(flags, tmp_path):
    recipe = tmp_path / "r.yaml"
    recipe.write_text("members: [{seed: 1, max_steps: 1}]")
    (first,) = train(flags("run", f"--recipe {recipe}")).glob("members/*/model.safetensors")
    written = first.stat().st_mtime_ns
    recipe.write_text("members: [{seed: 1, max_steps: 1}, {seed: 2, max_steps: 1}]")
    with pytest.raises(EdosError, match="add --revote"):
        train(flags("run", f"--recipe {recipe}"))
    assert len(metrics(train(flags("run", f"--recipe {recipe} --revote")))["ensembles"]["a"]["members"]) == 2
    assert first.stat().st_mtime_ns == written


def test_a_missing_backbone_stops_the_run_before_any_member_trains(backbones, tmp_path):
    (tmp_path / "r.yaml").write_text(
        f"members: [{{backbone: {backbones['bert']}}}, {{backbone: org/absent}}]"
    )
    with pytest.raises(EdosError, match="Cannot load the backbone org/absent"):
        train(f"--recipe {tmp_path}/r.yaml --data sample --output_dir {tmp_path}/run".split())
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("source", ["--teacher {run}", "--backbone {run}/members/bert-last-hidden-joint"])
def test_overwriting_spares_what_the_run_needs(flags, source):
    run = train(flags("run", "--max_steps 1"))
    with pytest.raises(EdosError, match="which it needs"):
        train(flags("other", f"{source.format(run=run)} --output-dir {run} --overwrite"))
    assert weights(run)


def test_a_diverged_run_saves_no_model(flags, tmp_path):
    with pytest.raises(EdosError, match="diverged"):
        train(flags("run", "--learning_rate 1e30 --max_steps 9"))
    assert not weights(tmp_path / "run") and not (tmp_path / "run/metrics.json").exists()


def test_task_a_needs_both_classes(flags, tmp_path):
    (tmp_path / "one.csv").write_text("text,label\n" + "".join(f"post {n},0\n" for n in range(20)))
    with pytest.raises(EdosError, match="Every training post is not sexist"):
        train(flags("run", f"--data {tmp_path}/one.csv"))


def own(folder, vectors=()):
    """A user's file: labels for task A, and a vector for only the first few sexist posts."""
    left = list(vectors)
    with (folder / "own.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(p.text, p.a, left.pop() if p.a and left else "") for p in load_splits("sample").train]
        csv.writer(file).writerows([("text", "label_sexist", "label_vector"), *rows])
    return folder / "own.csv"


def test_labels_for_task_a_alone_never_publish_untrained_categories(flags, tmp_path, member):
    more = f"--data {own(tmp_path)} --max_steps 2"
    assert list(metrics(train(flags("fresh", more)))["ensembles"]) == ["a"]

    tuned = train(flags("tuned", f"{more} --backbone {member} --max_steps 20 --patience 9"))
    assert list(metrics(tuned)["ensembles"]) == ["a", "b", "c"]
    texts = [post.text for post in load_splits("sample").train]
    before, after = (Classifier.from_pretrained(model).probabilities(texts)["b"] for model in (member, tuned))
    assert np.abs(after - before).mean() < 0.03


def test_absent_and_single_classes_train_without_nan(flags, tmp_path):
    data = own(tmp_path, ["2.1", "2.1", "2.1", "3.3"])
    run = train(flags("run", f"--data {data} --max_steps 4 --class_weights --sampler inverse_frequency"))
    assert "NaN" not in (run / "metrics.json").read_text()
    assert all(tensor.isfinite().all() for member in weights(run).values() for tensor in member.values())


@pytest.mark.parametrize(("recipe", "task", "members"), [("christodoulou", "a", 4), ("rallabandi", "c", 7)])
def test_a_papers_recipe_runs_on_a_small_backbone(flags, recipe, task, members):
    ensembles = metrics(train(flags("run", f"--recipe {recipe} --task {task} --max_steps 1")))["ensembles"]
    assert {task: len(ensemble["members"]) for task, ensemble in ensembles.items()} == {task: members}
