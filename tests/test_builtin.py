"""The model that ships in the package, and the README's and the guide's commands."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from transformers import pipeline

import edos_models
from edos_models.cli import main
from edos_models.data.labelled import BUNDLED, read_posts
from edos_models.data.locations import BUILTIN
from edos_models.inference.fast_engine import FastEngine

ROOT = Path(__file__).parent.parent
SEXIST, HARMLESS = "Women should not be allowed to vote", "The women's final was the best match all year"


@pytest.fixture(scope="module")
def classifier():
    return edos_models.Classifier.from_pretrained(device="cpu")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_it_sees_through_disguises_and_leaves_harmless_posts(classifier):
    posts = [
        SEXIST,
        "W0men should not be alowed to v o t e",
        "Wоmen should not be all\u200bowed to vote",
        HARMLESS,
    ]
    assert [answer.sexist for answer in classifier.predict(posts)] == [True, True, True, False]


def test_it_finds_abuse_after_the_512th_token(classifier):
    filler = "We walked up the hill and had lunch by the lake. " * 70
    answers = classifier.predict([filler, f"{filler}Women are too stupid to vote."])
    assert [answer.sexist for answer in answers] == [False, True]


def test_the_pipeline_agrees_with_the_classifier(classifier):
    edos_models.register()
    posts = [post.text for post in read_posts("sample")[:40]]
    answers = pipeline("text-classification", model=str(BUILTIN))(posts, batch_size=8)
    scores = [answer["score"] if answer["label"] == "sexist" else 1 - answer["score"] for answer in answers]
    assert scores == pytest.approx([answer.p_sexist for answer in classifier.predict(posts)], abs=0.03)


def test_its_weights_fit_the_limit():
    assert sum(path.stat().st_size for path in BUILTIN.iterdir()) <= 48 * 2**20


def test_the_readme_shows_a_real_prediction(capsys):
    (block,) = blocks("README.md", "console")
    command, shown = block.split("\n", 1)
    assert main(shlex.split(command)[2:]) == 0
    number = r"\d+\.\d+"
    printed = capsys.readouterr().out
    # Words of like weight can swap places on another CPU.
    lines = [
        [sorted(line.replace(",", "").split()) if "evidence:" in line else line for line in text.splitlines()]
        for text in (re.sub(number, "", printed), re.sub(number, "", shown))
    ]
    assert lines[0] == lines[1]
    assert list(map(float, re.findall(number, printed))) == pytest.approx(
        list(map(float, re.findall(number, shown))), abs=0.1
    )


def test_the_readmes_python_runs(capsys):
    (block,) = blocks("README.md", "python")
    exec(block)
    assert capsys.readouterr().out.startswith("True 4.2")


def test_the_readmes_commands_run(backbones, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDOS_DATA", str(BUNDLED / "sample.csv"))
    Path("posts.csv").write_text(f"text\n{SEXIST}\n")
    setup, _, use = blocks("README.md", "bash")
    scripts = {
        "accelerate launch train.py": f"edos train --backbone {backbones['bert']} --max_steps 1",
        "python push_to_hub.py": "edos push --dry-run",
    }
    for script, command in scripts.items():
        setup, use = setup.replace(script, command), use.replace(script, command)
    for command in [setup.rpartition(".venv/bin/")[2], *use.splitlines()]:
        assert main(shlex.split(command, comments=True)[1:]) == 0, command
    assert all(Path(made).exists() for made in ("runs/sample/ensemble-a", "scored.csv", "report/report.html"))


def test_the_manual_loads_it_in_transformers(capsys):
    (block,) = [block for block in blocks("docs/predicting.md", "python") if "BUILTIN" in block]
    exec(block)
    assert "'label': 'not sexist'" in capsys.readouterr().out


def test_the_guides_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(post.id, post.text, ("keep", "remove")[post.a]) for post in read_posts("sample")]
    for name, part in {"export.csv": rows[:5], "labelled.csv": rows[:40], "aside.csv": rows[40:60]}.items():
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "body", "action"), *part])
    for command in "".join(blocks("docs/own-data.md", "bash")).replace("\\\n", "").splitlines():
        if "edos push" not in command or "--dry-run" in command:
            assert main(shlex.split(command, comments=True)[1:]) == 0, command
    assert list(json.loads(Path("runs/finetune/metrics.json").read_text())["ensembles"]) == ["a", "b", "c"]
    (engine,) = edos_models.Classifier.from_pretrained("runs/finetune", device="cpu")._engines.values()
    assert isinstance(engine, FastEngine)
    tuned = json.loads(next(Path("runs/finetune/members").glob("*/config.json")).read_text())
    assert tuned["window"] == json.loads((BUILTIN / "config.json").read_text())["window"]
