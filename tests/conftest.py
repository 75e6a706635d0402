"""Tiny random backbones and one finished run, so that the tests are quick and offline."""

import os

os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ.pop("EDOS_DATA", None)

import pytest  # noqa: E402

TINY = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 64}
# name: model type, kind of vocabulary, and what its config needs besides
ARCHITECTURES = {
    "bert": ("bert", "wordpiece", TINY),
    "roberta": ("roberta", "bpe", TINY | {"type_vocab_size": 1}),
    "albert": ("albert", "unigram", TINY | {"embedding_size": 16}),
    "deberta": ("deberta", "bpe", TINY | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}),
    "deberta-v3": ("deberta-v2", "unigram", TINY | {"relative_attention": True, "position_buckets": 32}),
    "xlnet": ("xlnet", "unigram", {"d_model": 32, "n_layer": 4, "n_head": 2, "d_inner": 64}),
    "modernbert": ("modernbert", "bpe", TINY | {"cls_token_id": 0, "sep_token_id": 2, "local_attention": 16}),
}


def tiny_tokenizer(kind, cls_last):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
    from transformers import TokenizersBackend

    from edos_models.data.labelled import read_texts

    specials = ["<s>", "<pad>", "</s>", "<unk>"] if kind == "bpe" else ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    cls, pad, sep, unk = specials
    options = {"vocab_size": 600, "special_tokens": specials, "show_progress": False}
    if kind == "wordpiece":
        backend, trainer = Tokenizer(models.WordPiece(unk_token=unk)), trainers.WordPieceTrainer(**options)
        backend.normalizer, backend.pre_tokenizer = (
            normalizers.BertNormalizer(),
            pre_tokenizers.BertPreTokenizer(),
        )
    elif kind == "bpe":
        backend = Tokenizer(models.BPE())
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        backend, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(unk_token=unk, **options)
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.train_from_iterator(read_texts("sample"), trainer)
    template = f"$A {sep} {cls}" if cls_last else f"{cls} $A {sep}"
    backend.post_processor = processors.TemplateProcessing(template, special_tokens=[(cls, 0), (sep, 2)])
    return TokenizersBackend(
        tokenizer_object=backend, cls_token=cls, pad_token=pad, sep_token=sep, unk_token=unk
    )


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    import torch
    from transformers import AutoConfig, AutoModel

    folders = {}
    for name, (model_type, kind, sizes) in ARCHITECTURES.items():
        folder = folders[name] = tmp_path_factory.mktemp("backbones") / name
        tokenizer = tiny_tokenizer(kind, cls_last=name == "xlnet")
        ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
        torch.manual_seed(0)
        # With the usual small weights, every post would have nearly the same CLS vector.
        config = AutoConfig.for_model(model_type, **sizes, **ids, initializer_range=0.15)
        AutoModel.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return folders


@pytest.fixture(scope="session")
def run(backbones, tmp_path_factory):
    from edos_models.training.run import train

    folder = tmp_path_factory.mktemp("run")
    flags = "--data sample --num_train_epochs 3 --learning_rate 3e-3 --negatives 1 --bf16 false"
    return train([*flags.split(), "--backbone", str(backbones["bert"]), "--output_dir", str(folder)])


@pytest.fixture(scope="session")
def member(run):
    return run / "members" / "bert-last-hidden-joint"
