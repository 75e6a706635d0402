"""The ways people spell a label, and what each says about tasks A, B and C."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from ..model.taxonomy import CATEGORY_OF, LABELS


class Label(NamedTuple):
    """Indices into `LABELS`. None is unknown or not applicable."""

    a: int | None = None
    b: int | None = None
    c: int | None = None


def is_missing(value: Any) -> bool:
    """Whether a cell is empty, or holds what R, pandas, Excel or a database writes for that."""
    return str(value).strip() in ("", "None", "NA", "<NA>", "#N/A", "nan", "NaN", "null", "NULL", r"\N")


def spelling(value: Any) -> str:
    """A cell without what varies between typists: case, spacing, punctuation and a trailing `.0`."""
    return "" if value is None or value != value else _spelling(str(value))  # NaN is an empty cell.


@lru_cache(1024)
def _spelling(text: str) -> str:
    if text.strip() == r"\N":  # A database's NULL, which would otherwise read as "n" for no.
        return ""
    text = re.sub(r"(?<=\d)[.,]0+$", "", text.strip().casefold())
    text = re.sub(r"(?<=\d),(?=\d)", ".", text).replace("&", "and").replace("izing", "ising")
    return re.sub(r"(?!^-\d|(?<=\d)\.\d)[\W_]", "", text) or text


# Words that can only be about sexism, whatever their column is called.
VERDICTS = {
    prefix + word: Label(int(not prefix))
    for word in ("sexist", "sexism", "misogynistic", "misogynist", "misogynous", "misogyny")
    for prefix in ("", "not", "non", "no")
}
_ANSWERS = {
    **VERDICTS,
    **dict.fromkeys(("1", "yes", "y", "true", "t", "hateful"), Label(1)),
    **dict.fromkeys(("0", "no", "n", "false", "f", "nonhateful", "nothateful"), Label(0)),
}

# Other names in the two papers, by code.
_OTHER_NAMES = {"1": "threats", "3.1": "causal use of gendered slurs, profanities and insults"}


def _spellings(task: str) -> dict[str, Label]:
    known = {}
    for index, full_name in enumerate(LABELS[task]):
        label = Label(1, index) if task == "b" else Label(1, CATEGORY_OF[index], index)
        code, name = full_name.split(" ", 1)
        known[spelling(code)] = label
        for words in (name, _OTHER_NAMES.get(spelling(code), name)):
            known[spelling(words)] = known[spelling(f"{code} {words}")] = label
    return known


_CATEGORIES, _VECTORS = _spellings("b"), _spellings("c")

# What a column may hold, by its task. Where the task is not known (None), a bare number is never
# a category: 1 means sexist, and a column of 1 and 2 needs --positive-label.
KNOWN: dict[str | None, dict[str, Label]] = {
    "a": _ANSWERS,
    "b": _CATEGORIES,
    "c": _VECTORS,
    None: {name: label for name, label in _CATEGORIES.items() if not name.isdigit()} | _VECTORS | _ANSWERS,
}
NO_CLASS = ("none", "notsexist", "nonsexist")


def combine(labels: list[Label]) -> Label | None:
    """What several cells say together, or None if they contradict each other."""
    said = [{label[task] for label in labels} - {None} for task in range(3)]
    if any(len(values) > 1 for values in said):
        return None
    return Label(*(next(iter(values), None) for values in said))
