"""The `halfknown` command.

Each command imports its workflow when it runs, so that `--help` does not wait for scikit-learn.
"""

import typer

from halfknown.cli.audit import audit
from halfknown.cli.classify import classify
from halfknown.cli.demo import demo
from halfknown.cli.find import find
from halfknown.cli.score import score

app = typer.Typer(
    help="Learn from a few labelled rows and a mass of rows that nobody checked.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (find, classify, score, audit, demo):
    app.command()(command)
