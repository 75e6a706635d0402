"""The part of the `paper` normaliser that needs ekphrasis, emoji and symspellpy's word counts.

ekphrasis supplies the patterns and the word model. Its own drivers are replaced: they download
statistics, take a second to import nltk, and need exponential time or stack on some posts.
"""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from math import log10

try:  # transformers demands every import outside a `try`, even of a model that never runs this file
    import symspellpy
    from ekphrasis.classes.exmanager import ExManager
    from ekphrasis.classes.segmenter import Pdist, Segmenter
    from ekphrasis.classes.spellcorrect import SpellCorrector
    from emoji import EMOJI_DATA
except ImportError as error:
    raise ImportError(
        f"This model's `paper` normaliser cannot start ({error}). "
        "Run `pip install ekphrasis emoji symspellpy`."
    ) from error

# Words that must survive as they are: slang that the dictionary lacks, and slurs that lose their
# meaning with a doubled letter.
DOMAIN_WORDS = frozenset(
    """
    ass asses asshole assholes awalt betabux blackpill blackpilled bluepill boob boobs butt coon coons
    cuck cucked cucks femcel femcels feminazi feminazis femoid femoids foid foids friendzone fugly
    gynocentric ho hos hypergamy incel incels kikes kkk libtard libtards lmao lol maga mangina manginas
    manlet manosphere mgtow misandry mom moms mudshark mudsharks nigger normie normies nsfw pedo
    pedophile pedophiles piss poof redpill redpilled roastie roasties shemale simps sjw sjws skank skanks
    soyboy soyboys thot thots tradwife trannies tranny volcel
    """.split()  # noqa: SIM905
)
DOMAIN_COUNT = 500_000  # about as common as "sexist"

# What ekphrasis unpacks. Like it, this leaves the ambiguous 's and 'd alone.
_CONTRACTIONS = {
    stem + short: f"{stem} {full}"
    for short, full, stems in [
        ("n't", "not", "are could did do does had has have is might must should were would"),
        ("'ll", "will", "he i she they we what who you"),
        ("'re", "are", "they we what who you"),
        ("'ve", "have", "i should they we what who would you"),
        ("'m", "am", "i"),
        ("'s", "us", "let"),
    ]
    for stem in stems.split()
} | {"can't": "can not", "won't": "will not", "shan't": "shall not", "y'all": "you all", "ya'll": "you all"}
_APOSTROPHISED = re.compile(r"\b[A-Za-z]++'[A-Za-z]++\b")

_PATTERNS = ExManager.expressions
_CAMEL = re.compile(_PATTERNS["CAMEL_SPLIT"])
_ELONGATION = re.compile(_PATTERNS["NORMALIZE_ELONG"])
_REPEAT = re.compile(r"(.)\1+")
_MARKED = re.compile(rf"(\[url\]|\[user\])|({_PATTERNS['HASHTAG']})|{_PATTERNS['ALLCAPS']}")
# SocialTokenizer's order, less what earlier steps replace. Without TAG, nobody can type a tag into being.
_KINDS = """EMAIL CASHTAG PHONE PERCENT MONEY DATE TIME ACRONYM LTR_FACE RTL_FACE CENSORED EMPHASIS
    REST_EMOTICONS NUMBER WORD EASTERN_EMOTICONS"""
# Python warns about an unescaped "[[" in one of them.
_TOKEN = re.compile("|".join([*map(_PATTERNS.get, _KINDS.split()), r"\S"]).replace("![[", r"![\["))
_PLAIN_TOKEN = re.compile(r"\w+|\S")
_LONGEST_CHUNK = 48  # several of _TOKEN's patterns are super-linear, so they see no more than this
_LONGEST_WORD = 20
_MOST_REPEATS = 6  # each one doubles a word's possible spellings

# A keycap, a flag, or any other unusual character with what may be joined to it. All have a bounded length.
_MODIFIERS = "[\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]{0,6}"
_SYMBOL = re.compile(
    f"[0-9#*]\ufe0f?\u20e3|[\U0001f1e6-\U0001f1ff]{{2}}|[^ -~]{_MODIFIERS}(?:\u200d[^ -~]{_MODIFIERS}){{0,3}}"
)


def to_ascii(text: str) -> str:
    """Emoji become their names, styled or accented letters become plain, and the rest becomes spaces."""
    if text.isascii() and text.isprintable():
        return text
    return _SYMBOL.sub(lambda symbol: _spell_out(symbol[0]), text)


def tokenise(text: str) -> list[str]:
    """The ekphrasis steps, on cleaned text."""
    if "'" in text:
        text = _APOSTROPHISED.sub(_unpack, text)
    tokens, done = [], 0
    for match in _MARKED.finditer(text):
        tokens += _words(text[done : match.start()])
        done = match.end()
        placeholder, hashtag, capitals = match.groups()
        if placeholder:
            tokens.append(placeholder)
        elif hashtag:
            tokens += ["<hashtag>", *_words(_split_hashtag(hashtag[1:])), "</hashtag>"]
        else:
            tokens += ["<allcaps>", *_words(capitals), "</allcaps>"]
    return tokens + _words(text[done:])


@cache
def word_counts() -> dict[str, int]:
    fields = (files(symspellpy) / "frequency_dictionary_en_82_765.txt").read_text("utf-8").split()
    counts = dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
    return counts | {word: max(counts.get(word, 0), DOMAIN_COUNT) for word in DOMAIN_WORDS}


def pair_counts() -> dict[str, int]:
    with (files(symspellpy) / "frequency_bigramdictionary_en_243_342.txt").open(encoding="utf-8") as lines:
        # These counts are all multiples of 64, and only then comparable with those of single words.
        return {f"{first}_{second}": int(count) // 64 for first, second, count in map(str.split, lines)}


class _Corrector(SpellCorrector):
    """Mends elongated words by their repeated letters alone: one free edit makes "foid" into "food"."""

    def __init__(self) -> None:
        self.WORDS = word_counts()

    def best_elong_candidate(self, word: str) -> str:
        if (tripled := _ELONGATION.sub(r"\1\1\1", word)) in self.WORDS:  # "xxx", "viii"
            return tripled
        parts = _REPEAT.split(word)  # odd places hold the repeated letters
        if len(parts) // 2 <= _MOST_REPEATS:
            choices = [(part, part * 2) if place % 2 else (part,) for place, part in enumerate(parts)]
            if known := self.known(map("".join, product(*choices))):
                return max(sorted(known & DOMAIN_WORDS or known), key=self.WORDS.__getitem__)
        return _ELONGATION.sub(r"\1\1", word)


class _Segmenter(Segmenter):
    """ekphrasis's bigram model, searched in one pass rather than by recursion."""

    def __init__(self) -> None:
        self.Pw = Pdist(word_counts(), unk_func=self.unk_probability)
        self.P2w = Pdist(pair_counts(), self.Pw.total)

    def segment(self, word: str) -> str:
        # paths[end] maps the last word of a split of word[:end] to its log-probability and the word before.
        paths: list[dict[str, tuple[float, str]]] = [{"": (0.0, "")}]
        leaders = [""]  # the last word of the best split at each end
        for end in range(1, len(word) + 1):
            here = {}
            for start in range(max(0, end - _LONGEST_WORD), end):
                piece = word[start:end]
                if piece in self.Pw:
                    here[piece] = max(
                        (score + log10(self.condProbWord(piece, before)), before)
                        for before, (score, _) in paths[start].items()
                    )
                else:  # in no bigram, so it simply follows the best split so far
                    here[piece] = paths[start][leaders[start]][0] + log10(self.Pw(piece)), leaders[start]
            leaders.append(max(here, key=here.__getitem__))
            paths.append({last: here[last] for last in here if last in self.Pw or last == leaders[end]})
        pieces, end, piece = [], len(word), leaders[-1]
        while end:
            pieces.append(piece)
            piece, end = paths[end][piece][1], end - len(piece)
        return " ".join(reversed(pieces))


# Most posts need neither, so each reads its counts when first asked for.
_corrector = cache(_Corrector)
_segmenter = cache(_Segmenter)


@lru_cache(maxsize=4096)
def _spell_out(symbol: str) -> str:
    if symbol in EMOJI_DATA:
        name = re.sub("[:_-]", " ", EMOJI_DATA[symbol]["en"]).lower()
        return to_ascii(name)
    if len(symbol) > 1:
        return "".join(map(_spell_out, symbol))
    # Accents and invisible characters, the byte order mark among them, must not break a word in two.
    visible = [
        c for c in unicodedata.normalize("NFKD", symbol) if unicodedata.category(c) not in ("Mn", "Cf")
    ]
    return "".join(c if " " <= c <= "~" else " " for c in visible)


def _unpack(word: re.Match[str]) -> str:
    full = _CONTRACTIONS.get(word[0].lower(), word[0])
    return full.upper() if word[0].isupper() else full


def _split_hashtag(name: str) -> str:
    if not name.islower():
        return _CAMEL.sub(r" \1", name).replace("-", "").replace("_", "")
    return re.sub("[a-z]+", lambda letters: _split_letters(letters[0]), re.sub(r"[_-]|(\d+)", r" \1 ", name))


def _split_letters(letters: str) -> str:
    word = _shorten(letters)
    return word if word in word_counts() else _segmenter().segment(letters)


def _words(text: str) -> list[str]:
    tokens: list[str] = []
    for chunk in text.split():
        if len(chunk) <= _LONGEST_CHUNK:
            tokens += _chunk_tokens(chunk)
        else:
            tokens += map(_shorten, _PLAIN_TOKEN.findall(chunk.lower()))
    return tokens


@lru_cache(maxsize=65536)
def _chunk_tokens(chunk: str) -> tuple[str, ...]:
    tokens = [chunk] if chunk.isalpha() else _TOKEN.findall(chunk)
    return tuple([_shorten(token.lower()) for token in tokens])


def _shorten(token: str) -> str:
    if token.isalpha() and _ELONGATION.search(token):
        return _corrector().best_elong_candidate(token)
    return token
