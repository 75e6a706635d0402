import csv
import hashlib
import os
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models.data import official
from edos_models.data.labelled import Post, locate
from edos_models.data.splits import fold, load_scored, load_splits
from edos_models.errors import EdosError
from edos_models.model.taxonomy import LABELS


def save(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return str(path)


def texts(posts):
    return [post.text for post in posts]


def test_without_a_split_column_dev_is_seeded_and_stratified(tmp_path):
    rows = [(f"post {n}", int(n < 20)) for n in range(100)] + [("the only one", "3.3")]
    data = save(tmp_path / "own.csv", "text label", rows)
    splits = load_splits(data)
    assert Counter(post.a for post in splits.dev) == {1: 3, 0: 12}
    assert (len(splits.train), splits.test, splits.name, splits.official) == (86, [], "own data", False)
    assert "the only one" in texts(splits.train)
    assert splits == load_splits(data) != load_splits(data, seed=1)
    assert load_scored(data, "dev") == (splits.dev, "dev")
    assert texts(load_scored(data, None)[0]) == [text for text, _ in rows]


def test_given_splits_are_kept_but_train_loses_repeats_and_unlabelled_rows(tmp_path):
    rows = [("a", 1, "Train"), ("B  b", 0, ""), ("c", "", ""), ("", 1, ""), ("D", 1, "train")]
    data = save(tmp_path / "own.csv", "text label split", [*rows, ("b b", 0, "validation"), ("d", 1, "test")])
    splits = load_splits(data)
    assert [texts(part) for part in (splits.train, splits.dev, splits.test)] == [["a"], ["b b"], ["d"]]
    assert texts(load_scored(data, None)[0]) == ["d"]


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("text action", [("a", "keep")], "no labelled posts.*--label-column"),
        ("text label", [("a", 1), ("b", 0)], "too few"),
        ("text label", [], "no posts"),
        ("text label split", [("a", 1, "trian")], "unknown split 'trian'"),
    ],
)
def test_data_that_cannot_train_is_refused(tmp_path, header, rows, message):
    with pytest.raises(EdosError, match=message):
        load_splits(save(tmp_path / "own.csv", header, rows))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.none() | st.integers(0, 3), max_size=60), st.integers(2, 5), st.integers(0, 99))
def test_folds_hold_each_post_out_once_and_each_class_evenly(labels, folds, seed):
    posts = [Post(str(n), f"post {n}", 1, label) for n, label in enumerate(labels)]
    parts = [fold(posts, "b", folds, index, seed) for index in range(folds)]
    assert Counter(post for _, held in parts for post in held) == Counter(posts)
    assert all(Counter(train + held) == Counter(posts) for train, held in parts)
    for label in set(labels):
        counts = [sum(post.b == label for post in held) for _, held in parts]
        assert max(counts) - min(counts) <= 1


@pytest.fixture
def competition(tmp_path):
    """The sample in the competition's layout, with the labels in another order than the entries."""
    sample = load_splits("sample")
    rows = [(p.id, p.text, LABELS["a"][p.a], LABELS["c"][p.c] if p.a else "none") for p in sample.train]
    save(tmp_path / "train_all_tasks.csv", "rewire_id text label_sexist label_vector", rows)
    for split in ("dev", "test"):
        for task in "abc":
            posts = [post for post in getattr(sample, split) if getattr(post, task) is not None]
            gold = [(post.id, LABELS[task][getattr(post, task)]) for post in reversed(posts)]
            save(
                tmp_path / f"{split}_task_{task}_entries.csv",
                "rewire_id text",
                [(p.id, p.text) for p in posts],
            )
            save(tmp_path / f"{split}_task_{task}_labels.csv", "rewire_id label", gold)
    return tmp_path


@pytest.mark.parametrize("name", ["", "train_all_tasks.csv"])
def test_the_competitions_files_join_by_id_into_the_official_splits(competition, name, monkeypatch):
    sample = load_splits("sample")
    for split in ("train", "dev", "test"):
        monkeypatch.setitem(official.FINGERPRINTS, split, official.fingerprint(getattr(sample, split)))
    splits = load_splits(str(competition / name))
    assert (splits.official, splits.name, splits.train) == (True, "EDOS", sample.train)
    assert load_scored(str(competition / name), None) == (splits.test, "test")


@pytest.mark.parametrize("task", "abc")
def test_one_tasks_files_are_official_until_a_post_or_its_labels_go(competition, task, monkeypatch):
    monkeypatch.setitem(official.FINGERPRINTS, "test", official.fingerprint(load_splits("sample").test))
    entries = str(competition / f"test_task_{task}_entries.csv")
    posts, _ = load_scored(entries, None)
    assert official.matches(test=posts)
    assert not official.matches(test=posts[1:]) and not official.matches(dev=posts)
    (competition / f"test_task_{task}_labels.csv").unlink()
    assert not official.matches(test=load_scored(entries, None)[0])


def test_entries_say_which_tasks_they_are_for_with_or_without_labels(competition):
    sexist = [post for post in load_splits("sample").test if post.a]
    posts, _ = load_scored(str(competition / "test_task_b_entries.csv"), None)
    assert posts == [Post(post.id, post.text, 1, post.b, None, ("b",)) for post in sexist]
    for path in competition.glob("*_labels.csv"):
        path.unlink()
    posts, _ = load_scored(str(competition), None)
    assert {post.a for post in posts} == {None}
    assert [post.id for post in posts if "c" in post.tasks] == [post.id for post in sexist]


@pytest.mark.parametrize("kind", ["entries", "labels"])
@pytest.mark.parametrize("fault", ["duplicate", "missing"])
def test_misjoined_ids_are_refused(competition, kind, fault):
    path = competition / f"dev_task_a_{kind}.csv"
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines, lines[-1]] if fault == "duplicate" else lines[:-1]))
    with pytest.raises(EdosError, match=fault) as refusal:
        load_splits(str(competition))
    assert path.name in str(refusal.value)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the sample in the official file's place, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        status, body, requests = 200, locate("sample").read_bytes(), 0

        def do_GET(self):
            Handler.requests += 1
            self.send_response(self.status)
            self.end_headers()
            self.wfile.write(self.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        monkeypatch.setattr(official, "URL", f"http://127.0.0.1:{http.server_port}/edos.csv")
        monkeypatch.setattr(official, "SHA256", hashlib.sha256(Handler.body).hexdigest())
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("EDOS_DATA", raising=False)
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield Handler
        http.shutdown()


def test_the_official_file_is_downloaded_once_and_again_if_damaged(server):
    assert load_splits(None).sha256 == load_splits(None).sha256 == official.SHA256
    assert server.requests == 1
    official.locate().write_text("cut short")
    assert official.locate().read_bytes() == server.body


@pytest.mark.parametrize("fault", [("status", 404), ("body", b"text,label\na,1\n")])
def test_a_failed_download_says_what_to_do_and_keeps_nothing(server, tmp_path, fault):
    setattr(server, *fault)
    with pytest.raises(EdosError, match=f"Get {official.URL} .*--data sample"):
        load_splits(None)
    assert not list(tmp_path.iterdir())


def test_edos_data_names_a_local_copy_and_is_never_passed_over(server, monkeypatch):
    monkeypatch.setenv("EDOS_DATA", str(locate("sample")))
    assert load_splits(None).train == load_splits("sample").train
    monkeypatch.setenv("EDOS_DATA", "gone.csv")
    with pytest.raises(EdosError, match="no file gone.csv"):
        load_splits(None)
    assert server.requests == 0


@pytest.mark.parametrize("names", [("dev", "train"), ("one", "two")])
def test_several_splits_are_never_pooled(tmp_path, names):
    data = save(tmp_path / "own.csv", "text label split", [(name, 1, name) for name in names])
    with pytest.raises(EdosError, match=f"--split: {', '.join(names)}"):
        load_scored(data, None)
    assert texts(load_scored(data, names[0])[0]) == [names[0]]


def test_training_refuses_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(EdosError, match="needs a file"):
        load_splits(str(tmp_path / "pipe"))
