"""Which words drove a verdict, found by scoring the post again without them."""

import re
from collections.abc import Callable

import numpy as np

from ..model.windows import Windows
from .prediction import Evidence

MOST_WORDS = 5
LEAST_SHARE = 0.1  # of the top word's weight

# Pieces in the passage that is explained. Its cost is bounded, so a post's cost is linear in its length.
PASSAGE = 48

LETTER = r"[^\s!-/:-@\[-`{-~\u2010-\u2027]"  # of any script, or an emoji
PIECE = re.compile(
    rf"""(?P<word>
        https?://\S{{1,200}}
        | (?:[^\W\d_]\ ){{3,20}}[^\W\d_]\b                    # s p e l t out
        | [@$]?{LETTER}(?:{LETTER}|[-'’.*_!@$](?={LETTER})){{0,39}}  # isn't, w*rd
    ) | \S""",
    re.VERBOSE,
)

# These tell a reader little, and passing over them saves half the work.
FUNCTION_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does for from had has have he
    he's her hers him his how i i'm if in into is it it's its me my of on or our she she's so than that that's
    the their them then there these they they're this those to us was we were what when which who will with
    would you you're your""".split()  # noqa: SIM905
)


def explain(text: str, strength: Callable[[list[str]], np.ndarray]) -> list[Evidence]:
    """`strength` gives the log-odds of the verdict for each of some texts."""
    pieces = list(PIECE.finditer(text))
    spelling = [" " * text[piece.start() - 1 : piece.start()].isspace() + piece[0] for piece in pieces]

    def score(selections: list[list[int]]) -> np.ndarray:
        return strength(["".join(spelling[index] for index in chosen).strip() for chosen in selections])

    passages = Windows.cut([list(range(len(pieces)))], PASSAGE, frame=(0, 0), short_tail=False).ids
    passage = passages[score(passages).argmax() if len(passages) > 1 else 0]
    words = [index for index in passage if pieces[index]["word"]]
    content = [index for index in words if pieces[index][0].lower().replace("’", "'") not in FUNCTION_WORDS]
    words = content or words

    whole, *without = score([passage, *([index for index in passage if index != word] for word in words)])
    found = [
        Evidence(piece.start(), piece.end(), piece[0], float(whole - rest))
        for piece, rest in zip((pieces[index] for index in words), without, strict=True)
        if rest < whole
    ]
    found.sort(key=lambda word: -word.weight)
    return [word for word in found[:MOST_WORDS] if word.weight >= LEAST_SHARE * found[0].weight]
