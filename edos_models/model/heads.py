"""Pooling heads: from the top layers' CLS vectors [depth, posts, hidden] to [posts, width]."""

import torch
from torch import Tensor, nn


class LastHidden(nn.Module):
    def __init__(self, layers: int, hidden: int, window: int) -> None:
        super().__init__()
        self.depth, self.width = 1, hidden

    def forward(self, states: Tensor) -> Tensor:
        return states[-1]


class ConcatLast4(nn.Module):
    def __init__(self, layers: int, hidden: int, window: int) -> None:
        super().__init__()
        self.depth = min(4, layers)
        self.width = self.depth * hidden

    def forward(self, states: Tensor) -> Tensor:
        return torch.cat(states.unbind(), dim=-1)


class BiLstm(nn.Module):
    """Reads the layers upwards and downwards. As in the paper, its state is as wide as the window is long."""

    def __init__(self, layers: int, hidden: int, window: int) -> None:
        super().__init__()
        self.depth, self.width = layers, 2 * window
        self.lstm = nn.LSTM(hidden, window, bidirectional=True)

    def forward(self, states: Tensor) -> Tensor:
        _, (final, _) = self.lstm(states)
        return torch.cat(final.unbind(), dim=-1)


class WeightedLayers(nn.Module):
    """A learned mean of the upper half of the layers."""

    def __init__(self, layers: int, hidden: int, window: int) -> None:
        super().__init__()
        self.depth, self.width = layers - layers // 2, hidden
        self.scores = nn.Parameter(torch.zeros(self.depth))

    def forward(self, states: Tensor) -> Tensor:
        return torch.einsum("l,lph->ph", self.scores.softmax(dim=0), states)


HEADS: dict[str, type[nn.Module]] = {
    "last_hidden": LastHidden,
    "concat_last_4": ConcatLast4,
    "bi_lstm": BiLstm,
    "weighted_layers": WeightedLayers,
}
