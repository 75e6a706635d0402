"""A pretrained tokenizer gains a normaliser and its tokens, and the backbone gains their embeddings."""

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

import emoji
import torch
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerBase

from ..model import light
from ..model.paper import TAGS
from ..model.tokenization import EdosTokenizer


def adapt(stock: PreTrainedTokenizerBase, normaliser: str) -> tuple[EdosTokenizer, dict[str, list[int]]]:
    """Add the normaliser and its tokens. Also returns, for each new token, the ids of the words naming it."""
    spec = json.loads(stock.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    names = {tag: tag.strip("</>") for tag in TAGS} if normaliser == "paper" else {}
    if normaliser == "light":
        spec["added_tokens"] = list(without_blanks(spec["added_tokens"], len(spec["model"]["vocab"])))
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


def without_blanks(added: list[dict[str, Any]], vocabulary: int) -> Iterator[dict[str, Any]]:
    """A token for a run of spaces, as ModernBERT has, would be normalised to nothing and match everywhere."""
    for token in added:
        if token["content"].strip():
            yield token
        elif token["id"] >= vocabulary:  # dropping it would renumber the tokens after it
            yield token | {"normalized": False}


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
