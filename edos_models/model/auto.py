"""Registration with the Auto classes."""

from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from .configuration import EdosConfig, EdosEnsembleConfig
from .ensemble import EdosEnsemble
from .member import EdosMember
from .tokenization import EdosEnsembleTokenizer, EdosTokenizer


def register() -> None:
    """Let `pipeline` and the Auto classes load EDOS models with this package's code, not a repo's."""
    for config, model, tokenizer in (
        (EdosConfig, EdosMember, EdosTokenizer),
        (EdosEnsembleConfig, EdosEnsemble, EdosEnsembleTokenizer),
    ):
        AutoConfig.register(config.model_type, config, exist_ok=True)
        AutoModelForSequenceClassification.register(config, model, exist_ok=True)
        AutoTokenizer.register(config, tokenizer, exist_ok=True)
