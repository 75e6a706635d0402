"""BERT-like backbones run without padding: several posts share a row, and none sees another."""

import heapq
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, scaled_dot_product_attention
from transformers import PreTrainedModel

from .precision import project

PACKABLE = ("bert", "roberta", "xlm-roberta", "modernbert")


def deal(lengths: list[int], rows: int) -> tuple[int, int, np.ndarray]:
    """Give each post, longest first, to the emptiest row. Returns the shape and each post's flat start."""
    loads = [(0, row) for row in range(rows)]
    places = []
    for length in lengths:
        load, row = loads[0]
        places.append((row, load))
        heapq.heapreplace(loads, (load + length, row))
    # A few distinct shapes keep the matrix kernels' caches warm.
    width = -(-max(loads)[0] // 4) * 4
    return rows, width, np.array(places) @ (width, 1)


def pack(posts: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Posts, longest first, to token ids, positions and owners [3, rows, width], and each post's start."""
    lengths = [len(post) for post in posts]
    # Wide rows fill more evenly, but attention costs more on them.
    layouts = [deal(lengths, max(1, sum(lengths) // (lengths[0] * times))) for times in (1, 2, 3)]
    rows, width, starts = min(layouts, key=lambda layout: layout[0] * layout[1] * (2048 + layout[1]))
    owners = np.repeat(np.arange(len(posts)), lengths)
    positions = np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
    grid = np.zeros((3, rows * width), dtype=np.int64)
    grid[:, starts[owners] + positions] = list(chain.from_iterable(posts)), positions, owners + 1
    return grid.reshape(3, rows, width), starts


def packed_states(backbone: PreTrainedModel, posts: Sequence[list[int]], depth: int) -> Tensor:
    """The CLS vectors [depth, posts, hidden], from the stock layers' own modules."""
    grid, starts = (torch.from_numpy(array).to(backbone.device) for array in pack(posts))
    ids, positions, owners = grid
    mask = owners[:, None, :, None] == owners[:, None, None, :]  # [rows, 1, width, width]
    if backbone.config.model_type == "modernbert":
        layers = modern_layers(backbone, ids, positions, mask)
        return torch.stack([layer.flatten(0, 1)[starts] for layer in layers[-depth:]])
    hidden = backbone.embeddings(
        input_ids=ids, position_ids=positions + first_position(backbone), token_type_ids=torch.zeros_like(ids)
    )
    *lower, top = backbone.encoder.layer
    states = []
    for index, layer in enumerate(lower):
        hidden = finish(layer, attend(layer, hidden, mask), hidden)
        if index > len(lower) - depth:
            states.append(hidden.flatten(0, 1)[starts])
    # Nothing reads the top layer's other tokens.
    context = attend(top, hidden, mask)
    return torch.stack([*states, finish(top, context.flatten(0, 1)[starts], hidden.flatten(0, 1)[starts])])


def modern_layers(backbone: PreTrainedModel, ids: Tensor, positions: Tensor, mask: Tensor) -> list[Tensor]:
    """ModernBERT's own forward pass takes a mask for its global layers and one for its local ones."""
    near = (positions[:, None, :, None] - positions[:, None, None, :]).abs() <= backbone.config.sliding_window
    masks = {
        kind: torch.where(allowed, 0.0, -torch.inf).to(backbone.dtype)
        for kind, allowed in (("full_attention", mask), ("sliding_attention", mask & near))
    }
    return all_layers(backbone, input_ids=ids, attention_mask=masks, position_ids=positions)


def all_layers(backbone: PreTrainedModel, **inputs: object) -> list[Tensor]:
    output = backbone(**inputs, output_hidden_states=True)
    return [*output.hidden_states[:-1], output.last_hidden_state]  # the last one has had any final norm


def first_position(backbone: PreTrainedModel) -> int:
    """RoBERTa counts positions from after its padding id."""
    return getattr(getattr(backbone, "embeddings", None), "padding_idx", -1) + 1


def attend(layer: torch.nn.Module, hidden: Tensor, mask: Tensor) -> Tensor:
    own = layer.attention.self
    if torch.is_autocast_enabled(hidden.device.type):  # one cast, where autocast would make three
        hidden = hidden.to(torch.get_autocast_dtype(hidden.device.type))
    query, key, value = (
        project(linear, hidden).unflatten(-1, (own.num_attention_heads, -1)).transpose(1, 2)
        for linear in (own.query, own.key, own.value)
    )
    rate = own.dropout.p if own.training else 0.0
    # On short rows, this has several times the fused kernel's speed.
    if query.is_cpu and query.dtype == torch.bfloat16:
        scores = torch.where(mask, (query * query.shape[-1] ** -0.5) @ key.mT, -torch.inf)
        context = drop(scores.softmax(dim=-1), rate) @ value
    else:
        context = scaled_dot_product_attention(query, key, value, mask, rate)
    return context.transpose(1, 2).flatten(2)


def finish(layer: torch.nn.Module, context: Tensor, hidden: Tensor) -> Tensor:
    hidden = add(layer.attention.output, context, hidden)
    wide = layer.intermediate.intermediate_act_fn(project(layer.intermediate.dense, hidden))
    return add(layer.output, wide, hidden)


def add(output: torch.nn.Module, update: Tensor, hidden: Tensor) -> Tensor:
    rate = output.dropout.p if output.training else 0.0
    return output.LayerNorm(hidden + drop(project(output.dense, update), rate))


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout. On a CPU the random numbers are the cost, so each serves four values."""
    if not (rate and values.is_cpu):
        return dropout(values, rate)
    bits = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: values.numel()].view(values.shape) >= int((rate - 0.5) * 2**16)
    return values * (kept.to(values.dtype) / (1 - rate))
