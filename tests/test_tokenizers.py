"""The light normaliser, and the tokenizers that carry the normalisers."""

import shutil
import time

import pytest
import sentencepiece
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from test_member import new_member
from tokenizers import normalizers
from transformers import AutoTokenizer

from edos_models.data.labelled import read_texts
from edos_models.model import light
from edos_models.model.limits import MAX_CHARACTERS
from edos_models.model.tokenization import EdosTokenizer
from edos_models.training.vocabulary import adapt

normalise = normalizers.Sequence(light.steps()).normalize_str


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("Case, AND punctuation!!! stay", "Case, AND punctuation!!! stay"),
        ("see https://example.org/a?b=1 or WWW.example.org", "see [URL] or [URL]"),
        ("@some_one and u/other-one, not a@example.org", "[USER] and [USER], not a@example.org"),
        ("ｗｏｍｅｎ 𝐰𝐨𝐦𝐞𝐧 wоmеn ᴡᴏᴍᴇɴ wómèn", "women women women women women"),
        ("wo\u200bm\u00ade\u200dn\x00", "women"),
        ("w o m e n and w.o.m.e.n", "women and women"),
        ("I'm a B student, u r a pal", "I'm a B student, u r a pal"),
        ("\ufeff “it’s”\r\n\tfine ", '"it\'s" fine'),
    ],
)
def test_light_folds_tricks_and_keeps_the_rest(raw, clean):
    assert normalise(raw) == clean


@pytest.mark.parametrize("unit", ["a", " ", "@", "a ", "a\u0301", "\u0301\u0316", "www.", "u/", "а", "👩‍👩"])
def test_light_takes_linear_time(unit):
    def seconds(repeats):
        started = time.process_time()
        normalise(unit * repeats)
        return time.process_time() - started

    assert seconds(32_000) < 60 * max(seconds(2_000), 1e-3)


@pytest.fixture(scope="module", params=["bert", "roberta", "albert"])
def tokenizers(request, backbones, tmp_path_factory):
    saved = {}
    for normaliser in ("light", "paper"):
        folder = tmp_path_factory.mktemp("tokenizer")
        new_member(backbones[request.param], normaliser=normaliser)[1].save_pretrained(folder)
        saved[normaliser] = EdosTokenizer.from_pretrained(folder)
    return saved


def test_tokens_for_runs_of_spaces_do_not_split_posts(backbones):
    stock = AutoTokenizer.from_pretrained(backbones["modernbert"])
    stock.add_tokens(["  ", "    ", "zzz"])
    assert adapt(stock, "light")[0].encode("the café 😀 zzz") == stock.encode("the cafe 😀 zzz")


def test_typed_special_tokens_stay_text(tokenizers):
    for tokenizer in tokenizers.values():
        assert not {0, 1, 2} & set(tokenizer.encode("a [SEP] [CLS] [PAD] </s> <s> <pad> b")[1:-1])


def test_the_normaliser_is_saved_with_the_tokenizer(tokenizers):
    assert tokenizers["light"].encode("ｓｈｅ @name") == tokenizers["light"].encode("she [USER]")
    assert tokenizers["paper"].encode("She can't") == tokenizers["paper"].encode("she can not")
    assert "<hashtag>" in [token.strip() for token in tokenizers["paper"].tokenize("so #goodnews")]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(text=st.text(st.characters(), max_size=40))
def test_any_text_is_encoded(tokenizers, text):
    for tokenizer in tokenizers.values():
        ids = tokenizer.encode(text)
        assert (ids[0], ids[-1]) == (0, 2)


def test_a_post_over_the_limit_is_refused(tokenizers):
    with pytest.raises(ValueError, match="limit is 100,000"):
        tokenizers["light"]("a" * (MAX_CHARACTERS + 1))


def test_wordpiece_learns_emoji_from_their_names(backbones):
    model, tokenizer = new_member(backbones["bert"])
    assert tokenizer.tokenize("she🔪🐷") == [*tokenizer.tokenize("she"), "🔪", "🐷"]
    table = model.backbone.get_input_embeddings().weight
    name = tokenizer.encode("pig face", add_special_tokens=False)
    torch.testing.assert_close(table[tokenizer.convert_tokens_to_ids("🐷")], table[name].mean(dim=0))


def test_a_backbone_with_only_a_sentencepiece_file_loads(backbones, tmp_path):
    folder = shutil.copytree(backbones["deberta-v3"], tmp_path / "v3", ignore=shutil.ignore_patterns("tok*"))
    with (folder / "spm.model").open("wb") as file:
        names = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(read_texts("sample")),
            model_writer=file,
            vocab_size=400,
            minloglevel=2,
            **{f"{kind}_piece": name for kind, name in names.items()},
            **{f"{kind}_id": index for index, kind in enumerate(names)},
        )
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')

    _, tokenizer = new_member(folder)
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spm.model")).encode("She won the final")
    assert tokenizer.encode("She ｗon the final") == [1, *pieces, 2]
