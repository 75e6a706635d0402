"""What a user would write with stock transformers. speed.py times these beside the package.

python benchmarks/stock.py predict|evaluate MODEL FILE
python benchmarks/stock.py train-defaults|train-best BACKBONE FILE
"""

import sys
import tempfile

import pandas as pd
import torch
from transformers import pipeline

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def labels(model: str, texts: pd.Series) -> list[str]:
    classify = pipeline("text-classification", model=model)
    return [answer["label"] for answer in classify(list(texts), truncation=True)]


def predict(model: str, file: str) -> None:
    table = pd.read_csv(file, keep_default_na=False)
    table.assign(label=labels(model, table.text)).to_csv(sys.stdout)


def evaluate(model: str, file: str) -> None:
    from sklearn.metrics import classification_report

    table = pd.read_csv(file, keep_default_na=False)
    print(classification_report(table.label_sexist, labels(model, table.text), zero_division=0))


def train(backbone: str, file: str, **flags: object) -> None:
    """One epoch of task A, then the dev split's macro-F1 is printed and the model is saved."""
    from datasets import Dataset
    from sklearn.metrics import f1_score
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    table = pd.read_csv(file, keep_default_na=False)
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    train, dev = (
        Dataset.from_dict(
            {**tokenizer(list(part.text)), "label": (part.label_sexist == "sexist").astype(int)}
        )
        for part in (table[table.split == "train"], table[table.split == "dev"])
    )
    model = AutoModelForSequenceClassification.from_pretrained(backbone)
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, num_train_epochs=1, use_cpu=DEVICE == "cpu", **flags)
        trainer = Trainer(model, arguments, train_dataset=train, processing_class=tokenizer)
        trainer.train()
        logits, gold, _ = trainer.predict(dev)
        print(f"dev macro-F1 {f1_score(gold, logits.argmax(axis=1), average='macro'):.4f}")
        trainer.save_model()


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job == "train-best":
        sizes = {"per_device_train_batch_size": 32, "per_device_eval_batch_size": 32}
        train(*arguments, bf16=True, train_sampling_strategy="group_by_length", save_strategy="no", **sizes)
    else:
        {"predict": predict, "evaluate": evaluate, "train-defaults": train}[job](*arguments)
