import itertools
import os
import random
import re
import runpy
import string
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from emoji import EMOJI_DATA
from hypothesis import given, settings
from hypothesis import strategies as st

from edos_models.model import paper, paper_words
from edos_models.model.paper import TAGS, normalise

ROOT = Path(__file__).parents[1]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

PIECES = [
    *string.punctuation,
    *TAGS,
    *[
        "a",
        "o",
        "A",
        "D",
        "1",
        "8",
        " ",
        " ",
        "\n",
        "\x00",
        "aaa",
        "n't",
        "www.",
        "http://",
        "[URL]",
        "&amp;",
    ],
    *["<b>", "</b>", "<br>", '<a href="', "&lt;", "&#", "hashtag", "</s>", "é", "\u0301", "\u200d", "\ufe0f"],
    *["\ud800", "ж", "👩", "🏽", "🇫", "\u20e3"],
]
odd_text = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join)
words = st.lists(st.sampled_from(["women", "incel", "recieve", "zxqv", "never", "strong", "i"]), min_size=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \t\n", ""),
        ("\ufeffHello,   world.", "hello , world ."),
        ("Tom &amp; Ann & R&D &amp;amp; co", "tom and ann and r and d and co"),
        ("I’m sure you can`t, y'all", "i am sure you can not , you all"),
        ("She's Ann's", "she ' s ann ' s"),
        ("What?????? No!!!!! Well.....?", "what ? ? ? no ! ! ! well . . . ?"),
        ("this is SO VERY bad", "this is <allcaps> so very </allcaps> bad"),
        ("DON'T GO there", "<allcaps> do not go </allcaps> there"),
        ("f**k, $5.50 at 10:30pm :-) 2nd", "f**k , $5.50 at 10:30pm :-) 2nd"),
    ],
)
def test_follows_the_papers_steps(text, expected):
    assert normalise(text) == expected


@pytest.mark.parametrize(
    ("hashtag", "expected"),
    [
        ("#womenintech", "women in tech"),
        ("#WomenInTech", "women in tech"),
        ("#MGTOW", "mgtow"),
        ("#incels", "incels"),
        ("#stopthefeminazis", "stop the feminazis"),
        ("#top10reasons_to-stay", "top 10 reasons to stay"),
        ("#looooove", "love"),
    ],
)
def test_hashtags_are_split_and_tagged(hashtag, expected):
    assert normalise(f"so {hashtag}!") == f"so <hashtag> {expected} </hashtag> !"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[USER] said[URL].", "[user] said [url] ."),
        ("STOP [USER] NOW", "<allcaps> stop </allcaps> [user] <allcaps> now </allcaps>"),
        ("@ann_1: see https://example.com/A?b=1&c=2#top, ok", "[user] : see [url] , ok"),
        ("[this](http://example.com)too www.example.com", "[ this ] ( [url] ) too [url]"),
        ("ann@example.com is no b@d name", "ann@example.com is no b @ d name"),
        ("ask u/ann-1 or /u/bo, you/me", "ask [user] or [user] , you / me"),
        ("awww.that is sweet", "aww . that is sweet"),
    ],
)
def test_links_and_names_become_whole_placeholders(text, expected):
    assert normalise(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ha😂ha", "ha face with tears of joy ha"),
        ("🤷🏽\u200d♀\ufe0f", "woman shrugging medium skin tone"),
        ("👩\u200d🍳👌", "woman cook ok hand"),
        ("🇫🇷🇨🇮 1\ufe0f\u20e3", "france cote d ivoire keycap 1"),
        ("🐍\u200d🔥\u200d", "snake fire"),
        ("naïve 𝐛𝐨𝐥𝐝 ｗｉｄｅ wo\u200bmen", "naive bold wide women"),
        ("one—two привет 你好\x00\x1bthree\ud800four", "one two three four"),
    ],
)
def test_emoji_and_styled_letters_become_words(text, expected):
    assert normalise(text) == expected


def test_every_emoji_is_read_whole():
    def letters(text):
        return re.sub("[^a-z]", "", text.lower())

    for symbol, data in EMOJI_DATA.items():
        if data["en"].isascii():
            assert letters(paper_words.to_ascii(symbol)) == letters(data["en"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>one</p><p>t<b>w</b>o<br/>three</p>", "one two three"),
        ('<a href="https://example.com" title="a secret">here</a>', "[url] a secret here"),
        ("&lt;b&gt;hi&#33; &amp;#x200B; this&nothing;", "< b > hi ! this and nothing ;"),
        ("a < b and c > d <3", "a < b and c > d <3"),
        ("<a woman wrote this>", "< a woman wrote this >"),
        ("<i> see <u>", "< i > see < u >"),
        ("<!-- quiet --><script>loud</script>", "< ! - - quiet - - > < script > loud < / script >"),
        ("<hashtag>mine</hashtag> <allcaps>", "< hashtag > mine < / hashtag > < allcaps >"),
        ("one </s> two [SEP] three", "one < / s > two [ <allcaps> sep </allcaps> ] three"),
    ],
)
def test_markup_goes_but_hides_no_words(text, expected):
    assert normalise(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sooooo goooood", "so good"),
        ("Whhyyyyy feeeemales", "why females"),
        ("xxx 1000000 hmmmmm", "xxx 1000000 hmm"),
        ("incel foid thot roastie simp", "incel foid thot roastie simp"),
        ("incelll foiddd thottt bitchhh", "incel foid thot bitch"),
        ("asssss boooobs kkk", "ass boobs kkk"),
        ("glorppp", "glorpp"),
    ],
)
def test_elongation_is_mended_without_changing_the_word(text, expected):
    assert normalise(text) == expected


def test_domain_words_survive_any_drawn_out_letter():
    for word in paper_words.DOMAIN_WORDS:
        for place, letter in enumerate(word):
            assert normalise(word[:place] + letter * 3 + word[place:]) == word


def test_agrees_with_stock_ekphrasis_on_ordinary_posts():
    plain = runpy.run_path(str(ROOT / "benchmarks" / "normaliser.py"))["plain_ekphrasis"]()
    for post in [
        "[USER] Sooooo TRUE!!!!! #equalpayforequalwork #SpeakUp 😂 [URL]",
        "The U.S.A. spent $3.5m, or 12%, on *that* s**t at 9am ;) #thisisnotajoke",
        *paper_words._CONTRACTIONS,
    ]:
        assert normalise(post) == plain(post)


@seeded
@given(odd_text)
def test_output_is_lower_case_ascii_with_single_spaces(text):
    assert re.fullmatch(r"([!-@\[-~]+( [!-@\[-~]+)*)?", normalise(text))


@seeded
@given(odd_text)
def test_tags_come_in_pairs_and_cannot_be_typed(text):
    output = normalise(text)
    tags = re.findall("|".join(TAGS), output)
    assert tags == [token for token in output.split() if token in TAGS]
    assert all(pair in (TAGS[:2], TAGS[2:]) for pair in zip(tags[::2], tags[1::2], strict=True))
    assert "</s>" not in output


@seeded
@given(words, st.sampled_from(["<{}>", "<b {}>", "<!--{}-->", '<img alt="{}">', "</s>{}", "[SEP]{}[SEP]"]))
def test_no_wrapping_hides_or_respells_words(words, wrapping):
    sentence = " ".join(["we", *words])
    assert sentence in normalise(wrapping.format(sentence))


@seeded
@given(odd_text, odd_text)
def test_a_word_survives_any_neighbours(before, after):
    assert "women" in normalise(f"{before} women {after}").split()


@seeded
@given(st.text("aeinorst", min_size=1, max_size=60).filter(lambda text: not re.search(r"(.)\1\1", text)))
def test_splitting_a_hashtag_keeps_its_letters(letters):
    assert normalise(f"#{letters}").replace(" ", "") == f"<hashtag>{letters}</hashtag>"


def test_threads_agree_with_one_another():
    posts = [f"#equalpay{n} sooo{'o' * n} GOOD 😂" for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(normalise, posts))
    assert outputs == [
        f"<hashtag> equal pay {n} </hashtag> so <allcaps> good </allcaps> face with tears of joy"
        for n in range(200)
    ]


def cpu_seconds(text):
    paper_words._chunk_tokens.cache_clear()
    start = time.process_time()
    normalise(text)
    return time.process_time() - start


def grows_linearly(start, unit, size):
    """Sixteen times the text costs a quadratic step 256 times as much. A noisy reading gets more tries."""
    small, large = (start + unit * (length // len(unit)) + "_" for length in (size // 16, size))
    return any(cpu_seconds(large) < 80 * cpu_seconds(small) + 0.02 for _ in range(3))


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        *itertools.product([""], ["a", "A", "A ", "1", "1.", "a-", "a.", "a'", "a*", "a@", "(", ":)", "!?"]),
        *itertools.product([""], ["<", "<b>", "<div><i>", '<a href="', "&", "\x00", "ж", "\ud800", "\u200d"]),
        *itertools.product([""], ["👩\u200d", "🇫", "\u0301\u0316", "aaabbbcccdddeeefff ", "www."]),
        ("", "".join(letter * 3 for letter in string.ascii_lowercase) + " "),
        *[
            ("#", "therein"),
            ("#", "aB"),
            ("#a", "-"),
            ("&#", "9"),
            ("&", "amp;"),
            ("<a", " "),
            ("http://a", "."),
        ],
    ],
    ids=ascii,
)
def test_time_is_linear_on_known_traps(start, unit):
    assert grows_linearly(start, unit, 32_000)


def test_time_is_linear_on_random_repeats():
    draw = random.Random(0)
    for _ in range(60):
        start, unit = draw.choice(PIECES), "".join(draw.choices(PIECES, k=draw.randint(1, 4)))
        assert grows_linearly(start, unit, 16_000), ascii((start, unit))


def test_long_chunks_are_not_cached():
    paper_words._chunk_tokens.cache_clear()
    assert normalise("ab" * 50_000) == "ab" * 50_000
    assert paper_words._chunk_tokens.cache_info().currsize == 0


def python(code, folder):
    environment = os.environ | {"HOME": str(folder), "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_first_use_is_silent_offline_and_light(tmp_path):
    result = python(
        "import sys\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event))\n"
        "from edos_models.model.paper import normalise\n"
        "assert not {'ekphrasis', 'emoji', 'symspellpy'} & set(sys.modules)\n"
        "assert normalise('#equalpay sooo <3') == '<hashtag> equal pay </hashtag> so <3'\n"
        "assert 'nltk' not in sys.modules",
        tmp_path,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("package", ["ekphrasis", "emoji", "symspellpy"])
def test_a_missing_package_is_named_at_first_use(package, tmp_path):
    result = python(
        f"import sys; sys.modules['{package}'] = None\n"
        "from edos_models.model.paper import TAGS, normalise\n"
        "print(len(TAGS)); normalise('hello')",
        tmp_path,
    )
    assert result.stdout == "4\n"
    assert result.stderr.endswith("Run `pip install ekphrasis emoji symspellpy`.\n")


def test_as_remote_code_it_demands_only_the_standard_library():
    from transformers.dynamic_module_utils import get_imports, get_relative_imports

    assert get_relative_imports(paper.__file__) == ["paper_words"]
    assert {*get_imports(paper.__file__), *get_imports(paper_words.__file__)} <= sys.stdlib_module_names
