"""Low-rank training (LoRA): the backbone's matrices stay fixed, and each learns a thin correction.

A fixed matrix needs no gradient, no optimizer state, no place in a checkpoint and no cast at each step.
The corrections are added in at the end, so the saved member is like any other.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# A correction is scaled by ALPHA / rank and learns BOOST times as fast as the rest. A learning rate then
# suits every rank, and whole matrices too.
ALPHA, BOOST = 32, 10


class LowRank(nn.Module):
    def __init__(self, whole: nn.Linear, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.scale = ALPHA / rank
        self.exact = whole.weight.detach()
        self.fixed = self.exact.to(dtype)
        self.bias = whole.bias
        bound = whole.in_features**-0.5
        self.thin_in = nn.Parameter(self.exact.new_empty(rank, whole.in_features).uniform_(-bound, bound))
        self.thin_out = nn.Parameter(self.exact.new_zeros(whole.out_features, rank))

    def forward(self, hidden: Tensor) -> Tensor:
        rows = hidden.flatten(0, -2).to(self.fixed.dtype)
        output = linear(rows, self.fixed, self.bias)
        output.addmm_(linear(rows, self.thin_in), self.thin_out.to(output.dtype).T, alpha=self.scale)
        return output.unflatten(0, hidden.shape[:-1])

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        whole = nn.Linear(*self.exact.T.shape, device="meta")
        whole.weight = nn.Parameter(self.exact.addmm(self.thin_out, self.thin_in, alpha=self.scale))
        whole.bias = self.bias
        return whole


def attach(backbone: nn.Module, rank: int, dtype: torch.dtype) -> None:
    """Whatever is not a linear layer learns as before. `dtype` is what the backbone computes in."""
    for name, module in list(backbone.named_modules()):
        if isinstance(module, nn.Linear):
            backbone.set_submodule(name, LowRank(module, rank, dtype))


def merge(backbone: nn.Module) -> None:
    for name, module in list(backbone.named_modules()):
        if isinstance(module, LowRank):
            backbone.set_submodule(name, module.merged())


def boost(parameter_name: str) -> int:
    return BOOST if parameter_name.endswith((".thin_in", ".thin_out")) else 1
