"""`halfknown compare`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from halfknown.cli import flags
from halfknown.cli.console import working
from halfknown.cli.options import Flag, Panels, from_options
from halfknown.jobs.options.binary import CompareOptions


def _number(text: str) -> Any:
    """Any other text is left for the job to accept or refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


_OWN: Panels = {
    flags.START: {
        "data": flags.DATA,
        "label": flags.LABEL,
        "positive": flags.POSITIVE,
        "methods": Flag(
            "NAME,...",
            "Any method that find takes, such as auto, aapu or nnpu, or kernel. By default, all "
            "that suit the data.",
            list[str],
        ),
        "prior": Flag(
            "P",
            "The positives' share of the population, for all methods. Or how to estimate it: "
            "auto, dedpul, best-bin or elkan-noto.",
            str,
            _number,
        ),
        "seeds": Flag("N", "How many runs. Each holds out a fifth of the rows."),
        "out": Flag(
            "FILE",
            "Save the table as .csv, .md (Markdown) or .tex (LaTeX). Can be repeated.",
            list[Path],
        ),
    },
    "If every row's true label is known": {
        "truth": Flag("COLUMN", "In place of --label: the true labels, most of which are hidden."),
        "known": Flag(
            "N",
            "The number or share of positives that keep their label; 0.2 if left out.",
            str,
            _number,
        ),
        "hide_by": Flag("COLUMN", "Keep labels up to ten times as often where this is high."),
    },
    flags.COLUMNS: {"id": Flag("COLUMN", "A column that names each row. It is never learnt from.")},
}


@from_options(CompareOptions, _OWN, flags.SHARED)
def compare(options: CompareOptions) -> None:
    """Compare methods on one table, under one prior, and say which differences are noise."""
    with working():
        from halfknown.jobs.comparing.compare import CompareJob

        job = CompareJob(options)
        comparison = job.run()
    typer.echo(repr(comparison))
    for path in job.files:
        typer.echo(f"The table is in {path}.")
