import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models import Classifier
from edos_models.data.labelled import read_texts
from edos_models.inference.evidence import explain
from edos_models.inference.prediction import Evidence


def counting(**cues):
    """A model whose log-odds are the sum of its cues."""
    return lambda texts: np.array([sum(text.count(cue) * n for cue, n in cues.items()) for text in texts])


def words(text, strength):
    return [word.text for word in explain(text, strength)]


def test_words_come_with_offsets_and_weights_top_first():
    assert explain("🙂  Odd,\n truly  “bad”... nice", counting(Odd=1, bad=3, nice=-2)) == [
        Evidence(17, 20, "bad", 3.0),
        Evidence(3, 6, "Odd", 1.0),
    ]


def test_slight_words_are_left_out():
    assert words("one two", counting(one=20, two=1)) == ["one"]
    assert words("p1 p2 p3 p4 p5 p6 p7", counting(p=1)) == ["p1", "p2", "p3", "p4", "p5"]


def test_function_words_are_a_last_resort():
    assert words("she nags", counting(she=3, nags=1)) == ["nags"]
    assert words("it is she", counting(she=3)) == ["she"]


@pytest.mark.parametrize("word", ["w*rd", "w.o.r.d", "w o r d", "wo\u200drd", "won’t", "wörd", "@who", "🙄"])
def test_a_disguised_word_is_one_word(word):
    assert words(f"Such ({word}), truly!", counting(**{word: 1})) == [word]


def test_a_long_post_is_explained_where_it_is_strongest_at_linear_cost():
    read = []

    def strength(texts):
        read.extend(map(len, texts))
        return counting(bad=2, odd=1)(texts)

    text = "odd " + "some plain words " * 2000 + "bad" + " " * 20_000 + "more words " * 2000
    assert explain(text, strength) == [Evidence(34_004, 34_007, "bad", 2.0)]
    assert sum(read) < 2 * len(text)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from(" a.'*"), max_size=200))
def test_evidence_indexes_the_original_text(text):
    found = explain(text, lambda texts: np.array([len(text) for text in texts]))
    assert all(word.text == text[word.start : word.end] == word.text.strip() != "" for word in found)
    spans = sorted((word.start, word.end) for word in found)
    assert all(end <= start for (_, end), (start, _) in zip(spans, spans[1:], strict=False))


@pytest.mark.parametrize("source", ["member", "run"])
def test_removing_the_top_word_lowers_the_score(request, source):
    classifier = Classifier.from_pretrained(request.getfixturevalue(source))
    posts = [post for post in read_texts("sample") if len(post) < 80][:8]
    explained = classifier.predict(posts, threshold=0, explain=True)
    tops = [(post, p, p.evidence[0]) for post, p in zip(posts, explained, strict=True) if p.evidence]
    after = classifier.predict([post[: top.start] + post[top.end :] for post, _, top in tops])
    assert len(tops) >= 4
    assert np.mean([p.p_sexist - q.p_sexist for (_, p, _), q in zip(tops, after, strict=True)]) > 0


def test_only_flagged_posts_are_explained(member):
    classifier = Classifier.from_pretrained(member)
    assert [p.evidence for p in classifier.predict(["Nice day", ""], threshold=1, explain=True)] == [[], []]
    assert classifier.predict(["Nice day"], threshold=0)[0].evidence is None
