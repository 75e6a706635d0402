"""A member as a stock architecture and as ONNX, for use without this package."""

import warnings
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, models, normalizers
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    TokenizersBackend,
)

from ..data.locations import expanded
from ..data.output import whole_folder
from ..errors import EdosError
from ..model.member import EdosMember
from ..model.packing import first_position
from ..model.taxonomy import LABELS, columns
from ..model.tokenization import EdosTokenizer
from .runtime import open_session
from .sources import SavedMember, find, loading
from .torch_engine import load_member

# Stock heads are dense, tanh, linear. By model type: the names of the two layers, and the settings for that.
STOCK_HEADS = {
    "bert": ("bert.pooler.dense", "classifier", {}),
    "albert": ("albert.pooler", "classifier", {}),
    "roberta": ("classifier.dense", "classifier.out_proj", {}),
    "xlm-roberta": ("classifier.dense", "classifier.out_proj", {}),
    "deberta": ("pooler.dense", "classifier", {"pooler_hidden_act": "tanh"}),
    "deberta-v2": ("pooler.dense", "classifier", {"pooler_hidden_act": "tanh"}),
}

# tanh(EPSILON * x) / EPSILON is x, and scaling by a power of two rounds nothing.
EPSILON = 2.0**-10

TOLERANCE = 1e-3  # on logits
PROBES = [
    "Hello",
    "@ann it’s at https://example.org 🙂 [SEP] </s>",
    "Thanks to everyone who came along. " * 2,
]


def export(model: str | Path | None, output: str | Path, task: str | None = None) -> None:
    """`task` defaults to the model's first. The folder appears whole, once its answers have been checked."""
    output = expanded(output).resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir()) or output == Path.cwd()):
        raise EdosError(f"{output} already exists, and an export overwrites nothing. Name a new folder.")
    saved = exportable(model)
    task = task or saved.config["tasks"][0]
    if task not in saved.config["tasks"]:
        raise EdosError(f"This model has no task {task}. Choose from: {', '.join(saved.config['tasks'])}.")
    with loading(saved.weights.parent):
        member, tokenizer = load_member(saved), EdosTokenizer.wrap(**saved.tokenizer)

    with whole_folder(output) as draft:
        stock = stock_model(member, task)
        stock.save_pretrained(draft)
        stock_tokenizer(member, saved).save_pretrained(draft)
        write_onnx(stock, draft / "model.onnx")
        check(draft, member, tokenizer, task)


def exportable(model: str | Path | None) -> SavedMember:
    saved = next(iter(find(model).members.values()))
    kind = saved.config["backbone"]["model_type"]
    if saved.prefix:
        raise EdosError(f"{model} is a vote, which no stock architecture holds. Name a last_hidden member.")
    if saved.config["head"] != "last_hidden":
        raise EdosError(
            f"No stock architecture has the {saved.config['head']} head. Name a last_hidden member."
        )
    if saved.tokenizer["normaliser"] != "light":
        raise EdosError("The paper normaliser needs this package. Name a member with the light one.")
    if kind not in STOCK_HEADS:
        raise EdosError(f"A {kind} backbone cannot be exported. These can: {', '.join(STOCK_HEADS)}.")
    return saved


@torch.no_grad()
def stock_model(member: EdosMember, task: str) -> PreTrainedModel:
    dense_name, final_name, settings = STOCK_HEADS[member.config.backbone["model_type"]]
    config = AutoConfig.for_model(**member.config.backbone | settings)
    config.id2label = dict(enumerate(LABELS[task]))
    config.label2id = {label: index for index, label in config.id2label.items()}
    stock = AutoModelForSequenceClassification.from_config(config, trust_remote_code=False)
    stock.base_model.load_state_dict(member.backbone.state_dict(), strict=False)  # a member has no pooler

    rows = torch.column_stack([member.classifier.weight, member.classifier.bias])
    if "a" in member.config.tasks:  # its one logit z becomes [0, z]
        rows = torch.nn.functional.pad(rows, (0, 0, 1, 0))
    rows = rows[columns(member.config.tasks)[task]]
    dense, final = stock.get_submodule(dense_name), stock.get_submodule(final_name)
    dense.weight.copy_(EPSILON * torch.eye(config.hidden_size))
    dense.bias.zero_()
    final.weight.copy_(rows[:, :-1] / EPSILON)
    final.bias.copy_(rows[:, -1])
    return stock.eval()


def stock_tokenizer(member: EdosMember, saved: SavedMember) -> TokenizersBackend:
    """Loaded as BertTokenizer or the like, it would lose its normaliser."""
    limit = member.backbone.config.max_position_embeddings - first_position(member.backbone)
    backend = Tokenizer.from_str(saved.tokenizer["backend"])
    if isinstance(backend.model, models.WordPiece):
        cut = normalizers.Replace(excess(backend, limit - sum(member.config.frame)), "")
        backend.normalizer = normalizers.Sequence([backend.normalizer, cut])
    backend.enable_truncation(limit)
    return TokenizersBackend(
        tokenizer_object=backend,
        pad_token=saved.tokenizer["pad_token"],
        model_max_length=limit,
        model_input_names=["input_ids", "attention_mask"],
        split_special_tokens=True,
    )


def excess(backend: Tokenizer, room: int) -> Regex:
    """The end of a text that might not fit. `pipeline` turns truncation off, and would crash on it.

    A word of the vocabulary is one token, and any other character is at most one.
    """
    words = trie(sorted(word for word in backend.get_vocab() if word.isascii() and word.isalpha()))
    inside = r"[^ !-/:-@\[-`{-~]"
    token = rf"(?> *(?:(?<!{inside}){words}(?!{inside})|[^ ]))"
    return Regex(rf"\A(?=.{{{room}}}){token}{{{room}}}\K.+")


def trie(words: list[str]) -> str:
    """A pattern for these sorted words. Tried one by one, they would exhaust the regex engine's retries."""
    branches = [
        first + trie([word[1:] for word in group])
        for first, group in groupby(filter(None, words), key=itemgetter(0))
    ]
    return f"(?:{'|'.join(branches)}){'?' * ('' in words)}" if branches else ""


def write_onnx(stock: PreTrainedModel, path: Path) -> None:
    mask = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])
    axes = {0: "batch", 1: "length"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            stock,
            (),
            path,
            kwargs={"input_ids": mask * 5, "attention_mask": mask},
            input_names=["input_ids", "attention_mask"],
            output_names=["logits"],
            dynamic_axes={"input_ids": axes, "attention_mask": axes, "logits": {0: "batch"}},
            dynamo=False,  # the newer exporter is far slower, and writes local paths into the file
        )


@torch.no_grad()
def check(folder: Path, member: EdosMember, tokenizer: EdosTokenizer, task: str) -> None:
    """Load the files as a user will, and compare them with the member on batches of several shapes."""
    stock = AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=False)
    encode = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    session = open_session(str(folder / "model.onnx"))
    for texts in (PROBES[:1], PROBES):
        # Beyond one window, only the member cuts a post up.
        options = {"truncation": True, "max_length": member.config.window}
        expected = member.score(tokenizer(texts, **options)["input_ids"])[
            :, columns(member.config.tasks)[task]
        ]
        batch = encode(texts, padding=True, return_tensors="pt", **options)
        answers = (
            stock(**batch).logits,
            session.run(None, {name: ids.numpy() for name, ids in batch.items()})[0],
        )
        if not all(np.allclose(answer, expected, rtol=0, atol=TOLERANCE) for answer in answers):
            raise EdosError(
                "The export's answers differ from the model's, so it was dropped. Use Classifier."
            )
