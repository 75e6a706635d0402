"""The three EDOS tasks and their labels (Kirk et al. 2023)."""

from collections.abc import Sequence
from itertools import accumulate

TASKS = ("a", "b", "c")

DEFINITIONS = {
    "1.1 threats of harm": "The writer says that they want or intend to harm a woman or women.",
    "1.2 incitement and encouragement of harm": "Urges others to harm women, or says that it is deserved.",
    "2.1 descriptive attacks": "Belittles women's abilities, looks, morals or character.",
    "2.2 aggressive and emotive attacks": "Voices hatred or disgust for women, or aims abuse at them.",
    "2.3 dehumanising attacks & overt sexual objectification": (
        "Treats women as animals, as things or as sexual objects."
    ),
    "3.1 casual use of gendered slurs, profanities, and insults": (
        "Uses a gendered slur or insult in passing, not as the point of an attack."
    ),
    "3.2 immutable gender differences and gender stereotypes": (
        "Presents stereotypes as fixed, natural differences between the sexes."
    ),
    "3.3 backhanded gendered compliments": "Praises a woman in a way that implies women are inferior.",
    "3.4 condescending explanations or unwelcome advice": (
        "Lectures women, unasked, on matters they know better themselves."
    ),
    "4.1 supporting mistreatment of individual women": (
        "Denies, excuses or supports the mistreatment of a woman."
    ),
    "4.2 supporting systemic discrimination against women as a group": (
        "Denies, excuses or supports discrimination against women as a group."
    ),
}

LABELS = {
    "a": ("not sexist", "sexist"),
    "b": (
        "1. threats, plans to harm and incitement",
        "2. derogation",
        "3. animosity",
        "4. prejudiced discussions",
    ),
    "c": tuple(DEFINITIONS),
}

# The index of each vector's category.
CATEGORY_OF = tuple(int(vector[0]) - 1 for vector in LABELS["c"])


def columns(tasks: Sequence[str]) -> dict[str, slice]:
    """Where each task lies in a row that holds these tasks' classes side by side."""
    ends = accumulate(len(LABELS[task]) for task in tasks)
    return {task: slice(end - len(LABELS[task]), end) for task, end in zip(tasks, ends, strict=True)}
