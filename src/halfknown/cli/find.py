"""`halfknown find`."""

from pathlib import Path

import typer

from halfknown.cli import flags
from halfknown.cli.console import quoted, working
from halfknown.cli.options import Flag, Panels, from_options
from halfknown.jobs.options.binary import FindOptions

_OWN: Panels = {
    flags.START: {
        "data": flags.DATA,
        "label": flags.LABEL,
        "positive": flags.POSITIVE,
        "id": flags.ID,
        "ignore": flags.IGNORE,
        "top": Flag("N", "Flag the first N rows of the list."),
        "out": flags.OUT,
    },
    "Where to cut, in place of --top": {
        "recall": Flag("R", "Flag enough rows to hold this share of the positives."),
        "miss_cost": Flag("COST", "Or by cost: what it costs to miss a positive."),
        "false_alarm_cost": Flag("COST", "What it costs to flag a negative, in the same unit."),
    },
}


@from_options(FindOptions, _OWN, flags.SHARED)
def find(options: FindOptions) -> None:
    """Rank the unlabeled rows, likeliest positive first, and estimate how many are positive.

    For example: halfknown find customers.xlsx --label bought --out results
    """
    with working():
        from halfknown.jobs.find_job import FindJob
        from halfknown.jobs.report.headline import headline
        from halfknown.jobs.result import REPORT, score_files

        summary = FindJob(options).run().summary
    out = Path(options.out or "")
    typer.echo("\n".join(headline(summary)))
    if summary["after_more_checks"] and summary["has_signal"]:
        typer.echo(f"To do so, run: halfknown review {quoted(out)} --goal count")
    typer.echo(
        f"The whole list is in {out / score_files(options.format)[-1]}. "
        f"Open {out / REPORT} to see how far to trust it."
    )
