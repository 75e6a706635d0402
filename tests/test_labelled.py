import pytest

from edos_models.data.labelled import Columns, Post, read_posts, read_texts, without_flags
from edos_models.errors import EdosError
from edos_models.model.taxonomy import CATEGORY_OF, LABELS

SEXIST, HARMLESS, UNKNOWN = (1, None, None), (0, None, None), (None, None, None)


@pytest.fixture
def labels(tmp_path):
    def labels(header, *rows, **columns):
        path = tmp_path / "own.csv"
        path.write_text("".join(f"{text};{cells}\n" for text, cells in [("text", header), *enumerate(rows)]))
        return [(post.a, post.b, post.c) for post in read_posts(path, Columns(**columns))]

    return labels


@pytest.mark.parametrize(
    "pair",
    [
        ("sexist", "not sexist"),
        (" Sexist ", "NON-SEXIST"),
        ("1", "0"),
        ("1.0", "0.0"),
        ("Yes", "no"),
        ("TRUE", "False"),
        ("hateful", "non-hateful"),
        ("Misogynistic", "Nonmisogynistic"),
    ],
)
def test_known_spellings_need_no_flag(labels, pair):
    assert labels(" Label ", *pair, "") == [SEXIST, HARMLESS, UNKNOWN]


@pytest.mark.parametrize("header", ["label", "Label Vector"])
def test_a_vector_in_any_spelling_gives_all_three_tasks(labels, header):
    for index, name in enumerate(LABELS["c"]):
        forms = name, name[:3], name[4:].upper(), name.replace("&", "and"), name[:3].replace(".", ",")
        assert labels(header, *forms, "none") == [(1, CATEGORY_OF[index], index)] * 5 + [HARMLESS]


def test_categories_as_the_papers_write_them(labels):
    forms = "1.threats", "1.threats,plans to harm and incitement", "2.derogation", "3", "4."
    assert [b for _, b, _ in labels("label_category", *forms)] == [0, 0, 1, 2, 3]


def test_rows_may_be_labelled_for_a_alone(labels):
    rows = "sexist;;", "sexist;none;none", "sexist;2;", "not sexist;none;none"
    assert labels("label_sexist;label_category;label_vector", *rows) == [
        SEXIST,
        SEXIST,
        (1, 1, None),
        HARMLESS,
    ]


def test_a_column_of_verdicts_is_found_under_any_name(labels):
    assert labels("likes;level_1", "1;Nonmisogynistic", "0;Misogynistic") == [HARMLESS, SEXIST]
    assert labels("likes;category", "1;sport", "0;news") == [UNKNOWN, UNKNOWN]


def test_own_names_work_with_the_positive_label(labels):
    assert labels("action", "Remove", "keep", "", positive="remove") == [SEXIST, HARMLESS, UNKNOWN]
    assert labels("x;y", "0;1", "1;0", label="Y", positive="0") == [HARMLESS, SEXIST]


def test_predictions_are_not_taken_for_labels(labels):
    assert labels("sexist;p_sexist;label", "true;0.9;0") == [HARMLESS]
    assert labels("sexist;p_sexist", "true;0.9") == [UNKNOWN]
    assert labels("sexist;category", "true;2") == [(1, 1, None)]


@pytest.mark.parametrize(
    ("header", "rows", "columns", "message"),
    [
        ("label", ["1", "remove"], {}, "row 3: unknown label 'remove'.*--positive-label"),
        ("label", ["1", "2"], {}, "row 3: unknown label '2'"),
        ("label", ["1", "-1"], {}, "row 3: unknown label '-1'"),
        ("label", ["1", "?"], {}, "row 3: unknown label"),
        ("label", ["0.1"], {}, "row 2: unknown label"),
        ("label_vector", ["2.4"], {}, "row 2: unknown label '2.4'"),
        ("label_category;label_vector", ["2;2.1", "2;3.1"], {}, "row 3: the labels '2', '3.1' disagree"),
        ("label_sexist;label_vector", ["no;3.1"], {}, "row 2: .* disagree"),
        ("sexist;p_sexist;sexist", ["true;0.9;no"], {}, "2 columns .*--label-column"),
        ("sexist;p_sexist;sexist", ["true;0.9;no"], {"label": "sexist"}, "two columns called 'sexist'"),
        ("sexist;category;verdict", ["true;4;not sexist"], {}, "2 columns .*--label-column"),
        ("sexist;category", ["true;politics"], {}, "about something else"),
        ("ann;bob", ["sexist;sexist"], {}, "2 columns .*--label-column"),
        ("label", ["a", "b"], {"positive": "c"}, "--positive-label one of 'a', 'b'"),
        ("label", ["a", "b", "b", "c"], {"positive": "a"}, "row 5: unknown label 'c'"),
        ("label", ["1"], {"label": "gold"}, "no single column 'gold'.*--label-column"),
        ("rewire_id", ["x", "y", "x"], {}, "row 4: duplicate rewire_id 'x', as in row 2"),
        ("rewire_id", ["x", ""], {}, "row 3: the rewire_id is missing"),
    ],
)
def test_doubtful_labels_are_refused_with_their_row(labels, header, rows, columns, message):
    with pytest.raises(EdosError, match=message):
        labels(header, *rows, **columns)


def test_hatecheck_reads_unasked(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("functionality,case_id,test_case,label_gold\nident_pos_nh,08,I like women.,non-hateful\n")
    assert read_posts(path) == [Post("08", "I like women.", 0)]


def test_bundled_sets_are_known_by_name():
    posts = read_posts("sample")
    assert {post.c for post in posts} == {None, *range(11)}
    assert read_texts("sample") == [post.text for post in posts]


def test_a_databases_null_is_unlabelled(labels):
    assert labels("label", r"\N", "N") == [UNKNOWN, HARMLESS]
    assert labels("x", "a", "b", r"\N", positive="a") == [SEXIST, HARMLESS, UNKNOWN]


def test_categories_count_beside_any_column_for_task_a(labels):
    expected = [(1, 1, None), SEXIST, HARMLESS]
    assert labels("label;label_category", "1;2", "1;none", "0;") == expected
    assert labels("action;label_category", "1;2", "1;none", "0;", label="action") == expected
    rows = "cut;2", "cut;none", "keep;"
    assert labels("action;label_category", *rows, label="action", positive="cut") == expected


def test_a_scored_file_keeps_its_own_labels_and_gains_none(labels):
    assert labels("sexist;edos_sexist;p_sexist;category;p_category", "0;true;0.9;2;0.8") == [HARMLESS]
    assert labels("sexist;p_sexist;edos_sexist;edos_p_sexist", "true;0.9;true;0.9") == [UNKNOWN]


def test_a_scored_file_gives_back_its_ids(tmp_path):
    (tmp_path / "scored.csv").write_text("id,text,p_sexist\n'-Xk3a,hi,0.1\n")
    assert read_posts(tmp_path / "scored.csv") == [Post("-Xk3a", "hi")]


@pytest.mark.parametrize("content", ["a,b\n1,2\n", "text,label\nhi,keep\n"])
def test_no_flag_is_recommended_for_a_file_that_flags_do_not_reach(tmp_path, content):
    (tmp_path / "extra.csv").write_text(content)
    with pytest.raises(EdosError, match="apply to --data alone") as refusal, without_flags():
        read_posts(tmp_path / "extra.csv")
    assert str(refusal.value).count(" --") == 1
