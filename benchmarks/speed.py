"""Time each interface beside its stock alternative, and print Markdown rows. Use a quiet machine.

python benchmarks/speed.py [SECTION ...] [--run runs/quick]
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, normalizers
from transformers import AutoTokenizer, pipeline

import edos_models
from edos_models.data.locations import BUILTIN
from edos_models.data.splits import load_splits
from edos_models.inference.export import export
from edos_models.inference.fast_engine import cores
from edos_models.model import light, paper
from edos_models.model.taxonomy import LABELS
from edos_models.training.building import build
from edos_models.training.settings import MemberSettings

Job = Callable[[list[str]], object]

GPU = torch.cuda.is_available()
SIZES = (1, 1000, 20000)
SMALL, BASE, LARGE = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/roberta-large",
)
EDOS, STOCK = (
    [sys.executable, "-m", "edos_models"],
    [sys.executable, str(Path(__file__).with_name("stock.py"))],
)
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "txt": lambda table, path: path.write_text("\n".join(table.text), encoding="utf-8"),
}
scratch = tempfile.TemporaryDirectory()


@cache
def posts(length: str) -> list[str]:
    """EDOS's 20,000 posts. A long post joins ten, and still fits in the stock models' 512 tokens."""
    splits, random = load_splits(None), Random(0)
    short = [post.text for post in splits.test + splits.dev + splits.train]
    return short if length == "short" else [" ".join(random.sample(short, 10)) for _ in short]


@cache
def seconds(job: Job, length: str, count: int) -> float:
    texts = posts(length)[:count]
    if count == 1:
        job(posts(length)[-1:])  # warm up
    started = time.perf_counter()
    job(texts)
    return time.perf_counter() - started


def compare(name: str, ours: Job, stock: Job, length: str, most: tuple[int, int]) -> None:
    """Beyond `most` posts, a side's time is extended along the line through two runs, and marked with ~."""
    cells = []
    for size in SIZES:
        times, marks = [], ["~" * (size > cap) for cap in most]
        for job, cap in zip((ours, stock), most, strict=True):
            one, count = seconds(job, length, 1), min(size, cap)
            times.append(one + (seconds(job, length, count) - one) * (size - 1) / max(1, count - 1))
        ours_time, stock_time = (f"{mark}{float(f'{t:.3g}'):g}" for mark, t in zip(marks, times, strict=True))
        cells.append(f"{ours_time} / {stock_time} (**{times[1] / times[0]:.1f}x**)")
    print(f"| {name} | {length} | {' | '.join(cells)} |", flush=True)


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


@cache
def file_of(texts: tuple[str, ...], kind: str = "csv") -> Path:
    path = Path(tempfile.mkdtemp(dir=scratch.name), f"posts.{kind}")
    WRITERS[kind](pd.DataFrame({"text": texts, "label_sexist": np.resize(LABELS["a"], len(texts))}), path)
    return path


@cache
def exported() -> str:
    """The built-in model's own weights, as a stock BERT."""
    export("builtin", Path(scratch.name, "stock"), "a")
    AutoTokenizer.from_pretrained(SMALL).save_pretrained(
        Path(scratch.name, "stock")
    )  # without our normaliser
    return f"{scratch.name}/stock"


def piped(model: str, batch_size: int = 1, **options: str) -> Job:
    classify = pipeline("text-classification", model=model, **options)
    return lambda texts: classify(texts, batch_size=batch_size, truncation=True)


def files(_: argparse.Namespace) -> None:
    def stock(texts: list[str]) -> None:
        run(*STOCK, "predict", exported(), file_of(tuple(texts)))

    for kind, length in [*((kind, "short") for kind in WRITERS), ("csv", "long")]:
        output = Path(scratch.name, f"scored.{kind.replace('txt', 'jsonl')}")

        def ours(texts: list[str], kind: str = kind, output: Path = output) -> None:
            run(*EDOS, "predict", "--input", file_of(tuple(texts), kind), "--output", output)

        most = (20000 if kind == "csv" else 5000, 1000) if length == "short" else (300, 150)
        for count in (1, min(1000, most[0]), most[0]):  # writing the input is not timed
            file_of(tuple(posts(length)[:count]), kind)
        compare(f"`edos predict`, {kind} / pandas and `pipeline`", ours, stock, length, most)
    compare(
        "`edos evaluate` / `pipeline` and scikit-learn",
        lambda texts: run(*EDOS, "evaluate", "--data", file_of(tuple(texts))),
        lambda texts: run(*STOCK, "evaluate", exported(), file_of(tuple(texts))),
        "short",
        (5000, 500),
    )
    for name, command in {"--help": ["--help"], 'predict "a post"': ["predict", "a post"]}.items():
        times = timeit.repeat(partial(run, *EDOS, *command), number=1, repeat=5)
        print(f"edos {name}: {np.median(times):.2f} s")


def sorted_int8() -> Job:
    """The best alternative: ONNX Runtime's dynamic int8, on batches sorted by length."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(f"{exported()}/model.onnx", f"{exported()}/int8.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    session = onnxruntime.InferenceSession(f"{exported()}/int8.onnx", options)
    tokenizer = AutoTokenizer.from_pretrained(exported())

    def job(texts: list[str]) -> None:
        ids = sorted(tokenizer(texts, truncation=True)["input_ids"], key=len)
        for start in range(0, len(ids), 16):
            session.run(
                None, dict(tokenizer.pad({"input_ids": ids[start : start + 16]}, return_tensors="np"))
            )

    return job


def classifier(_: argparse.Namespace) -> None:
    model, batched = edos_models.Classifier.from_pretrained(), piped(exported(), 32)
    others = {"`pipeline`": piped(exported()), "`batch_size=32`": batched, "sorted ONNX int8": sorted_int8()}
    for length, most in (("short", (20000, 1000)), ("long", (300, 100))):
        for name, other in others.items():
            compare(f"`Classifier` / {name}", model.predict, other, length, most)

    def leave_one_out(texts: list[str]) -> None:
        for words in map(str.split, texts):
            batched([" ".join(words[:gone] + words[gone + 1 :]) for gone in range(len(words) + 1)])

    def explain(texts: list[str]) -> None:
        model.predict(texts, threshold=0, explain=True)

    for length, most in (("short", (200, 30)), ("long", (40, 2))):
        compare("Explaining every post / leave-one-out `pipeline`", explain, leave_one_out, length, most)


def pipelines(options: argparse.Namespace) -> None:
    members = [str(path) for path in sorted(options.run.glob("members/*"))]
    for size in (1, 32):
        each, stock, vote = (
            [piped(m, size) for m in members],
            piped(exported(), size),
            piped(f"{options.run}/ensemble-a", size),
        )
        for length, most in (("short", 320), ("long", 32)):
            name = f"`pipeline`, batches of {size}"
            compare(
                f"{name}: built-in member / stock BERT",
                piped(str(BUILTIN), size),
                stock,
                length,
                (most, most),
            )
            compare(
                f"{name}: ensemble / its members",
                vote,
                lambda texts, each=each: [job(texts) for job in each],
                length,
                (most // 2,) * 2,
            )


def large(options: argparse.Namespace) -> None:
    backbone, folder = options.backbone or LARGE, Path(scratch.name, "large")
    for part in build(MemberSettings.of({"backbone": backbone}, "unused"), "abc"):
        part.save_pretrained(folder)
    ours = edos_models.Classifier.from_pretrained(folder).predict
    if GPU:
        rival, stock = "`pipeline` in bf16, batches of 128", piped(backbone, 128, dtype="bfloat16")
        limits = {"short": (20000, 20000), "long": (1000, 1000)}
    else:
        rival, stock = "`pipeline`", piped(backbone)
        limits = {"short": (300, 50), "long": (15, 5)}
    for length, most in limits.items():
        compare(f"`Classifier` on {Path(backbone).name} / {rival}", ours, stock, length, most)


def normalising(_: argparse.Namespace) -> None:
    from normaliser import plain_ekphrasis

    plain, bare = plain_ekphrasis(), AutoTokenizer.from_pretrained(SMALL).backend_tokenizer
    for normalise in (paper.normalise, plain):
        normalise("#loadcounts sooo")  # both load their word counts at the first hashtag
    bare.no_padding()
    bare.no_truncation()
    ours = Tokenizer.from_str(bare.to_str())
    ours.normalizer = normalizers.Sequence([*light.steps(), bare.normalizer])
    for length, most in (("short", 20000), ("long", 1000)):
        jobs = (lambda texts: list(map(paper.normalise, texts)), lambda texts: list(map(plain, texts)))
        compare("`paper` / plain ekphrasis", *jobs, length, (most, most))
        compare(
            "Tokenizing with `light` / with no normaliser",
            ours.encode_batch,
            bare.encode_batch,
            length,
            (most, most),
        )


def training(options: argparse.Namespace) -> None:
    """One epoch on each number of posts. The stock defaults are slow, so only the first number gets them."""
    splits, backbone = load_splits(None), options.backbone or BASE
    for count in options.posts:
        file = Path(scratch.name, f"train-{count}.csv")
        rows = [
            (post.text, LABELS["a"][post.a], "" if post.c is None else LABELS["c"][post.c], split)
            for split, part in (("train", splits.train[:count]), ("dev", splits.dev[: count // 7]))
            for post in part
        ]
        pd.DataFrame(rows, columns=["text", "label_sexist", "label_vector", "split"]).to_csv(
            file, index=False
        )
        # The stock side has no threshold tuned on dev, so neither has ours.
        flags = ["--backbone", backbone, "--data", file, "--num_train_epochs", 1, "--calibrate", "false"]
        commands = {
            "`single`": [*EDOS, "train", "--recipe", "single", *flags, "--output_dir", file.with_suffix("")],
            "Best flags": [*STOCK, "train-best", backbone, file],
        }
        if count == options.posts[0] and not GPU:
            commands["Defaults"] = [*STOCK, "train-defaults", backbone, file]
        times = []
        for name, command in commands.items():
            started = time.perf_counter()
            f1 = re.findall(r"dev macro-F1 ([\d.]+)", run(*command))[0]
            times.append(time.perf_counter() - started)
            cells = [f"{count:,}", name, f"{times[-1]:.0f}", f"{count / times[-1]:.1f}", f1]
            print(f"| {' | '.join(cells)} | **{times[-1] / times[0]:.2f}x** |", flush=True)


SECTIONS = {
    section.__name__: section for section in (files, classifier, pipelines, large, normalising, training)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--run", type=Path, default="runs/quick", help="a finished `quick` run")
    parser.add_argument("--backbone", help="for large and training")
    parser.add_argument("--posts", type=int, nargs="+", default=[1000, 14000], help="for training")
    options = parser.parse_args()
    edos_models.register()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name in options.sections:
        SECTIONS[name](options)


if __name__ == "__main__":
    main()
