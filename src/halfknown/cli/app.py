"""The `halfknown` command, with `halfknown demo`.

Each command imports its job when it runs, so that `--help` does not wait for scikit-learn.
"""

from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

import halfknown
from halfknown.cli.audit import audit
from halfknown.cli.classify import classify
from halfknown.cli.compare import compare
from halfknown.cli.console import print_any_character, working
from halfknown.cli.export import export
from halfknown.cli.find import find
from halfknown.cli.options import option
from halfknown.cli.review import review
from halfknown.cli.score import score
from halfknown.cli.tag import tag
from halfknown.core.errors import listing


def demo(seed: Annotated[int, option("N", "The same seed gives the same result.")] = 0) -> None:
    """Hide most labels in a real data set, and find them again. Downloads nothing."""
    with working():
        from halfknown.jobs.demo import DIGIT
        from halfknown.jobs.demo import demo as run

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


def _tidied(parameters: list[Any]) -> list[Any]:
    """Typer would show <bool> beside a flag that takes no value, and --help at the very top."""
    options = [each for each in parameters if isinstance(each, TyperOption)]
    for each in options:
        if each.is_flag:
            each.metavar = ""
        if each.name == "help" and all(other.rich_help_panel for other in options[:-1]):
            each.rich_help_panel = "Help"
    return parameters


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _tidied(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _tidied(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of a flag that takes one value and is given several, the parser keeps the last."""
        flags = [
            p for p in self.params if isinstance(p, TyperOption) and not (p.multiple or p.is_flag)
        ]
        values: dict[str, list[str]] = {name: [] for flag in flags for name in flag.opts}
        for word, following in pairwise([*args, ""]):
            name, joined, value = word.partition("=")
            values.get(name, []).append(value if joined else following)
        for name, given in values.items():
            if len(set(given)) > 1:
                typer.echo(
                    f"Warning: {name} takes one value, but was given {listing(given)}, of which "
                    "only the last was used; give it once.",
                    err=True,
                )
        return super().parse_args(ctx, args)


app = typer.Typer(cls=_Group, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (find, classify, tag, score, export, review, audit, compare, demo):
    app.command(cls=_Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"halfknown {halfknown.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn from a few labelled rows and a mass of rows that nobody checked."""
    print_any_character()
