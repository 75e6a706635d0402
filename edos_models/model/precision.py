"""The number format and the kernel with which the hardware multiplies fastest."""

import torch

WIDE_KERNELS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def fast_dtype(device: torch.device | str) -> torch.dtype:
    """bf16 where it has its own instructions. Emulated, it is slower than fp32."""
    kind = torch.device(device).type
    if kind == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = kind == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def project(linear: torch.nn.Module, hidden: torch.Tensor) -> torch.Tensor:
    """`linear(hidden)`. In fp32 on AMD's cores, oneDNN has twice the speed of torch's default kernel."""
    # Calling the kernel itself would go round gradients, autocast, the compiler and hooks.
    direct = (
        WIDE_KERNELS
        and not (torch.compiler.is_compiling() or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        and torch.backends.mkldnn.enabled
        and type(linear) is torch.nn.Linear
        and not (linear._forward_hooks or linear._forward_pre_hooks)
        and (linear.weight.device.type, linear.weight.dtype) == ("cpu", torch.float32)
    )
    if direct:
        return torch.ops.mkldnn._linear_pointwise(hidden, linear.weight, linear.bias, "none", [], "")
    return linear(hidden)
