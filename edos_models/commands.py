"""What each `edos` command calls and prints. Each imports only what it needs, so that all start quickly."""

import io
import json
import signal
import sys
from argparse import Namespace
from contextlib import ExitStack

from .errors import EdosError


def predict(options: Namespace) -> None:
    from . import terminal
    from .data.output import open_output, refuse_overwriting
    from .data.tables import table_of
    from .inference import files
    from .inference.classifier import Classifier

    if bool(options.posts) == bool(options.input):
        raise EdosError('Give either posts or a file: edos predict "a post", or edos predict --input FILE.')
    if options.posts == ["-"]:
        raise EdosError("To score the posts on standard input, give --input -.")
    if options.column and not options.input:
        raise EdosError("--column names a column of a file. Name the file with --input.")
    if len(options.posts) == 1 and files.names_a_file(options.posts[0]):
        raise EdosError(f"That is a file. To score its posts, give --input {options.posts[0]}.")
    output = None if options.output in ("-", "/dev/stdout") else options.output
    format = files.format_of(output, options.format)
    on_screen = output is None and sys.stdout.isatty()

    with ExitStack() as stack:
        # Being killed is like Ctrl-C: the unfinished output is removed.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        if options.input:
            refuse_overwriting(options.input, output)
            table, length = stack.enter_context(files.open_input(options.input, options.column))
        else:
            table = table_of(options.posts, "the command line")
        if not format and (on_screen or (options.posts and output is None)):
            format = "table"
        stream = stack.enter_context(open_output(output))
        # A few posts are scored before torch could even be imported to start a GPU.
        device = options.device or ("cpu" if options.posts else None)
        classifier = Classifier.from_pretrained(options.model, device=device)
        results = files.score(table, classifier, options.threshold, options.explain)
        if options.input and not on_screen:  # On a screen the rows show the progress themselves.
            from tqdm import tqdm

            results = stack.enter_context(
                tqdm(results, total=length, unit=" posts", smoothing=0, disable=None)
            )
        if format == "table":
            encoding = "utf-8" if output else sys.stdout.encoding
            text = io.TextIOWrapper(stream, encoding, "backslashreplace", line_buffering=True)
            stack.callback(text.detach)
            terminal.show(results, text)
        else:
            like_input = "jsonl" if table.format in ("jsonl", "lines") else "csv"
            files.write(stream, format or like_input, table, results, options.explain)
    if options.input and table.blank:
        print(f"edos: {table.blank:,} of the rows had no text, and so no verdict.", file=sys.stderr)


def evaluate(options: Namespace) -> None:
    from .data.labelled import Columns
    from .evaluation.evaluate import evaluate
    from .evaluation.summary import summarise

    columns = Columns(options.column, options.label_column, options.positive_label)
    chosen = {"precision": options.precision} if options.precision is not None else {}
    result = evaluate(
        options.model,
        options.data,
        options.split,
        columns,
        options.report,
        options.submission,
        device=options.device,
        **chosen,
    )
    print(json.dumps(result, indent=2) if options.json else summarise(result))


def train(options: Namespace) -> None:
    from .training.run import train

    train(options.flags)


def export(options: Namespace) -> None:
    from .inference.export import export

    export(options.model, options.output, options.task)
    print(f"Exported to {options.output}")


def push(options: Namespace) -> None:
    if options.cards:
        from .publishing.cards import write_cards

        if options.public or options.dry_run:
            raise EdosError("--cards writes the cards and uploads nothing. Leave out --public and --dry-run.")
        write_cards(options.source, options.cards, options.org or "ORG")
        print(f"Wrote the cards to {options.cards}")
        return
    if not options.org:
        raise EdosError("A push needs an owner on the Hub. Name a user or an organisation with --org.")
    from .publishing.push import push

    for repo in push(options.source, options.org, options.public, options.dry_run):
        verb = "Would push" if options.dry_run else "Pushed"
        print(f"{verb} {repo.id} ({'public' if options.public else 'private'})")
        if options.dry_run:
            for name, content in repo.files.items():
                size = len(content) if isinstance(content, bytes) else content.stat().st_size
                print(f"  {size:>13,} bytes  {name}")
