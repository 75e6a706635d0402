"""Recipes are checked, expanded and overridden before anything trains."""

import pytest

from edos_models.errors import EdosError
from edos_models.training.flags import recipe_names
from edos_models.training.recipe import load_recipe
from edos_models.training.settings import parse_flags


@pytest.mark.parametrize("name", recipe_names())
def test_every_shipped_recipe_loads(name):
    recipe = load_recipe(name)
    assert recipe.description and recipe.members


@pytest.mark.parametrize(
    ("name", "counts"), [("christodoulou", [4, 9, 7]), ("rallabandi", [3, 10, 10]), ("quick", [4, 4, 4])]
)
def test_another_backbone_keeps_every_member(name, counts):
    recipes = [load_recipe(name, task, {"backbone": "small"}) for task in "abc"]
    assert [len(recipe.members) for recipe in recipes] == counts
    assert {member["backbone"] for recipe in recipes for member in recipe.members.values()} == {"small"}


def test_flags_beat_members_and_members_beat_defaults(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "defaults: {learning_rate: 1e-4, seed: 1, max_steps: 5, freeze_embeddings: true}\n"
        "members: [{seed: 2, backbone: org/B_1, folds: 2,\n"
        "           grid: {head: [bi_lstm, last_hidden], fold: [0, 1]}}]"
    )
    flags = parse_flags(["--max_steps", "20", "--freeze_embeddings", "false"])
    members = load_recipe(str(tmp_path / "r.yaml"), None, flags).members
    assert len(members) == 4
    assert members["b-1-bi-lstm-joint-fold-1"] == {
        "backbone": "org/B_1", "head": "bi_lstm", "fold": 1, "folds": 2,
        "learning_rate": 1e-4, "seed": 2, "max_steps": 20, "freeze_embeddings": False,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("{seed: 9}", [(9, 64)]),
        ("{grid: {seed: [8, 9]}}", [(8, 64), (9, 64)]),
        ("{grid: {window: [16, 32]}}", [(1, 16), (1, 32), (2, 16), (2, 32)]),
    ],
)
def test_a_member_overrides_a_default_grid_one_setting_at_a_time(tmp_path, member, expected):
    (tmp_path / "r.yaml").write_text(f"defaults: {{window: 64, grid: {{seed: [1, 2]}}}}\nmembers: [{member}]")
    members = load_recipe(str(tmp_path / "r.yaml")).members.values()
    assert [(own["seed"], own["window"]) for own in members] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("membres: []", "no key `membres`"),
        ("members: [{}, {head: mean}]", "invalid choice: 'mean'"),
        ("defaults: {learnig_rate: 1}", "learnig_rate"),
        ("defaults: {seed: many}", "invalid int"),
        ("defaults: {negatives: 2}", "negatives must be"),
        ("defaults: {fold: 5, folds: 5}", "fold must be"),
        ("members: [{grid: {head: bi_lstm}}]", "needs a list"),
        ("vote: {voting: loudest}", "`voting` must be"),
        ("vote: {min_macro_f1: {a: 80}}", "fractions"),
        ("defaults: {hub_token: secret}", "uploads nothing"),
        ("defaults: {output_dir: there}", "as a flag"),
        ("members: []", "no members"),
        ("members: [", "while parsing"),
        ("", "must be a mapping"),
    ],
)
def test_a_faulty_recipe_gets_one_line_with_the_cause(tmp_path, text, cause):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(EdosError, match=cause) as caught:
        load_recipe(str(tmp_path / "r.yaml"))
    assert "\n" not in str(caught.value)
