"""The report's plots, as SVG to inline in its page."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..model.taxonomy import LABELS
from .answers import Answers
from .competition import short
from .metrics import reliability
from .thresholds import precision_recall

BLUE, GREY = "#2b5cb8", "#98a2b3"
COLOURS = [BLUE, *matplotlib.color_sequences["tab10"][1:], "black"]
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "edos",  # or the ids are random
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f5",
    "xtick.color": "#667085",
    "ytick.color": "#667085",
    "legend.frameon": False,
}


def precision_recall_plot(answers: Answers, chosen: dict[str, float] | None) -> str:
    """Each class against the rest. `chosen` is a threshold to mark."""

    def draw(axes: Axes) -> None:
        for index, label in enumerate(LABELS[answers.task]):
            if label != "not sexist" and index in answers.gold:
                _, precision, recall = precision_recall(
                    answers.gold == index, answers.probabilities[:, index]
                )
                axes.plot(recall, precision, linewidth=1.3, label=short(label))
        if chosen:
            mark = f"threshold {chosen['threshold']:.4f}"
            axes.plot(chosen["recall"], chosen["precision"], "o", label=mark)
        axes.set(xlabel="Recall", ylabel="Precision")

    return _svg(draw)


def reliability_plot(answers: Answers) -> str:
    posts, confidence, accuracy = reliability(answers.confidence, answers.predicted == answers.gold)

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="calibrated")
        axes.plot(confidence, accuracy, color=BLUE, linewidth=1.3, label="this model (dots grow with posts)")
        axes.scatter(confidence, accuracy, s=np.sqrt(posts / posts.sum()) * 120, color=BLUE, clip_on=False)
        axes.set(xlabel="Score of the predicted label", ylabel="Share correct")

    return _svg(draw)


def _svg(draw: Callable[[Axes], None]) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(4.8, 3.7))
        figure.subplots_adjust(left=0.11, right=0.97, bottom=0.12, top=0.87)
        axes = figure.add_subplot(xlim=(0, 1.01), ylim=(0, 1.02))
        axes.set_prop_cycle(color=COLOURS)
        draw(axes)
        if axes.lines:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, handlelength=1.4, columnspacing=1.2)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]
