"""The number format that the hardware multiplies fastest."""

import torch


def fast_dtype(device: torch.device | str) -> torch.dtype:
    """bf16 where it has its own instructions. Emulated, it is slower than fp32."""
    kind = torch.device(device).type
    if kind == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = kind == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
