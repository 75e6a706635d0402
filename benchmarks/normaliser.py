"""The `paper` normaliser beside stock ekphrasis, on the training posts: python benchmarks/normaliser.py"""

import time
import warnings
from collections.abc import Callable
from unittest.mock import patch

from ekphrasis.classes.preprocessor import TextPreProcessor
from ekphrasis.classes.tokenizer import SocialTokenizer

from edos_models.model.paper import clean, normalise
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


def main() -> None:
    from edos_models.data.splits import load_splits

    posts = [post.text for post in load_splits(None).train]
    outputs, seconds = [], []
    for name, normaliser in [("plain ekphrasis", plain_ekphrasis()), ("paper", normalise)]:
        normaliser("#loadcounts sooo")  # start-up is not timed on either side
        start = time.process_time()
        outputs.append([normaliser(post) for post in posts])
        seconds.append(time.process_time() - start)
        print(f"{name}: {len(posts) / seconds[-1]:,.0f} posts per CPU second")
    same = sum(stock == ours for stock, ours in zip(*outputs, strict=True))
    print(
        f"{seconds[0] / seconds[1]:.1f}x; the same output on {same / len(posts):.1%} of {len(posts):,} posts"
    )


if __name__ == "__main__":
    main()
