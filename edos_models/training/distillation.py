"""What a student learns from: transfer text for a teacher to label, and copies that keep those labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from accelerate.utils import broadcast_object_list

from ..data.labelled import Post
from ..inference.classifier import Classifier
from .perturbing import bury, disguise, retarget, splice

# Label-keeping copies, as shares of the labelled text.
DISGUISED, BURIED = 0.3, 0.1

# Up to 300 characters of a long post: to its end, else to a sentence's, else to a word's.
PIECE = re.compile(r"\S.{0,299}$|\S.{0,298}[.!?](?=\s)|\S.{0,299}(?=\s)|\S{300}", re.DOTALL)


@dataclass(frozen=True)
class Lessons:
    texts: list[str]
    targets: np.ndarray  # [texts, classes of all tasks]


def transfer_texts(posts: Sequence[Post], spliced: int) -> list[str]:
    """The same arguments give the same texts, so a teacher's labels can be kept and found again."""
    random = Random(0)
    pieces = [(piece, post.a) for post in posts for piece in PIECE.findall(post.text.strip())]
    texts = [text for text, _ in pieces]
    # Labelled posts lie nearer the line than everyday ones, and the sexist ones are fewest.
    odds = {1: 12, 0: 3, None: 1}
    sources = [text for text, label in pieces for _ in range(odds[label])]
    texts += [retarget(text, random) for text in texts if len(text) < 150]
    texts += [splice(random.choice(sources), random.choice(sources), random) for _ in range(spliced)]
    return list(dict.fromkeys(texts))


def unsure_of(texts: list[str], count: int) -> list[str]:
    """A draw that favours texts near the built-in model's line, where a teacher has most to add."""
    if not 0 < count < len(texts):
        return texts
    # Always on the CPU: a GPU's rounding would reorder the draw of a run that resumes there.
    doubt = np.sqrt(Classifier.from_pretrained(device="cpu").probabilities(texts)["a"].prod(axis=1))
    # The highest of these keys are a weighted draw, and a larger one holds all of a smaller one.
    keys = doubt / np.random.default_rng(0).exponential(size=len(texts))
    # Ranks on unlike hardware could round differently, and must agree on every text.
    (drawn,) = broadcast_object_list([np.argsort(-keys)[:count]])
    return [texts[row] for row in drawn]


def lessons_from(texts: list[str], labels: np.ndarray) -> Lessons:
    """Add copies that would fool the teacher too. They take the label that it gave the plain post."""
    random = Random(0)
    sexist = labels[:, 1]
    # A category matters as far as the post is sexist.
    targets = np.hstack([labels[:, :2], labels[:, 2:] * sexist[:, None]])
    filler = [text for text, p in zip(texts, sexist, strict=True) if p < 0.03 and len(text) < 200]
    rows, odds = range(len(texts)), (0.4 + sexist).tolist()
    disguised = random.choices(rows, odds, k=int(DISGUISED * len(texts)))
    buried = random.choices(rows, odds, k=int(BURIED * len(texts))) if filler else []
    copies = [disguise(texts[row], random) for row in disguised] + [
        bury(texts[row], filler, random) for row in buried
    ]
    return Lessons(texts + copies, np.vstack([targets, targets[disguised + buried]]))
