"""Tokenizers that carry their normaliser. They never truncate: the model reads long posts in windows."""

import json
from itertools import zip_longest
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import BatchEncoding, TokenizersBackend
from transformers.utils import PaddingStrategy

from .limits import MAX_CHARACTERS
from .paper import normalise

MEMBERS_FILE = "member_tokenizers.json"


class EdosTokenizer(TokenizersBackend):
    """`light` is a part of tokenizer.json. `paper` is Python, and runs before it."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}
    model_input_names = ["input_ids", "attention_mask"]

    @classmethod
    def wrap(cls, backend: str, normaliser: str, pad_token: str, **kwargs: Any) -> "EdosTokenizer":
        """From the text of a tokenizer.json. A `[SEP]` or `</s>` typed in a post stays text."""
        return cls(
            tokenizer_object=Tokenizer.from_str(backend),
            normaliser=normaliser,
            pad_token=pad_token,
            split_special_tokens=True,
            **kwargs,
        )

    @property
    def normaliser(self) -> str:
        return self.init_kwargs["normaliser"]

    def describe(self) -> dict[str, str]:
        """The arguments for `wrap`."""
        backend = json.loads(self.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
        return {"backend": json.dumps(backend), "normaliser": self.normaliser, "pad_token": self.pad_token}

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:
        if text_pair is not None:
            raise ValueError("This model scores single posts, not pairs of texts.")
        prepared = self._prepare(text) if isinstance(text, str) else [self._prepare(post) for post in text]
        return super()._encode_plus(prepared, **kwargs)

    def _prepare(self, post: str) -> str:
        if not isinstance(post, str):
            raise ValueError(f"A post must be a str, not {type(post).__name__}.")
        if len(post) > MAX_CHARACTERS:
            raise ValueError(
                f"A post has {len(post):,} characters; the limit is {MAX_CHARACTERS:,}. Split it."
            )
        post = post.encode(errors="replace").decode()  # the backend refuses lone surrogates
        return normalise(post) if self.normaliser == "paper" else post


class EdosEnsembleTokenizer(TokenizersBackend):
    """Gives ids and masks shaped [posts, length, members]."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json", "members_file": MEMBERS_FILE}
    model_input_names = ["input_ids", "attention_mask"]

    def __init__(
        self, members: list[dict[str, str]] | None = None, members_file: str = MEMBERS_FILE, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"split_special_tokens": True})
        self.descriptions = members or json.loads(Path(members_file).read_text(encoding="utf-8"))
        keys = [tuple(description.values()) for description in self.descriptions]
        distinct = {key: EdosTokenizer.wrap(*key) for key in set(keys)}
        self.members = [distinct[key] for key in keys]

    @classmethod
    def of(cls, members: list[EdosTokenizer]) -> "EdosEnsembleTokenizer":
        descriptions = [member.describe() for member in members]
        first = Tokenizer.from_str(descriptions[0]["backend"])
        return cls(descriptions, tokenizer_object=first, pad_token=members[0].pad_token)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        # The default rebuilds the backend from its vocabulary for any subclass with an __init__.
        return kwargs

    def _encode_plus(
        self,
        text: Any,
        padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
        return_tensors: str | None = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        posts = [text] if isinstance(text, str) else text
        encoded = {member: member._encode_plus(posts, **kwargs) for member in set(self.members)}
        batch = {}
        for name in self.model_input_names:
            by_post = zip(*(encoded[member][name] for member in self.members), strict=True)
            rows = [list(zip_longest(*columns, fillvalue=0)) for columns in by_post]
            if padding_strategy != PaddingStrategy.DO_NOT_PAD:
                longest = max(map(len, rows))
                rows = [row + [(0,) * len(self.members)] * (longest - len(row)) for row in rows]
            batch[name] = rows[0] if isinstance(text, str) and return_tensors is None else rows
        return BatchEncoding(batch, tensor_type=return_tensors)

    def _save_pretrained(
        self, save_directory: str, file_names: tuple[str, ...], **kwargs: Any
    ) -> tuple[str, ...]:
        path = Path(save_directory, MEMBERS_FILE)
        path.write_text(json.dumps(self.descriptions), encoding="utf-8")
        return super()._save_pretrained(save_directory, (*file_names, str(path)), **kwargs)


EdosTokenizer.register_for_auto_class()
EdosEnsembleTokenizer.register_for_auto_class()
