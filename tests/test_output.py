import csv
import datetime
import errno
import gc
import gzip
import io
import json
import os
import resource

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models.data.output import open_output, refuse_overwriting, whole_file, whole_folder
from edos_models.data.runs import RunFolder
from edos_models.data.tables import open_table
from edos_models.data.writers import WRITERS, Layout
from edos_models.errors import EdosError
from edos_models.evaluation.submission import write_submission

LAYOUT = Layout(["id", "text", "p_sexist"], "text")


def save(path, rows):
    with open_output(path) as stream:
        WRITERS[path.suffixes[0][1:]](stream, LAYOUT, rows)
    return path


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("format", WRITERS)
def test_a_failure_leaves_the_earlier_result_and_no_draft(tmp_path, format, failure):
    def rows():
        yield {"text": "new"}
        raise failure

    path = tmp_path / f"out.{format}"
    path.write_text("earlier")
    with pytest.raises(type(failure)):
        save(path, rows())
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("room", [100, 3000])
@pytest.mark.parametrize("format", WRITERS)
def test_a_full_disk_is_one_error_that_names_the_output(tmp_path, format, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    rows = [{"text": f"{n**40:x}"} for n in range(room // 10)]
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match=f"out.{format}"):
            save(tmp_path / f"out.{format}", rows)
        gc.collect(1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with whole_file(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with whole_file(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"


def test_the_input_is_known_under_any_name(tmp_path, monkeypatch):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with source.open() as stdin, source.open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr("sys.stdin", stdin)
        patch.setattr("sys.stdout", stdout)
        for names in [
            (source, tmp_path / "soft"),
            (source, tmp_path / "hard"),
            ("-", source),
            (source, None),
        ]:
            with pytest.raises(EdosError, match="never overwritten"):
                refuse_overwriting(*names)
    refuse_overwriting(source, tmp_path / "other")


def test_formulas_stay_text_in_csv_and_other_numbers_stay_numbers(tmp_path):
    posts = ["=1+1", "+1", "-5", "@you", "\t=1", "a=b"]
    path = save(tmp_path / "out.csv", [{"id": "-5", "text": post} for post in posts] + [{"id": "=A1"}])
    rows = list(csv.DictReader(io.StringIO(path.read_text())))
    assert [row["text"] for row in rows[:-1]] == ["'=1+1", "'+1", "'-5", "'@you", "'\t=1", "a=b"]
    assert [row["id"] for row in rows[-2:]] == ["-5", "'=A1"]


def test_excel_gets_no_formula_and_rounds_no_id(tmp_path):
    day = datetime.datetime(2024, 1, 2)
    ids = [1234567890123456789, "007", 5, day, day.replace(tzinfo=datetime.UTC)]
    path = save(tmp_path / "out.xlsx", [{"id": value, "text": "=1+1"} for value in ids])
    rows = list(openpyxl.load_workbook(path).active.rows)[1:]
    assert [row[0].value for row in rows] == [
        "1234567890123456789",
        "007",
        5,
        day,
        "2024-01-02 00:00:00+00:00",
    ]
    assert {(row[1].value, row[1].data_type) for row in rows} == {("=1+1", "s")}


def test_a_post_that_excel_would_cut_is_refused(tmp_path):
    with pytest.raises(EdosError, match="Row 2 has a cell too long"):
        save(tmp_path / "out.xlsx", [{"text": "x" * 40_000}])


def test_gz_is_gzipped(tmp_path):
    assert (
        gzip.decompress(save(tmp_path / "o.jsonl.gz", [{"text": "é"}]).read_bytes())
        == '{"text": "é"}\n'.encode()
    )


def test_json_lines_escape_controls_without_changing_them(tmp_path):
    post = "\x1b[2J \x9b \u202e \u2028 \ud83d"
    line = save(tmp_path / "out.jsonl", [{"text": post}]).read_text()
    assert line.isascii() and "\x1b" not in line and json.loads(line) == {"text": post}


@pytest.mark.parametrize("format", WRITERS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text(st.sampled_from('=-@,\t"\r\n _\x00\x1b') | st.characters(codec="utf-8")), min_size=1))
def test_what_is_written_reads_back_the_same(tmp_path_factory, format, posts):
    posts = [*posts, "_x000A_", " padded ", "\r\n"]
    path = save(
        tmp_path_factory.getbasetemp() / f"any.{format}", [{"id": "007", "text": post} for post in posts]
    )
    with open_table(path) as table:
        assert [(row.cells["id"], table.text(row)) for row in table.rows] == [("007", post) for post in posts]


def test_a_models_folder_appears_whole_and_readable(tmp_path):
    with whole_folder(tmp_path / "model") as draft:
        draft.mkdir()
        (draft / "config.json").touch()
        (draft / "model.safetensors").touch(0o600)
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path / "other") as draft:
        draft.mkdir()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [tmp_path / "model"]
    assert len({path.stat().st_mode for path in tmp_path.glob("model/*")}) == 1


def test_a_submission_holds_exact_ids_and_no_formula(tmp_path):
    path = write_submission(tmp_path, "a", ["-Xk3a"], [1])
    assert path.read_text() == "rewire_id,label_pred\n-Xk3a,sexist\n"
    with pytest.raises(EdosError, match="formula"):
        write_submission(tmp_path, "a", ["=A1"], [1])


@pytest.mark.parametrize("content", ['{"accuracy": 1}', "[]"])
def test_another_tools_metrics_are_not_a_run(tmp_path, content):
    (tmp_path / "metrics.json").write_text(content)
    with pytest.raises(EdosError, match="did not write"):
        RunFolder(tmp_path).metrics()
