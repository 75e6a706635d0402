"""Getting the most from the machine."""

import ctypes
import os
import platform

import psutil
import torch
from transformers import TrainingArguments

from ..inference.runtime import allowed_cores

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def tune() -> None:
    if platform.libc_ver()[0] == "glibc":
        # glibc returns large blocks to the kernel when they are freed, and every step faults them in again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, -1)
    if "ACCELERATE_MIXED_PRECISION" in os.environ and torch.get_num_threads() == 1:
        # `accelerate launch` gives each process one thread, even if the CPU does all the work.
        torch.set_num_threads(max(1, cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))


def cores() -> int:
    allowed = allowed_cores()
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def describe(args: TrainingArguments) -> str:
    precision = {"no": "fp32"}.get(args.mixed_precision, args.mixed_precision)
    if args.device.type == "cpu":
        kind = f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"
        return f"{args.world_size * torch.get_num_threads()} CPU threads ({kind}) in {precision}"
    name = torch.cuda.get_device_name(args.device) if args.device.type == "cuda" else args.device.type
    return f"{args.world_size} × {name} in {precision}"
