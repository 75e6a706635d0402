"""Any member, on any device, through torch."""

import os
import threading

import numpy as np
import torch
from safetensors import safe_open
from transformers.initialization import no_init_weights

from ..errors import EdosError
from ..model.configuration import EdosConfig
from ..model.member import EdosMember
from ..model.precision import fast_dtype
from ..model.tokenization import EdosTokenizer
from .sources import SavedMember

# torch's threads do not survive a fork, and a worker of `datasets.map` would wait on them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))

# Building a member changes torch's defaults for a moment, in every thread.
BUILDING = threading.Lock()


def pick_device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise EdosError(f"torch cannot use the device {name!r} here. Name another, such as 'cpu'.") from error


def load_member(saved: SavedMember) -> EdosMember:
    """In fp32. Unlike `from_pretrained`, it opens no other file, and fails if a tensor is missing."""
    with BUILDING, no_init_weights():
        member = EdosMember(EdosConfig(**saved.config))
    with safe_open(saved.weights, "pt") as file:
        names = [name for name in file.keys() if name.startswith(saved.prefix)]  # noqa: SIM118 (not a dict)
        member.load_state_dict({name.removeprefix(saved.prefix): file.get_tensor(name) for name in names})
    return member.eval().requires_grad_(False)


class BlockedLinear(torch.nn.Module):
    """A bf16 layer in oneDNN's own layout, into which `nn.Linear` would copy its matrix at every call."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.matrix, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight), linear.bias

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(hidden.bfloat16(), self.matrix, self.bias, "none", [], "")


class TorchEngine:
    """Large members multiply in the hardware's fastest format. Small ones are quick enough in fp32."""

    def __init__(self, saved: SavedMember, device: torch.device) -> None:
        self.tokenizer = EdosTokenizer.wrap(**saved.tokenizer)
        self.member = load_member(saved)
        self.dtype = fast_dtype(device) if self.member.autocasts and not saved.small else torch.float32
        # Autocast would round these at every call. LayerNorm, residuals and the head stay in fp32.
        for name, module in list(self.member.backbone.named_modules()):
            if isinstance(module, torch.nn.Linear):
                module.to(self.dtype)
                if self.member.packs and device.type == "cpu" and self.dtype == torch.bfloat16:
                    self.member.backbone.set_submodule(name, BlockedLinear(module))
        self.member.to(device)
        self.lock = threading.Lock()  # the tokenizer has state, and one call keeps the device busy

    @torch.inference_mode()
    def logits(self, texts: list[str]) -> np.ndarray:
        """[posts, classes of all its tasks]."""
        reduced = self.dtype != torch.float32
        with self.lock, torch.autocast(self.member.device.type, self.dtype, enabled=reduced):
            posts = self.tokenizer(texts, return_attention_mask=False)["input_ids"]
            return self.member.score(posts).cpu().numpy()
