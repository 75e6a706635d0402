"""A BERT member with the last_hidden head, as a graph for ONNX Runtime.

The graph takes one window's token ids [1, length], so there is no padding and no mask, and the scales that
it picks for activations owe nothing to any other post. It gives logits [1, classes of all tasks].
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from .runtime import open_session
from .sources import SavedMember

CONTRIB = "com.microsoft"
FIRST = [np.array([0]), np.array([1]), np.array([1])]  # the arguments with which Slice keeps the CLS token

# How much of the spread between activation channels moves into the weights (SmoothQuant's alpha).
SMOOTHING = 0.6


def build(member: SavedMember, frame: list[int]) -> tuple[bytes, bytes, bytes]:
    """The graph in int8, the graph in fp32, and a probe of the CPU's 8-bit arithmetic."""
    tensors = load_file(member.weights)
    plain = BertGraph(member.config, tensors, peaks=None)
    session = open_session(plain.serialise(list(plain.watched.values())))
    vocabulary = len(tensors["backbone.embeddings.word_embeddings.weight"])
    # Random tokens show which channels are large as well as posts do.
    samples = np.random.RandomState(0).randint(vocabulary, size=(16, 1, min(32, member.config["window"])))
    samples[..., 0], samples[..., -1] = frame  # [CLS] and [SEP] have the largest of all
    seen = zip(*(session.run(None, {"ids": sample}) for sample in samples), strict=True)
    peaks = {
        name: np.abs(states).max(axis=(0, 1, 2)) for name, states in zip(plain.watched, seen, strict=True)
    }
    quantised = BertGraph(member.config, tensors, peaks)
    return quantised.serialise([quantised.logits]), plain.serialise([plain.logits]), probe()


def probe() -> bytes:
    """Averages ones with the largest 8-bit products. The answer is all ones unless their sums saturate."""
    graph = Graph()
    ones = graph.op("Expand", graph.op("Cast", "ids", to=TensorProto.FLOAT), np.array([8, 8]))
    return graph.serialise(
        [graph.int8_linear(ones, np.full((16, 8), 1 / 8, np.float32), np.zeros(16, np.float32))]
    )


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | np.ndarray | np.float32, **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is a name or a constant."""
        names = []
        for given in inputs:
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(np.asarray(given), f"c{len(self.constants)}"))
            names.append(given if isinstance(given, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def serialise(self, outputs: list[str]) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "edos",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "length"])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=11).SerializeToString()

    def int8_linear(self, hidden: str, weight: np.ndarray, bias: np.ndarray) -> str:
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / 127
        integers = np.rint(weight.T / steps).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", hidden, integers, steps, "", bias, domain=CONTRIB)


class BertGraph(Graph):
    """`peaks` holds each LayerNorm's largest output per channel. Without them, the graph is in fp32."""

    def __init__(
        self, config: dict[str, Any], tensors: dict[str, np.ndarray], peaks: dict[str, np.ndarray] | None
    ) -> None:
        super().__init__()
        self.backbone, self.tensors, self.peaks = config["backbone"], tensors, peaks
        self.watched: dict[str, str] = {}

        hidden = self.embed()
        layers = self.backbone["num_hidden_layers"]
        for index in range(layers):
            hidden = self.layer(f"backbone.encoder.layer.{index}", hidden, top=index == layers - 1)
        weight, bias = self.parameters("classifier")
        if "a" in config["tasks"]:  # its one logit z becomes [0, z]
            weight, bias = np.pad(weight, ((1, 0), (0, 0))), np.pad(bias, (1, 0))
        self.logits = self.op("Gemm", self.op("Flatten", hidden), weight, bias, transB=1)

    def embed(self) -> str:
        words, positions, types = (
            self.tensors[f"backbone.embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        length = self.op("Shape", "ids", start=1)
        return self.norm(
            "backbone.embeddings",
            self.op("Cast", self.op("Gather", words, "ids"), to=TensorProto.FLOAT),
            self.op("Slice", positions.astype(np.float32) + types[0], np.array([0]), length),
        )

    def layer(self, name: str, hidden: str, top: bool) -> str:
        projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        query, key, value = self.smoothed(projections, hidden)
        if top:  # nothing reads its other tokens
            query, hidden = self.op("Slice", query, *FIRST), self.op("Slice", hidden, *FIRST)
        heads = self.backbone["num_attention_heads"]
        context = self.op("Attention", query, key, value, q_num_heads=heads, kv_num_heads=heads)
        attended = self.linear(context, *self.parameters(f"{name}.attention.output.dense"))
        hidden = self.norm(f"{name}.attention.output", attended, hidden)

        (wide,) = self.smoothed([f"{name}.intermediate.dense"], hidden)
        wide = self.op("Gelu", wide)
        # Here it is a few tokens that are large, so each token is scaled by its own peak.
        peak = self.op("Max", self.op("ReduceMax", wide, np.array([-1])), np.float32(0.5))
        weight, bias = self.parameters(f"{name}.output.dense")
        narrow = self.linear(self.op("Mul", wide, self.op("Reciprocal", peak)), weight)
        return self.norm(f"{name}.output", self.op("Add", self.op("Mul", narrow, peak), bias), hidden)

    def smoothed(self, names: list[str], hidden: str) -> list[str]:
        """Linear layers on a LayerNorm's output, whose few large channels would take up all 8 bits."""
        parameters = [self.parameters(name) for name in names]
        self.watched[names[0]] = hidden
        if self.peaks is not None:
            peaks = np.maximum(self.peaks[names[0]], np.median(self.peaks[names[0]]))
            sizes = np.concatenate([weight for weight, _ in parameters]).std(axis=0)
            scale = (peaks + 1e-6) ** SMOOTHING / (sizes + 1e-6) ** (1 - SMOOTHING)
            hidden = self.op("Mul", hidden, 1 / scale)
            parameters = [(weight * scale, bias) for weight, bias in parameters]
        return [self.linear(hidden, weight, bias) for weight, bias in parameters]

    def linear(self, hidden: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        if bias is None:
            bias = np.zeros(len(weight), np.float32)
        if self.peaks is None:
            return self.op("Add", self.op("MatMul", hidden, weight.T), bias)
        return self.int8_linear(hidden, weight, bias)

    def norm(self, name: str, hidden: str, residual: str) -> str:
        total = self.op("Add", hidden, residual)
        epsilon = self.backbone.get("layer_norm_eps", 1e-12)
        return self.op("LayerNormalization", total, *self.parameters(f"{name}.LayerNorm"), epsilon=epsilon)

    def parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        weight, bias = (self.tensors[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias"))
        return weight, bias
