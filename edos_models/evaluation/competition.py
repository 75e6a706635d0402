"""The tasks of SemEval-2023 Task 10, and the macro-F1 that others published on its test split."""

TASK_NAMES = {"a": "sexist or not", "b": "category", "c": "vector"}

PUBLISHED = {
    "Organisers' DistilBERT baseline": {"a": 0.7621, "b": 0.5531, "c": 0.2935},
    "Christodoulou 2023": {"a": 0.8288, "b": 0.6377, "c": 0.4308},
    "Rallabandi et al. 2023": {"a": 0.8392, "b": 0.6092, "c": 0.4319},
    "Leaderboard's best, by task": {"a": 0.8746, "b": 0.7326, "c": 0.5606},
}


def short(label: str) -> str:
    """A category's or a vector's code, for where its name does not fit."""
    return label.split()[0].rstrip(".") if label[0].isdigit() else label
