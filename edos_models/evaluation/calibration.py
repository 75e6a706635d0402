"""Two numbers for each task, fitted on dev: a temperature, and how far to lean toward the rarer classes."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .metrics import macro_f1

# With fewer dev posts the fit is noise.
MIN_POSTS = 100


def fit(logits: np.ndarray, gold: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """The `scale` and `shift` that calibrate dev logits [posts, classes]. `counts` are the training set's."""
    if len(gold) < MIN_POSTS or len(set(gold)) < 2:
        return 1.0, np.zeros(len(counts))

    def surprise(scale: float) -> float:
        return -log_softmax(scale * logits, axis=1)[np.arange(len(gold)), gold].mean()

    scale = float(minimize_scalar(surprise, bounds=(0.2, 2), method="bounded").x)
    if len(counts) == 2:
        direction, leans = np.array([0.0, 1.0]), np.linspace(-2, 2, 81)
    else:  # a class that training never saw gets no help
        rarity = -np.log(np.where(counts > 0, counts, max(counts.max(), 1)))
        direction, leans = rarity - rarity.mean(), np.linspace(0, 1, 41)
    scores = [macro_f1(gold, (scale * logits + lean * direction).argmax(axis=1)) for lean in leans]
    # Macro-F1 jumps with single posts of rare classes, so take the top of its trend, not its highest spike.
    trend = gaussian_filter1d(scores, sigma=6, mode="nearest")
    return scale, leans[np.argmax(trend - 1e-6 * np.abs(leans))] * direction
