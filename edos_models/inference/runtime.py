"""ONNX Runtime, set up to be quiet, private and exact."""

import os
from typing import Any


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(graph: bytes | str, unsigned: bool = False) -> Any:
    """A session without threads of its own: callers bring theirs, and it survives a fork."""
    # Importing it would otherwise start reporting to its vendor.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length
    options.log_severity_level = 3
    # Unsigned 8-bit weights give the same answers at half the speed, and never saturate.
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    # That fused kernel is several times slower than its parts.
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
