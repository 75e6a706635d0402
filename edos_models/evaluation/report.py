"""The evaluation as one HTML page, with no script and nothing to fetch."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.output import open_output
from ..model.taxonomy import LABELS
from .answers import Answers
from .competition import TASK_NAMES, short
from .plots import precision_recall_plot, reliability_plot
from .summary import other_groups_note, threshold_note

ERRORS_SHOWN = 10


def write_report(directory: Path, result: dict[str, Any], answers: dict[str, Answers]) -> Path:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "short": short,
        "threshold_note": threshold_note,
        "other_groups_note": other_groups_note,
    }
    plots = {
        task: {
            "Precision against recall": precision_recall_plot(
                own, result["threshold"]["found"] if task == "a" else None
            ),
            "Reliability": reliability_plot(own),
        }
        for task, own in answers.items()
    }
    errors = {task: _confident_errors(own) for task, own in answers.items()}
    page = environment.get_template("report.html.jinja").render(
        result=result, plots=plots, errors=errors, TASK_NAMES=TASK_NAMES
    )
    path = directory / "report.html"
    with open_output(path) as file:
        file.write(page.encode(errors="replace"))
    return path


def _confident_errors(answers: Answers) -> list[dict[str, Any]]:
    labels, confidence = LABELS[answers.task], answers.confidence
    wrong = np.flatnonzero(answers.gold != answers.predicted)
    return [
        {
            "post": answers.posts[row],
            "gold": labels[answers.gold[row]],
            "predicted": labels[answers.predicted[row]],
            "confidence": confidence[row],
        }
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")[:ERRORS_SHOWN]]
    ]
