import csv
import re
from html.parser import HTMLParser

import pytest

from edos_models.evaluation.evaluate import evaluate


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.shown, self.folded = [], [], []
        self.current = self.shown
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "details" and "open" not in dict(attributes):
            self.current = self.folded

    def handle_endtag(self, tag):
        if tag == "details":
            self.current = self.shown

    def handle_data(self, data):
        self.current += [data.strip()] if data.strip() else []


@pytest.fixture(scope="module")
def report(run, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    result = evaluate(run, "sample", report=directory, precision=0.3)
    assert [path.name for path in directory.iterdir()] == ["report.html"]
    return result, Page(directory / "report.html")


def test_the_page_shows_the_scores_matrices_plots_members_and_threshold(run, report):
    result, page = report
    shown = " ".join(page.shown)
    for score in result["tasks"].values():
        assert f"{score['macro_f1']:.4f}" in page.shown
        assert all(" ".join(map(str, row)) in shown for row in score["confusion"])
    assert page.tags.count("svg") == 6
    for folder in run.glob("members/*"):
        assert f"{folder.name} {result['members'][folder.name]['a']:.4f}" in shown
    assert f"30%, predict with --threshold {result['threshold']['found']['threshold']:.4f}" in shown


def test_a_members_row_is_what_it_scores_alone(member, report):
    alone = evaluate(member, "sample")["tasks"]
    assert report[0]["members"][member.name] == {task: score["macro_f1"] for task, score in alone.items()}


def test_the_page_fetches_and_runs_nothing(report):
    _, page = report
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert set(re.findall(r'(?:href="|src="|url\()(.)', page.source)) == {"#"}


def test_errors_are_folded_away_and_stay_text(member, tmp_path):
    post, name = "</details><script>alert('&amp;')</script>", "<img src=x>"
    with (tmp_path / "<i>.csv").open("w", newline="") as file:
        # One of the two labels must be the model's error.
        csv.writer(file).writerows([("id", "text", "label"), (name, post, "0"), (name, post, "1")])

    result = evaluate(member, str(tmp_path / "<i>.csv"), report=tmp_path)

    page = Page(tmp_path / "report.html")
    assert not {"script", "img", "i"} & set(page.tags)
    assert (page.folded.count(post), page.folded.count(name), page.shown.count(post)) == (1, 1, 0)
    assert result["members"] == {}
