"""`halfknown score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from halfknown.cli import options
from halfknown.cli.console import working
from halfknown.cli.options import option, with_file_flags


@with_file_flags
def score(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, option("FILE", "Where to write: a .csv, .parquet or .xlsx file.")],
    id: options.Id = None,
    reasons: options.Reasons = 0,
    summary: Annotated[
        Path | None,
        option("FILE", "Also write each column's drift, and the share of positives, as JSON."),
    ] = None,
    jobs: options.Jobs = -1,
    scheduler: options.Scheduler = None,
    whole: options.Whole = False,
    **reading: Any,
) -> None:
    """Score every row of a new table with a saved model."""
    with working():
        from halfknown.jobs.report.headline import batch
        from halfknown.jobs.score import ScoreJob

        job = ScoreJob(model, data, id, reasons, summary, jobs, out, scheduler, whole, reading)
        found = job.run().summary
    typer.echo(f"Rows scored: {found['n_rows']:,}. They are in {out}, in their order.")
    for line in batch(found):
        typer.echo(line)
