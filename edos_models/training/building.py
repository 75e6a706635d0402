"""A new member and its tokenizer, from a pretrained backbone or from another member."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import emoji
import torch
from huggingface_hub.errors import HFValidationError
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase
from transformers.utils import cached_file

from ..data.locations import BUILTIN
from ..errors import EdosError
from ..model import light
from ..model.configuration import EdosConfig
from ..model.limits import check_format
from ..model.member import EdosMember
from ..model.paper import TAGS
from ..model.taxonomy import columns
from ..model.tokenization import EdosTokenizer
from .settings import MemberSettings

# Never a repo's own code, and never a pickle.
WEIGHTS = {"use_safetensors": True, "dtype": torch.float32, "trust_remote_code": False}


def locate(backbone: str) -> str:
    return str(BUILTIN) if backbone == "builtin" else backbone


def check_backbone(backbone: str, output: Path) -> None:
    """Fetch a backbone now, so that a missing one stops the run before any member trains."""
    if Path(backbone).resolve().is_relative_to(output.resolve()) and Path(backbone).exists():
        raise EdosError(f"The backbone {backbone} lies in the run's own folder. Name a new --output_dir.")
    try:
        for name in ("config.json", "model.safetensors"):
            if cached_file(locate(backbone), name) is None:
                raise FileNotFoundError(name)
    except (OSError, HFValidationError) as error:
        raise EdosError(
            f"Cannot load the backbone {backbone}: it must be a Hub id or a folder with config.json and "
            "model.safetensors. Check the name and your connection, or name another with --backbone."
        ) from error
    saved, _ = PreTrainedConfig.get_config_dict(locate(backbone))
    check_format(saved)
    if saved.get("model_type") == "edos_ensemble":
        raise EdosError(f"The backbone {backbone} is an ensemble. Name one of its members.")


def build(settings: MemberSettings, taught: Sequence[str]) -> tuple[EdosMember, EdosTokenizer]:
    """The member answers the tasks that it will be `taught`, and those that a parent member hands down."""
    source = locate(settings.backbone)
    parent = None
    if PreTrainedConfig.get_config_dict(source)[0].get("model_type") == EdosConfig.model_type:
        parent = EdosMember.from_pretrained(source, **WEIGHTS)
        backbone, tokenizer = parent.backbone, EdosTokenizer.from_pretrained(source)
        tokenizer = EdosTokenizer.wrap(**tokenizer.describe() | {"normaliser": settings.normaliser})
    else:
        backbone, loading = AutoModel.from_pretrained(source, output_loading_info=True, **WEIGHTS)
        if missing := sorted(key for key in loading["missing_keys"] if "pooler." not in key):
            raise EdosError(f"The backbone {source} has no weights for {missing[0]}. Name another.")
        stock = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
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


def adapt(stock: PreTrainedTokenizerBase, normaliser: str) -> tuple[EdosTokenizer, dict[str, list[int]]]:
    """Add the normaliser and its tokens. Also returns, for each new token, the ids of the words naming it."""
    spec = json.loads(stock.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    names = {tag: tag.strip("</>") for tag in TAGS} if normaliser == "paper" else {}
    needs_emoji = normaliser == "light" and spec["model"]["type"] == "WordPiece"
    if needs_emoji:
        known = stock.get_vocab()
        names = {sign: name for sign, name in emoji_names().items() if sign not in known}
        spec["model"]["vocab"] |= known | {sign: index for index, sign in enumerate(names, len(stock))}

    backend = Tokenizer.from_str(json.dumps(spec))
    steps = light.steps() if normaliser == "light" else []
    if spec["model"]["type"] == "Unigram":
        # Special tokens are ordinary pieces to these vocabularies, so typed ones must be broken up.
        steps += [normalizers.Replace(token, f"{token[0]} {token[1:]}") for token in stock.all_special_tokens]
    backend.normalizer = normalizers.Sequence(steps + ([backend.normalizer] if spec["normalizer"] else []))
    if needs_emoji:
        apart = pre_tokenizers.Split(Regex(r"[\p{So}\p{Sk}]"), "isolated")
        backend.pre_tokenizer = pre_tokenizers.Sequence([backend.pre_tokenizer, apart])
    else:
        backend.add_tokens([AddedToken(tag, lstrip=True, normalized=False) for tag in names])
    tokenizer = EdosTokenizer.wrap(backend.to_str(), normaliser, stock.pad_token)
    return tokenizer, {token: stock.encode(name, add_special_tokens=False) for token, name in names.items()}


def emoji_names() -> dict[str, str]:
    """Single-character emoji that survive normalising. Joined ones fall apart into these."""
    return {
        sign: data["en"].strip(":").replace("_", " ")
        for sign, data in sorted(emoji.EMOJI_DATA.items())
        if len(sign) == 1 and unicodedata.is_normalized("NFKD", sign)
    }


@torch.no_grad()
def embed(backbone: torch.nn.Module, names: dict[int, list[int]]) -> None:
    """Start each new token at the mean of the words that name it."""
    if names:
        size = max(max(names) + 1, backbone.config.vocab_size)
        table = backbone.resize_token_embeddings(size, mean_resizing=False).weight
        for index, words in names.items():
            table[index] = table[words].mean(dim=0)
