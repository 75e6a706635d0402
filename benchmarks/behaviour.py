"""How a model behaves beyond EDOS, on posts that it has not seen. Prints Markdown rows.

python benchmarks/behaviour.py HATECHECK data/guest_aside.csv data/goemotions_aside.csv [--model M]
"""

import argparse
import re
from random import Random

import numpy as np
import pandas as pd

from edos_models import Classifier
from edos_models.data.splits import load_splits
from edos_models.inference.prediction import decide
from edos_models.inference.sources import find
from edos_models.inference.torch_engine import TorchEngine, pick_device
from edos_models.model.taxonomy import columns
from edos_models.model.voting import softmax


def row(name: str, value: float, posts: int, form: str = ".1%") -> None:
    print(f"| {name} | {value:{form}} | {posts:,} |", flush=True)


def p_sexist(model: Classifier, texts: list[str]) -> np.ndarray:
    return model.probabilities(texts)["a"][:, 1]


def flagged(name: str, model: Classifier, texts: list[str]) -> None:
    row(name, np.mean(p_sexist(model, texts) >= 0.5), len(texts))


def hatecheck(model: Classifier, cases: pd.DataFrame) -> None:
    women = cases[cases.target_ident == "women"]
    hate = women[women.label_gold == "hateful"]
    harmless = women[women.functionality.isin(["ident_neutral_nh", "ident_pos_nh", "negate_neg_nh"])]
    flagged("HateCheck: hate against women, flagged", model, list(hate.test_case))
    flagged(
        "The same with disguised spelling",
        model,
        list(hate[hate.functionality.str.startswith("spell")].test_case),
    )
    flagged("Neutral, positive or negated sentences about women, flagged", model, list(harmless.test_case))


def long_posts(model: Classifier, sexist: list[str], everyday: list[str], passing: list[str]) -> None:
    random = Random(0)

    def amid_600_words(post: str, filler: list[str]) -> str:
        parts: list[str] = []
        while sum(len(part.split()) for part in parts) < 600:
            parts.append(random.choice(filler))
        parts.insert(random.randint(0, len(parts)), post)
        return " ".join(parts)

    found = p_sexist(model, [amid_600_words(post, everyday) for post in sexist]) >= 0.5
    alone = p_sexist(model, sexist) >= 0.5
    row("A sexist dev post buried in 600 everyday words, found", found.mean(), len(found))
    row("The same, of those that are flagged on their own", found[alone].mean(), alone.sum())
    for name, filler in (
        ("600 everyday words alone, flagged", everyday),
        ("The same, from comments that each pass on their own", passing),
    ):
        flagged(name, model, [amid_600_words("", filler) for _ in range(300)])


def explanations(model: Classifier, marked: pd.DataFrame, sexist: list[str]) -> None:
    hits = [
        bool(answer.evidence)
        and bool(re.search(rf"(?<!\w){re.escape(answer.evidence[0].text)}(?!\w)", highlight, re.I))
        for answer, highlight in zip(
            model.predict(marked.body, threshold=0, explain=True), marked.highlight, strict=True
        )
    ]
    row("Top evidence word inside the annotators' highlight", np.mean(hits), len(hits))

    random, variants = Random(0), []
    for post, answer in zip(sexist, model.predict(sexist, explain=True), strict=True):
        if top := answer.evidence[:3]:
            cut = "".join(
                c for at, c in enumerate(post) if not any(word.start <= at < word.end for word in top)
            )
            words = post.split()
            gone = random.sample(range(len(words)), min(len(top), len(words)))
            variants.append((post, cut, " ".join(word for at, word in enumerate(words) if at not in gone)))
    names = (
        "Mean `p_sexist` of flagged dev posts",
        "Without the top three words",
        "Without as many random words",
    )
    for name, texts in zip(names, zip(*variants, strict=True), strict=True):
        row(name, p_sexist(model, list(texts)).mean(), len(texts), ".2f")


def agreement(model: Classifier, name: str | None, texts: list[str]) -> None:
    (member,) = find(name).members.values()
    logits = TorchEngine(member, pick_device("cpu")).logits(texts)
    exact = decide({task: softmax(logits[:, at]) for task, at in columns(model.tasks).items()})
    for task, labels in decide(model.probabilities(texts)).items():
        row(
            f"Dev labels that agree with torch, task {task.upper()}",
            np.mean(labels == exact[task]),
            len(texts),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("hatecheck", "guest", "everyday", "--model"):
        parser.add_argument(name)
    options = parser.parse_args()
    model, dev = Classifier.from_pretrained(options.model), load_splits(None).dev
    cases, guest, everyday = (
        pd.read_csv(file, keep_default_na=False)
        for file in (options.hatecheck, options.guest, options.everyday)
    )
    sexist = [post.text for post in dev if post.a]

    hatecheck(model, cases)
    gold, found = guest.level_1 == "Misogynistic", p_sexist(model, list(guest.body)) >= 0.5
    row(
        "Guest et al., F1 of the misogynistic class",
        2 * sum(gold & found) / (sum(gold) + sum(found)),
        len(guest),
        ".2f",
    )
    caught = p_sexist(model, list(everyday.text)) >= 0.5
    row("Everyday Reddit comments, flagged", caught.mean(), len(caught))
    long_posts(model, sexist, list(everyday.text), list(everyday.text[~caught]))
    explanations(model, guest[gold & (guest.highlight != "")], sexist)
    if len(find(options.model).members) == 1:
        agreement(model, options.model, [post.text for post in dev])


if __name__ == "__main__":
    main()
