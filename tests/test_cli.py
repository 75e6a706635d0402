import csv
import datetime
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from edos_models import Classifier, Prediction
from edos_models.cli import main
from edos_models.data.tables import open_table
from edos_models.data.writers import WRITERS
from edos_models.inference.prediction import Evidence
from edos_models.model.taxonomy import DEFINITIONS

ROOT = Path(__file__).parent.parent
FIELDS = ["sexist", "p_sexist", "category", "p_category", "vector", "p_vector"]
VECTOR = "2.1 descriptive attacks"


class Keyword:
    """Flags the word "rude", so that every verdict is known."""

    def predict(self, texts, threshold, explain):
        return [self.judge(text, explain) for text in texts]

    def judge(self, text, explain):
        if "interrupt" in text:
            raise KeyboardInterrupt
        if (start := text.find("rude")) >= 0:
            evidence = [Evidence(start, start + 4, "rude", 1.0)] if explain else None
            return Prediction(True, 0.9, "2. derogation", 0.8, VECTOR, 0.7, evidence)
        return Prediction(*((False, 0.1) if text else ()), evidence=[] if explain else None)


@pytest.fixture
def keyword(monkeypatch):
    monkeypatch.setattr(Classifier, "from_pretrained", lambda *_, **__: Keyword())


@pytest.fixture
def edos(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and returns what it printed or, if it fails, its one line."""
    monkeypatch.chdir(tmp_path)

    def edos(*arguments, stdin="", fails=False):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert bool(status) == fails, err
        assert not fails or err.count("\n") == 1, err
        return err if fails else out

    return edos


def cells(path):
    with open_table(path) as table:
        return [row.cells for row in table.rows]


def test_posts_get_a_table(edos, keyword):
    assert edos("predict", "so rude", "--explain", "kind\nwords", "").splitlines() == [
        "verdict     p_sexist  post",
        "sexist      0.90      so rude",
        "                      category: 2. derogation (0.80)",
        f"                      vector:   {VECTOR} (0.70)",
        f"                      meaning:  {DEFINITIONS[VECTOR]}",
        "                      evidence: rude (1.00)",
        "not sexist  0.10      kind words",
        "-           -",
    ]


def test_a_terminal_gets_highlights_and_wrapped_lines(keyword, monkeypatch):
    class Screen(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(screen := Screen(), "utf-8"))
    monkeypatch.setattr("os.environ", {"COLUMNS": "50"})
    assert main(["predict", "--explain", "so rude " + "word " * 9]) == 0
    lines = screen.getvalue().decode().splitlines()
    assert lines[1].endswith("so \x1b[1;7mrude\x1b[0m word word word word")
    assert lines[2] == " " * 22 + "word word word word word"


@pytest.mark.parametrize("format", ["table", "jsonl", "csv", "tsv"])
def test_no_format_passes_controls_to_the_terminal(edos, keyword, format):
    out = edos("predict", "rude \x1b[2J\x9b\r\x07\u202e [bold]x[/bold]", "--explain", "--format", format)
    assert not set(out) & set("\x1b\x9b\r\x07\u202e")
    assert "\\u001b[2J" in out and "[bold]x[/bold]" in out


@pytest.mark.parametrize("format", WRITERS)
def test_a_file_keeps_its_order_and_its_columns(edos, keyword, format):
    rows = [[f"{n:03}", "mine", ["rude", "kind", ""][n % 3]] for n in range(200)]
    Path("in.csv").write_text("".join(f"{';'.join(row)}\n" for row in [["id", "category", "body"], *rows]))
    assert edos("predict", "--input", "in.csv", "--output", f"new/out.{format}", "--explain") == ""
    scored = cells(f"new/out.{format}")
    assert list(scored[0])[3:] == [*FIELDS[:2], "edos_category", *FIELDS[3:], "evidence"]
    assert [[row["id"], row["category"], row["body"] or ""] for row in scored] == rows
    assert [float(row["p_sexist"] or 0) for row in scored] == ([0.9, 0.1, 0] * 67)[:200]
    evidence = scored[0]["evidence"]
    assert (json.loads(evidence) if isinstance(evidence, str) else evidence)[0]["text"] == "rude"


def test_parquet_keeps_its_types(edos, keyword):
    when = pa.array([datetime.datetime(2024, 1, 2), None], pa.timestamp("ns", "UTC"))
    table = pa.table(
        {"id": pa.array([2**64 - 1, 0], pa.uint64()), "at": when, "tags": [["a"], []], "text": ["a", None]}
    )
    pq.write_table(table, "in.parquet")
    edos("predict", "--input", "in.parquet", "--output", "out.parquet")
    scored = pq.read_table("out.parquet")
    assert scored.select(table.column_names).equals(table)
    assert scored["sexist"].to_pylist() == [False, None]


def test_a_pandas_table_comes_back_as_it_was(edos, keyword):
    ids = pd.array([2**62 + 1, None], "Int64")
    table = pd.DataFrame({"id": ids, "score": [0.5, float("nan")], "text": ["NaN", "b"]}, index=["x", "y"])
    table.to_parquet("in.parquet")
    edos("predict", "--input", "in.parquet", "--output", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[table.columns], table)
    rows = map(json.loads, edos("predict", "--input", "in.parquet", "--format", "jsonl").splitlines())
    assert [(row["score"], row["text"]) for row in rows] == [(0.5, "NaN"), (None, "b")]


def test_json_keys_that_come_late_are_kept(edos, keyword):
    rows = [{"id": 2**62, "body": "a", "edited": False}] * 1100 + [{"body": "b", "edited": 5, "vector": [1]}]
    dump = "".join(f"{json.dumps(row)}\n" for row in rows)
    Path("in.jsonl").write_text(dump)
    last = json.loads(edos("predict", "--input", "in.jsonl").splitlines()[-1])
    assert last.items() >= {**rows[-1], "edos_vector": None}.items() and "id" not in last
    edos("predict", "--input", "in.jsonl", "--output", "out.parquet")
    scored = cells("out.parquet")
    assert (scored[0]["id"], scored[0]["edited"], scored[-1]["vector"]) == (2**62, "false", "[1]")
    assert "row 1101" in edos("predict", "--input", "-", stdin=dump, fails=True)


def test_piped_input_comes_out_in_its_own_format(edos, keyword):
    lines = edos("predict", "--input", "-", stdin="rude\n\nkind\n").splitlines()
    assert [json.loads(line)["sexist"] for line in lines] == [True, None, False]
    rows = csv.reader(io.StringIO(edos("predict", "--input", "-", stdin="id,text\n007,kind\n")))
    assert list(rows) == [["id", "text", *FIELDS], ["007", "kind", "false", "0.1", "", "", "", ""]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "edos --help"),
        ("predict", "either posts or a file"),
        ("predict hi --input in.csv", "either posts or a file"),
        ("predict hi --threshold 2", "between 0 and 1"),
        ("predict hi --explian", "unrecognized arguments: --explian"),
        ("predict --input gone.csv", "gone.csv: No such file"),
        ("predict --input .", "Is a directory"),
        ("predict --input in.csv --column nope", "its columns are 'text'"),
        ("predict --input in.csv --output ./in.csv", "never overwritten"),
        ("predict --input in.csv --output out.doc", "format of out.doc is unknown"),
        ("predict --input in.csv --output out.csv --format jsonl", "named as csv"),
        ("predict --input in.csv --output out.csv", "interrupted"),
        ("predict --input in.csv --output out.xlsx.gz", "compressed already"),
        ("predict hi --output folder/", "a folder's name"),
        ("predict in.csv", "--input in.csv"),
        ("push run", "--org"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(edos, keyword, command, message):
    files = {"in.csv": "text\n" + "fine\n" * 99 + "interrupt\n", "out.csv": "earlier"}
    for name, content in files.items():
        Path(name).write_text(content)
    assert message in edos(*command.split(), fails=True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_an_overlong_post_is_refused_before_the_model_loads(edos):
    Path("in.txt").write_text("fine\n" * 500 + "x" * 100_001)
    assert "row 501" in edos("predict", "--input", "in.txt", "--model", "./gone", fails=True)


def test_the_command_answers_as_the_classifier_does(edos, run):
    posts = ["Women are bad at this.", "Lovely weather."]
    out = edos("predict", *posts, "--model", run, "--threshold", 0, "--device", "cpu", "--format", "jsonl")
    expected = Classifier.from_pretrained(run, device="cpu").predict(posts, threshold=0)
    assert [json.loads(line) for line in out.splitlines()] == [
        {"text": post} | prediction.to_dict() for post, prediction in zip(posts, expected, strict=True)
    ]


def test_evaluate_takes_own_label_names(edos, member):
    Path("own.csv").write_text("words,action\nhello,keep\ngo away,remove\n")
    flags = "--data own.csv --column words --label-column action --positive-label remove --device cpu --json"
    assert json.loads(edos("evaluate", "--model", member, *flags.split()))["posts"] == 2


def test_what_was_meant_as_a_file_gets_no_verdict(edos):
    assert "--input -" in edos("predict", "-", stdin="so rude", fails=True)
    assert "--input" in edos("predict", "absent.csv", "--column", "body", fails=True)


def test_parquet_columns_of_one_name_are_both_kept(edos):
    import pyarrow as pa
    from pyarrow.parquet import write_table

    write_table(pa.table([["nice"], [1], [2.5]], names=["text", "x", "x"]), "in.parquet")
    edos("predict", "--input", "in.parquet", "--output", "out.parquet")
    assert [(row["x"], row["x (2)"]) for row in cells("out.parquet")] == [(1, 2.5)]


def test_push_lists_its_repos_or_writes_their_cards(edos, run):
    assert "Would push org/edos-ensemble-a (private)" in edos("push", run, "--org", "org", "--dry-run")
    edos("push", run, "--cards", "cards")
    assert Path("cards/ensemble-a.md").is_file()


def test_train_is_handed_every_flag(edos, monkeypatch):
    received = []
    monkeypatch.setattr("edos_models.training.run.train", received.extend)
    edos("train", "--max_steps", 2, "--data", "sample", "--use_cpu")
    assert received == ["--max_steps", "2", "--data", "sample", "--use_cpu"]


@pytest.mark.parametrize("command", ["-m edos_models predict", "train.py", "push_to_hub.py"])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", *command.split(), "--help"]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "usage: edos" in done.stdout
    assert not imported & {"numpy", "torch", "transformers", "yaml", "pyarrow"}


def test_a_closed_pipe_ends_quietly(member, tmp_path):
    (tmp_path / "in.txt").write_text("hello\n" * 20_000)
    command = [
        sys.executable,
        "-m",
        "edos_models",
        "predict",
        "--input",
        tmp_path / "in.txt",
        "--model",
        member,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["text"] == "hello"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_changes_nothing_else(member, tmp_path, closed):
    (tmp_path / "in.csv").write_text("id,text\n1,\n2,fine\n")
    command = f"{sys.executable} -m edos_models predict --model {member} --input in.csv --output out.csv"
    done = subprocess.run(f"{command} {closed}", shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert pd.read_csv(tmp_path / "out.csv")["id"].tolist() == [1, 2]


def test_rows_without_text_are_counted(keyword, tmp_path, capsys):
    (tmp_path / "in.csv").write_text("id,text\n1,\n2,fine\n3, \n")
    assert main(["predict", "--input", str(tmp_path / "in.csv")]) == 0
    assert "2 of the rows had no text" in capsys.readouterr().err
