"""Classifiers for online sexism. Importing the package loads neither torch nor transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import EdosError

if TYPE_CHECKING:
    from .inference.classifier import Classifier
    from .inference.prediction import Prediction
    from .model.auto import register

__all__ = ["Classifier", "EdosError", "Prediction", "register"]

_HOMES = {
    "Classifier": "inference.classifier",
    "Prediction": "inference.prediction",
    "register": "model.auto",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
