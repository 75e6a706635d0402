"""The real huggingface_hub client, against a Hub on loopback."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from hub import TOKEN, Hub, Repo
from huggingface_hub import constants

from edos_models import Classifier, EdosError
from edos_models.data.labelled import read_texts
from edos_models.publishing import repos
from edos_models.publishing.push import push

ENSEMBLE, MEMBER = "org/edos-ensemble-a", "org/edos-bert-last-hidden-joint"
POST = "She gave the best talk of the day."


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub() as hub:
        # The client reads its environment on import, so this process needs its constants changed too.
        for name, value in {"ENDPOINT": hub.url, "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_XET": True}.items():
            monkeypatch.setattr(constants, name, value)
        for name, value in {
            "HF_ENDPOINT": hub.url,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_TOKEN": TOKEN,
            "NO_PROXY": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        yield hub


@pytest.fixture
def own_run(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


def test_a_run_becomes_a_private_repo_for_each_model(run, hub):
    push(run, "org")

    names = [path.name for path in [*run.glob("members/*"), *run.glob("ensemble-*")]]
    assert len(names) == 7
    assert {name: repo.private for name, repo in hub.repos.items()} == {f"org/edos-{n}": True for n in names}
    assert (
        hub.repos[ENSEMBLE].files["model.safetensors"] == (run / "ensemble-a/model.safetensors").read_bytes()
    )


def test_nothing_private_is_uploaded(own_run, hub, backbones):
    for stray in ("optimizer.pt", "training_args.bin", "posts.json", "notes.py", ".env", "member.py"):
        for folder in [*own_run.glob("members/*"), *own_run.glob("ensemble-*")]:
            (folder / stray).write_text("a secret")
    record = json.loads((own_run / "metrics.json").read_text())
    for member in record["members"].values():
        member["settings"] |= {"logging_dir": "/home/a secret/logs"}
    (own_run / "metrics.json").write_text(json.dumps(record))

    push(own_run, "org")

    uploaded = b"".join({data for repo in hub.repos.values() for data in repo.files.values()})
    posts = [text for text in read_texts("sample") if len(text) > 30]
    for private in ("a secret", TOKEN, str(backbones["bert"].parents[1]), *posts):
        assert private.encode() not in uploaded


def test_a_dry_run_lists_the_same_files_and_makes_no_request(run, hub):
    planned = push(run, "org", dry_run=True)
    assert hub.requests == []

    push(run, "org")
    assert {repo.id: {*repo.files, ".gitattributes"} for repo in planned} == {
        name: set(repo.files) for name, repo in hub.repos.items()
    }


@pytest.mark.parametrize("failing", ["/blobs", "edos-ensemble-b/commit"])
def test_an_interrupted_push_leaves_no_half_repo_and_the_next_finishes_it(run, hub, failing):
    hub.failing = failing
    with pytest.raises(EdosError, match="same command again"):
        push(run, "org")
    assert all(len(r.files) == 1 or "model.safetensors" in r.files for r in hub.repos.values())

    hub.failing = None
    push(run, "org")
    assert [len(repo.titles) for repo in hub.repos.values()] == [2] * 7


def test_an_earlier_models_files_go_and_the_owners_stay(member, hub):
    hub.repos[MEMBER] = Repo(True, dict.fromkeys(["old.py", "member_tokenizers.json", "LICENSE"], b"old"))
    push(member, "org")
    assert [name for name, data in hub.repos[MEMBER].files.items() if data == b"old"] == ["LICENSE"]
    assert list(hub.repos) == [MEMBER]


def test_a_private_push_never_lands_in_a_public_repo(run, hub):
    hub.repos[ENSEMBLE] = Repo(private=False)
    with pytest.raises(EdosError, match="edos-ensemble-a already exists and is public"):
        push(run, "org")
    assert hub.repos == {ENSEMBLE: Repo(private=False)}


@pytest.mark.parametrize("privately_first", [False, True])
def test_public_makes_the_repo_public(run, hub, privately_first):
    if privately_first:
        push(run / "ensemble-a", "org")
    push(run / "ensemble-a", "org", public=True)
    assert {name: repo.private for name, repo in hub.repos.items()} == {ENSEMBLE: False}


def test_public_never_exposes_another_run_in_a_repos_history(run, own_run, hub):
    record = json.loads((own_run / "metrics.json").read_text())
    (own_run / "metrics.json").write_text(json.dumps(record | {"seconds": 600}))
    push(own_run / "ensemble-a", "org")
    push(run / "ensemble-a", "org")

    with pytest.raises(EdosError, match="history"):
        push(run / "ensemble-a", "org", public=True)
    assert hub.repos[ENSEMBLE].private


@pytest.mark.parametrize(
    ("lost", "message"),
    [("metrics.json", "not a finished run"), ("ensemble-c/model.safetensors", "is missing")],
)
def test_an_incomplete_run_is_refused_before_any_request(own_run, hub, lost, message):
    (own_run / lost).unlink()
    with pytest.raises(EdosError, match=message):
        push(own_run, "org")
    assert hub.requests == []


def test_a_model_outside_its_run_is_refused(member, hub, tmp_path):
    with pytest.raises(EdosError, match="outside any run"):
        push(shutil.copytree(member, tmp_path / "copy"), "org")


def test_a_bad_org_or_token_gets_its_remedy(member, hub, monkeypatch):
    with pytest.raises(EdosError, match="Check --org"):
        push(member, "my org")
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    with pytest.raises(EdosError, match="hf auth login"):
        push(member, "org")


ABSENT = (
    "import sys; sys.modules.update(dict.fromkeys(['edos_models', 'ekphrasis', 'emoji', 'symspellpy']))\n"
)
REGISTERED = "import edos_models; edos_models.register()\n"


def snippets(hub, name):
    return re.findall(r"```python\n(.*?)```", hub.repos[name].files["README.md"].decode(), re.DOTALL)


def printed(code, home, **environment):
    """Each line that this code prints in a fresh process, whose only cache is `home`."""
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_CACHE")}
    home.mkdir(exist_ok=True)
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=inherited | {"HF_HOME": str(home), **environment},
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_cards_snippets_load_pushed_models_by_id_online_and_offline(
    run, member, hub, tmp_path, monkeypatch
):
    builtin = shutil.copytree(member, tmp_path / "builtin", ignore=shutil.ignore_patterns("*.py"))
    shutil.copy(run / "metrics.json", builtin)
    monkeypatch.setattr(repos, "BUILTIN", builtin)
    push("builtin", "org")
    push(run / "ensemble-a", "org")
    [ensemble], [single, classifier] = snippets(hub, ENSEMBLE), snippets(hub, "org/edos-builtin")
    remote = ensemble + single
    local = REGISTERED + remote.replace(", trust_remote_code=True", "")
    local += classifier.replace("org/edos-builtin", ENSEMBLE) + classifier

    without_package = printed(ABSENT + remote, tmp_path / "first")
    registered = printed(local, tmp_path / "second")
    assert not list(tmp_path.glob("second/**/member.py"))
    hub.requests.clear()
    offline = printed(remote + local, tmp_path / "first", HF_HUB_OFFLINE="1")

    assert hub.requests == []
    assert without_package == registered[:2]
    assert offline == without_package + registered
    for folder, line, verdict in zip(
        (run / "ensemble-a", member), registered[:2], registered[2:], strict=True
    ):
        [expected] = Classifier.from_pretrained(folder).predict(POST)
        [answer] = ast.literal_eval(line)
        assert answer["label"] == ("sexist" if expected.sexist else "not sexist")
        assert answer["score"] == pytest.approx(max(expected.p_sexist, 1 - expected.p_sexist), abs=0.02)
        assert verdict == repr([expected])
