"""`halfknown compare`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import halfknown
from halfknown.cli.console import working
from halfknown.cli.find import find, parsed
from halfknown.cli.options import keywords, option, with_flags

_TRUTH = "If every row's true label is known"
_NOT_OF_FIND = (
    *("method", "checked", "time_limit", "keep", "format", "scheduler", "reasons", "compact"),
    *("top", "recall", "miss_cost", "false_alarm_cost", "labeling"),
)


def _compare(
    methods: Annotated[
        list[str] | None,
        option(
            "NAME,...",
            "Any method that find takes, such as auto, aapu or nnpu, or kernel. By default, all "
            "that suit the data.",
        ),
    ] = None,
    prior: Annotated[
        str,
        option(
            "P",
            "The positives' share of the population, for all methods. Or how to estimate it: "
            "auto, dedpul, best-bin or elkan-noto.",
        ),
    ] = "auto",
    seeds: Annotated[int, option("N", "How many runs. Each holds out a fifth of the rows.")] = 5,
    out: Annotated[
        list[Path] | None,
        option("FILE", "Save the table as .csv, .md (Markdown) or .tex (LaTeX). Can be repeated."),
    ] = None,
    id: Annotated[
        str | None, option("COLUMN", "A column that names each row. It is never learnt from.")
    ] = None,
    truth: Annotated[
        str | None,
        option("COLUMN", "In place of --label: the true labels, most of which are hidden.", _TRUTH),
    ] = None,
    known: Annotated[
        str | None,
        option(
            "N", "The number or share of positives that keep their label; 0.2 if left out.", _TRUTH
        ),
    ] = None,
    hide_by: Annotated[
        str | None,
        option("COLUMN", "Keep labels up to ten times as often where this is high.", _TRUTH),
    ] = None,
    **reading: Any,
) -> None:
    """Compare methods on one table, under one prior, and say which differences are noise."""
    flags = keywords(locals())
    numbers = {name: _number(flags.pop(name)) for name in ("prior", "known")}
    with working():
        result = halfknown.compare(**parsed(flags), **numbers)
    typer.echo(repr(result))
    for path in out or ():
        typer.echo(f"The table is in {path}.")


def _number(text: str | None) -> Any:
    """Any other text is left for the function to accept or refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(str(text))
    return text


compare = with_flags(_compare, find, but=_NOT_OF_FIND)
compare.__name__ = "compare"
