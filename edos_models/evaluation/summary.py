"""The evaluation as plain text for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..data.writers import visible
from .competition import TASK_NAMES


def summarise(result: dict[str, Any]) -> str:
    skipped = " and ".join(f"{result[kind]:,} {kind}" for kind in ("blank", "unlabelled") if result[kind])
    aside = skipped and f", of which {skipped} and not scored"
    blocks = [f"{result['model']} on {result['data']}: {result['posts']:,} posts{aside}"]
    tasks = result["tasks"]
    for task, score in tasks.items():
        rows = [
            (label, f"{row['support']:,}", *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1")))
            for label, row in score["per_class"].items()
        ]
        blocks.append(_table((f"Task {task.upper()}", "Posts", "Precision", "Recall", "F1"), rows))
    if hatecheck := result.get("hatecheck"):
        rows = [
            (name, row["expected"], f"{row['posts']:,}", f"{row['accuracy']:.1%}")
            for name, row in hatecheck["functionalities"].items()
        ]
        blocks.append(_table(("HateCheck", "Expected", "Cases", "Accuracy"), rows))
        if hatecheck["other_groups"]:
            blocks.append(other_groups_note(hatecheck["other_groups"]))
    if tasks:
        header = ("Task", "Posts", "Macro-F1", "95% interval", "MCC", "Calibration error")
        blocks.append(_table(header, list(_headlines(tasks))))
    for title, others in (("published systems", result.get("published")), ("members", result.get("members"))):
        if others:
            systems = {result["model"]: {task: score["macro_f1"] for task, score in tasks.items()}} | others
            rows = [
                (name, *(f"{figures[task]:.4f}" if task in figures else "-" for task in tasks))
                for name, figures in systems.items()
            ]
            blocks.append(_table((f"Macro-F1 beside {title}", *map(str.upper, tasks)), rows))
    if "threshold" in result:
        blocks.append(threshold_note(result["threshold"]))
    if result["files"]:
        blocks.append("\n".join(f"Wrote {path}" for path in result["files"]))
    return visible("\n\n".join(blocks))


def threshold_note(search: dict[str, Any]) -> str:
    goal = f"a precision of {100 * search['wanted_precision']:g}%"
    if not (found := search["found"]):
        return f"These posts show no threshold that gives {goal}."
    return (
        f"For {goal}, predict with --threshold {found['threshold']:.4f}: "
        f"on these posts, precision is {found['precision']:.1%} and recall {found['recall']:.1%}."
    )


def other_groups_note(cases: dict[str, Any]) -> str:
    return (
        f"{cases['posts']:,} cases about other groups are left out of the scores, because hate aimed at them "
        f"is not sexism. The model flags {cases['flagged']:.1%} of them."
    )


def _headlines(tasks: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for task, score in tasks.items():
        yield f"{task.upper()}: {TASK_NAMES[task]}", *_figures(score), f"{score['calibration_error']:.4f}"
        if "end_to_end" in score:
            yield "   end to end", *_figures(score["end_to_end"]), "-"


def _figures(score: dict[str, Any]) -> tuple[str, ...]:
    low, high = score["interval"]
    return (
        f"{score['posts']:,}",
        f"{score['macro_f1']:.4f}",
        f"{low:.4f} to {high:.4f}",
        f"{score['mcc']:.4f}",
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Names on the left, figures on the right."""
    first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, figures, widths)]) for name, *figures in (header, *rows)
    )
