"""Stock ekphrasis, for speed.py to time beside the `paper` normaliser."""

import warnings
from collections.abc import Callable
from unittest.mock import patch

from ekphrasis.classes.preprocessor import TextPreProcessor
from ekphrasis.classes.tokenizer import SocialTokenizer

from edos_models.model.paper import clean
from edos_models.model.paper_words import pair_counts, word_counts


def plain_ekphrasis() -> Callable[[str], str]:
    """The paper's steps on stock ekphrasis. It borrows our `clean`, so only the ekphrasis stage differs."""
    counts = {1: word_counts(), 2: pair_counts()}

    def read_stats(corpus: str, ngram: int) -> dict[str, int]:
        return counts[ngram]

    with (
        patch("ekphrasis.classes.segmenter.read_stats", read_stats),  # the stock one downloads
        patch("ekphrasis.classes.spellcorrect.read_stats", read_stats),
        warnings.catch_warnings(action="ignore", category=FutureWarning),  # about one of its patterns
    ):
        processor = TextPreProcessor(
            annotate={"hashtag", "allcaps", "elongated"},  # it mends elongated words only if it tags them
            unpack_hashtags=True,
            unpack_contractions=True,
            tokenizer=SocialTokenizer(lowercase=True).tokenize,
        )

    def plain(text: str) -> str:
        tokens = [token for token in processor.pre_process_doc(clean(text)) if token != "<elongated>"]
        return " ".join(tokens).replace("[ url ]", "[url]").replace("[ user ]", "[user]")

    return plain
