"""The `halfknown` command, with `halfknown demo`.

Each command imports its workflow when it runs, so that `--help` does not wait for scikit-learn.
"""

from typing import Annotated

import typer

import halfknown
from halfknown.cli import options
from halfknown.cli.audit import audit
from halfknown.cli.classify import classify
from halfknown.cli.console import print_any_character, working
from halfknown.cli.find import find
from halfknown.cli.review import review
from halfknown.cli.score import score


def demo(seed: options.Seed = 0) -> None:
    """Hide most labels in a real data set, and find them again. Downloads nothing."""
    with working():
        from halfknown.workflows.demo import DIGIT
        from halfknown.workflows.demo import demo as run

        summary, n_hidden, n_found = run(seed)
    low, high = summary["hidden_positives_interval"]
    typer.echo(
        f"Of {summary['n_rows']:,} handwritten digits, {summary['n_labeled'] + n_hidden} are a "
        f"{DIGIT}. We labelled {summary['n_labeled']} of those and hid the other {n_hidden}.\n"
        f"Not told that number, halfknown estimates {summary['hidden_positives']}, "
        f"probably {low} to {high}.\n"
        f"The top {n_hidden} rows of its list hold {n_found} of them "
        f"({n_found / n_hidden:.0%}); a random pick would hold about "
        f"{n_hidden**2 / summary['n_unlabeled']:.0f}.\n"
        "On your own data: halfknown find DATA.csv --label COLUMN --out results"
    )


app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for command in (find, classify, score, review, audit, demo):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"halfknown {halfknown.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            metavar=" ",
            callback=_show_version,
            is_eager=True,
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Learn from a few labelled rows and a mass of rows that nobody checked."""
    print_any_character()
