"""The `halfknown` command.

Each command imports its workflow when it runs, so that `--help` does not wait for scikit-learn.
"""

from typing import Annotated

import typer

import halfknown
from halfknown.cli.audit import audit
from halfknown.cli.classify import classify
from halfknown.cli.console import print_any_character
from halfknown.cli.demo import demo
from halfknown.cli.find import find
from halfknown.cli.score import score

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for command in (find, classify, score, audit, demo):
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
