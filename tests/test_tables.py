import csv
import gzip
import io
import json
import tracemalloc

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models.data.tables import open_table
from edos_models.errors import EdosError
from edos_models.model.limits import MAX_CHARACTERS

POSTS = ["It’s a café, no?", 'She said "no"; fine', "two\nlines", "NA", "null", "None", ""]
IDS = ["007", "1234567890123456789", "3", "4", "5", "6", "7"]
ROWS = [["id", "text"], *map(list, zip(IDS, POSTS, strict=True))]


def delimited(rows=ROWS, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pq.write_table(pa.table({"id": IDS, "text": POSTS}), content)
    return content.getvalue()


FILES = {
    "plain.csv": delimited(lineterminator="\n").encode(),
    "crlf.csv": delimited().encode(),
    "bom.csv": delimited().encode("utf-8-sig"),
    "wide.csv": delimited().encode("utf-16"),
    "windows.csv": delimited().encode("cp1252"),
    "semicolons.csv": delimited(delimiter=";").encode(),
    "tabs.tsv": delimited(delimiter="\t").encode(),
    "unicode-text.txt": delimited(delimiter="\t").encode("utf-16"),
    "title.csv": delimited([["Comments", ""], [], *ROWS]).encode(),
    "metadata.csv": delimited([["Exported", "May"], [], *ROWS]).encode(),
    "sep.csv": f"sep=;\n{delimited(delimiter=';')}".encode(),
    "gaps.csv": delimited([*ROWS[:2], [], ["", ""], ["  "], *ROWS[2:], []]).encode(),
    "header.CSV": delimited([["id", " Text "], *ROWS[1:]]).encode(),
    "zipped.csv.gz": gzip.compress(delimited().encode("cp1252")),
    "objects.jsonl": "".join(f"{json.dumps({'id': i, 'text': t})}\n\n" for i, t in ROWS[1:]).encode(),
    "book.xlsx": workbook([["Notes"]], [["An export"], [], *ROWS]),
    "columns.parquet": parquet(),
    "columns.parquet.gz": gzip.compress(parquet()),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(name, content, column=None, cells=False):
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        (tmp_path / name).write_bytes(content)
        with open_table("-" if name == "-" else tmp_path / name, column) as table:
            return [row.cells if cells else table.text(row) for row in table.rows]

    return read


@pytest.mark.parametrize("name", FILES)
def test_ordinary_files_read_like_a_clean_one_by_name_or_piped(read, name):
    assert read(name, FILES[name]) == read("-", FILES[name]) == POSTS
    assert [row["id"] for row in read(name, FILES[name], cells=True)] == IDS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("post", ["é", "€5", "it’s", "naïve – très", "£"])
def test_one_late_accent_is_read_right(read, encoding, post):
    content = ("text\n" + ("x" * 999 + "\n") * 1000 + post + "\n").encode(encoding)
    assert read("late.csv", content)[-1] == post


@pytest.mark.parametrize("start", [2**20 - 1, 2**20 + 9])
def test_an_accent_at_or_past_the_first_blocks_end_is_never_garbled(read, start):
    content = ("text\n" + ("x" * 999 + "\n") * 1100)[:start] + "é!\n"
    assert read("late.csv", content)[-1].endswith("xé!")
    with pytest.raises(EdosError, match="Windows-1252 .* comes late"):
        read("late.csv", content.replace("é", "xé").encode("cp1252"))


@pytest.mark.parametrize(
    ("name", "content", "posts"),
    [
        ("one.csv", 'text\nwell, hello\n""\n"a, b"\n', ["well, hello", "", "a, b"]),
        ("one.csv", "review\nfine\n", ["fine"]),
        ("one.csv", "My export\ntext\nfine\ncomment\n", ["fine", "comment"]),
        ("one.csv", 'text,\n"a, b",\n', ["a, b"]),
        ("index.csv", ",type,body\n0,comment,hello\n", ["hello"]),
        ("short.csv", "id,text,note\n1,a\n2,b\n3,c,d\n", ["a", "b", "c"]),
        ("short.csv", "who,text,note\nAnn,a\nBo Li,b\n", ["a", "b"]),
        ("spaced.csv", 'id, text\n1, "a, b"\n', ["a, b"]),
        ("script.tsv", 'id\ttext\n1\t"Hi" she said\n2\t"open\n3\tlast\n', ['"Hi" she said', '"open', "last"]),
        ("late.tsv", "id\ttext\n" + "1\ta\n" * 60 + '2\t"a" b\n', ["a"] * 60 + ['"a" b']),
        ("paired.tsv", 'id\ttext\n1\t"Nice day\n2\thello\n3\t27"\n', ['"Nice day', "hello", '27"']),
        ("quoted.tsv", 'id\ttext\n1\t"code:\n\tindented"\n', ["code:\n\tindented"]),
        ("prose.txt", "hello\nGreat, post\nThanks, all\n", ["hello", "Great, post", "Thanks, all"]),
        ("lines.txt", 'text\n\n"a", b\r\n', ["text", "", '"a", b']),
        ("-", "hello\ncomment\nNice, post\nbye\n", ["hello", "comment", "Nice, post", "bye"]),
        ("-", "Well, hi\nOh, no\nSo, bye\n", ["Well, hi", "Oh, no", "So, bye"]),
        ("-", "text\nhello\n", ["hello"]),
        (
            "dump.jsonl",
            '{"body": "a \\ud83d"}\n{"x": 1}\n{"body": NaN}\n{"body": 5}',
            ["a ?", "", "", "5"],
        ),
        ("formula.xlsx", workbook([["text"], ["=) hi"], ["a_x000D_b"]]), ["=) hi", "a\rb"]),
        ("scored.csv", "text,p_sexist\n'@you hi,0.1\n'tis,0.1\n", ["@you hi", "'tis"]),
    ],
)
def test_awkward_files_lose_no_post(read, name, content, posts):
    assert read(name, content) == posts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,body\na,b\n", "--column: its columns are 'text', 'body'"),
        ("a.csv", "text,text\na,b\n", "2 columns"),
        ("a.csv", "kind,words\ncomment,hello\n", "--column: its columns are 'kind', 'words'"),
        ("-", "id,words\n1,hello\n2,bye\n", "--column: its columns are 'id', 'words'"),
        ("a.csv", "a first post\na second\n", "no header"),
        ("a.csv", 'id,text\n1,fine\n2,"open\n3,lost\n', "row 3: a quote"),
        ("a.csv", "id,text\n1,well, hello\n", "row 2: 3 cells"),
        ("a.csv", f"text\nok\n{'x' * (MAX_CHARACTERS + 1)}\n", "row 3: the post has 100,001"),
        ("a.csv", "text\ncafé\n".encode() + "café\n".encode("cp1252"), "Save it as UTF-8"),
        ("a.csv", ",kind,words\n0,comment,hello\n", "its columns are '', 'kind', 'words'"),
        ("a.csv", ",words\n0,comment\n", "its columns are '', 'words'"),
        ("a.csv", "id,text\n1,half a\npost\n", "row 3: only 1 of 2 cells"),
        ("a.csv", "id,text,label\n1,half a\npost,0\n", "row 3: only 2 of 3 cells"),
        ("-", "id\ttext\n" + "1\ta\n" * 60 + '2\t"a" b\n', "row 62: .*first 50 lines"),
        ("a.csv", "id,review,type\r\r\n1,hello,comment\r\r\n2,bye,link\r\r\n", "are 'id', 'review'"),
        ("a.csv", "review,type\n\nhello,comment\n\nbye,comment\n", "its columns are 'review', 'type'"),
        ("a.csv", "id,title,selftext\n1,hello,see title\n", "2 columns"),
        ("a.csv.zip", "PK", "Unpack"),
        ("a.jsonl", '{"data": {"body": "a"}}\n', "jq -c '.data'"),
        ("a.csv", "", "is empty"),
        ("a.txt", "hello\n".encode("utf-16-le"), "neither text"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "row 2: not a whole JSON object"),
        ("a.jsonl", '{"text": ["a"]}\n', "row 1: 'text' does not hold text"),
        ("a.csv.gz", FILES["zipped.csv.gz"][:-12], "damaged"),
        ("a.xlsx", FILES["book.xlsx"][:500], "damaged"),
        ("a.parquet", FILES["columns.parquet"][:100], "damaged"),
        ("a.xls", "<html>", "does not hold what its name says"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_files_are_refused_with_the_cause(read, name, content, message):
    with pytest.raises(EdosError, match=message):
        read(name, content)


def test_the_flag_picks_the_column_in_any_case(read):
    assert read("a.csv", "text;Their Words\na;b\n", "their words") == ["b"]
    with pytest.raises(EdosError, match="no single column 'nope'"):
        read("a.csv", "text;body\na;b\n", "nope")


def test_repeated_column_names_keep_both_values(read):
    assert read("a.csv", "n,text,n\n1,a,2\n", cells=True) == [{"n": "1", "text": "a", "n (2)": "2"}]


def test_skipped_titles_and_sheets_are_mentioned(read, caplog):
    read("a.xlsx", workbook([["Title"], *ROWS], ROWS))
    assert "only the sheet 'Sheet'" in caplog.text and "header is row 2" in caplog.text


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("id,text\n" + f"1,{'word ' * 1000}\n" * 4000)
    tracemalloc.start()
    with open_table(path) as table:
        assert sum(1 for _ in table.rows) == 4000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.text(st.sampled_from(",;\t|\"'\r\n\\ é😀\x1b") | st.characters(codec="utf-8")), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_posts_survive_any_dialect(tmp_path_factory, posts, separator, encoding):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(delimited([("id", "text"), *enumerate(posts)], delimiter=separator).encode(encoding))
    with open_table(path) as table:
        assert [table.text(row) for row in table.rows] == posts
