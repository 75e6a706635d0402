"""The `edos` command: its flags, and how it ends. `commands` does the work."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import commands
from .errors import EdosError
from .model.taxonomy import TASKS
from .training import flags

_MODEL = "a model's or a run's folder, or a Hub id (default: the built-in model)"
_DEVICE = "cpu, cuda, cuda:1 or mps (default: a GPU if there is one)"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_fail(f"{message}. See `{self.prog} --help`.", 2))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake gets one line, and no traceback."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller. The next file opened would take its place.
            setattr(sys, name, Path(os.devnull).open("r+", encoding="utf-8"))  # noqa: SIM115
    options = parse(arguments)
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        _drop_output()
        return 141
    except KeyboardInterrupt:
        return _fail("interrupted.", 130)
    except EdosError as error:
        return _fail(str(error), 1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return _fail(f"{cause.rstrip('.')}. Check the path, its permissions and the free space.", 1)
    return 0


def parse(arguments: list[str]) -> argparse.Namespace:
    root = Parser("edos", description="Find online sexism, its category and its vector.", allow_abbrev=False)
    subparsers = root.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for run, summary, add_flags in (
        (commands.predict, "score posts, or a file of them", _predict),
        (commands.evaluate, "measure a model on labelled posts", _evaluate),
        (commands.train, "train a recipe's members and their votes", _train),
        (commands.export, "write a model as a stock architecture and as ONNX", _export),
        (commands.push, "publish a run on the Hugging Face Hub", _push),
    ):
        parents: list[Any] = [flags.parser()] if run is commands.train else []
        parser = subparsers.add_parser(
            run.__name__,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            parents=parents,
            allow_abbrev=False,
        )
        parser.set_defaults(run=run)
        add_flags(parser)

    options, rest = root.parse_known_args(arguments)
    if options.command == "train":  # It knows more flags than this light parser does.
        options.flags = arguments[1:]
    elif rest:  # Either posts that follow a flag, or a mistake.
        return subparsers.choices[options.command].parse_intermixed_args(arguments[1:])
    return options


def _predict(parser: Parser) -> None:
    add = parser.add_argument
    add("posts", nargs="*", metavar="POST", help="put -- before a post that starts with a hyphen")
    add("--input", metavar="FILE", help="CSV, TSV, JSON Lines, Parquet, xlsx or text lines; - for stdin")
    flags.add_column_flags(parser, labels=False)
    add("--output", metavar="FILE", help="a .csv, .tsv, .jsonl, .parquet or .xlsx file (default: stdout)")
    add("--format", choices=("table", "jsonl", "csv", "tsv"), help="what to print (default: a table to read)")
    add("--explain", action="store_true", help="add the words that drove each flag")
    add("--threshold", type=probability, default=0.5, metavar="P", help="flag from here up (default: 0.5)")
    add("--model", help=_MODEL)
    add("--device", help=_DEVICE)


def _evaluate(parser: Parser) -> None:
    add = parser.add_argument
    add("--model", help=_MODEL)
    add("--data", metavar="FILE", help="a file, the competition's folder, or `sample` (default: EDOS)")
    add("--split", help="train, dev or test (default: test, or every row if the data is not split)")
    flags.add_column_flags(parser)
    add("--json", action="store_true", help="print the scores as JSON")
    add("--report", metavar="DIR", help="write an HTML page with plots and the most confident errors")
    add("--submission", metavar="DIR", help="write predictions in the competition's format")
    add("--precision", type=probability, metavar="P", help="find the threshold that gives this precision")
    add("--device", help=_DEVICE)


def _train(parser: Parser) -> None:
    parser.epilog = flags.parser().epilog


def _export(parser: Parser) -> None:
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help="a member's folder, a Hub id, or builtin (the default)")
    add("--output", required=True, metavar="DIR", help="a new folder")
    add("--task", choices=TASKS, help="the task that it answers (default: the model's first)")


def _push(parser: Parser) -> None:
    add = parser.add_argument
    add("source", metavar="DIR", help="a finished run, one of its models, or builtin")
    add("--org", help="the Hub user or organisation that will own the repos")
    add("--public", action="store_true", help="make the repos public (default: private)")
    add("--dry-run", action="store_true", help="list what would be uploaded, and stop")
    add("--cards", metavar="DIR", help="only write the run's model cards, into this folder")


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def _fail(message: str, status: int) -> int:
    from .data.writers import visible

    print(f"edos: {visible(' '.join(message.splitlines()))}", file=sys.stderr)
    return status


def _drop_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
