"""Split Guest et al.'s posts and GoEmotions into a part to train on and a fifth to check on.

python benchmarks/set_aside.py guest2021_train.csv goemotions_train.csv --output data
"""

import argparse
import csv
from pathlib import Path
from random import Random


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("guest", type=Path)
    parser.add_argument("goemotions", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for name in ("guest", "goemotions"):
        with getattr(options, name).open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        Random(0).shuffle(rows)
        fifth = len(rows) // 5
        for stem, part in ((name, rows[fifth:]), (f"{name}_aside", rows[:fifth])):
            with (options.output / f"{stem}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([header, *part])


if __name__ == "__main__":
    main()
