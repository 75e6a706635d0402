"""A new member and its tokenizer, from a pretrained backbone or from another member."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..data.locations import BUILTIN
from ..data.runs import weights_digest
from ..errors import EdosError
from ..model.configuration import EdosConfig, EdosEnsembleConfig
from ..model.member import EdosMember
from ..model.taxonomy import columns
from ..model.tokenization import EdosTokenizer
from .settings import MemberSettings
from .vocabulary import adapt, embed


def locate(backbone: str) -> str:
    return str(BUILTIN) if backbone == "builtin" else backbone


def load_backbone(name: str) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A pretrained backbone, or a member to carry on from."""
    source = locate(name)
    try:
        kind = PreTrainedConfig.get_config_dict(source)[0].get("model_type")
        if kind == EdosEnsembleConfig.model_type:
            raise ValueError("It is an ensemble, not one of its members")
        own = kind == EdosConfig.model_type
        # Never a repo's own code, and never a pickle.
        model, loading = (EdosMember if own else AutoModel).from_pretrained(
            source,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if missing := sorted(key for key in loading["missing_keys"] if "pooler." not in key):
            raise ValueError(f"It has no weights for {missing[0]}")
        tokenizer = (EdosTokenizer if own else AutoTokenizer).from_pretrained(source, trust_remote_code=False)
        if tokenizer.pad_token is None or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("It lacks an encoder's tokenizer")
        return model, tokenizer
    except Exception as error:  # the Hub's client, tokenizers and safetensors share nothing narrower
        cause = str(error).strip().split("\n")[0][:200].rstrip(".")
        raise EdosError(
            f"Cannot load the backbone {name} ({cause}). Check the name and your connection, "
            "or name another with --backbone."
        ) from error


def backbone_digest(name: str) -> str | None:
    """Of a local backbone's weights, which can change under the same name."""
    weights = Path(locate(name), "model.safetensors")
    return weights_digest(weights) if weights.is_file() else None


def build(settings: MemberSettings, taught: Sequence[str]) -> tuple[EdosMember, EdosTokenizer]:
    """The member answers the tasks that it will be `taught`, and those that a parent member hands down."""
    backbone, stock = load_backbone(settings.backbone)
    parent = backbone if isinstance(backbone, EdosMember) else None
    if parent:
        backbone = parent.backbone
        tokenizer = EdosTokenizer.wrap(**stock.describe() | {"normaliser": settings.normaliser})
    else:
        tokenizer, names = adapt(stock, settings.normaliser)
        embed(backbone, {tokenizer.convert_tokens_to_ids(token): ids for token, ids in names.items()})

    inherited = parent.config.tasks if parent and parent.config.head == settings.head else []
    inner = describe(backbone.config)
    if settings.attention_dropout is not None and "attention_probs_dropout_prob" in inner:
        inner["attention_probs_dropout_prob"] = settings.attention_dropout
    specials = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
    positions = inner.get("max_position_embeddings", -1)  # RoBERTa reserves two of them
    member = EdosMember(
        EdosConfig(
            backbone=inner,
            head=settings.head,
            tasks=[task for task in settings.tasks if task in taught or task in inherited],
            window=min(settings.window, positions - 2) if positions > 0 else settings.window,
            frame=[specials.index(0), specials[::-1].index(0)],
            dropout=settings.dropout,
            short_tail=True,
        )
    )
    member.backbone.load_state_dict({k: v for k, v in backbone.state_dict().items() if "pooler." not in k})
    if parent and inherited:
        inherit_classifier(member, parent)
    return member, tokenizer


def describe(config: PreTrainedConfig) -> dict[str, Any]:
    """A nested model's architecture, without its path, its dtype or its own labels."""
    dropped = {"_name_or_path", "architectures", "auto_map", "dtype", "id2label", "label2id"}
    return {key: value for key, value in config.to_diff_dict().items() if key not in dropped}


@torch.no_grad()
def inherit_classifier(member: EdosMember, parent: EdosMember) -> None:
    if member.head.width != parent.head.width:
        raise EdosError(f"This backbone's head needs --window {parent.config.window}.")
    member.head.load_state_dict(parent.head.state_dict())
    own, inherited = classifier_rows(member.config.tasks), classifier_rows(parent.config.tasks)
    for task in own.keys() & inherited.keys():
        member.classifier.weight[own[task]] = parent.classifier.weight[inherited[task]]
        member.classifier.bias[own[task]] = parent.classifier.bias[inherited[task]]


def classifier_rows(tasks: Sequence[str]) -> dict[str, slice]:
    """Like `columns`, less task A's constant logit, which has no row."""
    shift = int("a" in tasks)
    return {task: slice(max(0, at.start - shift), at.stop - shift) for task, at in columns(tasks).items()}
