"""`halfknown score`."""

from pathlib import Path

import typer

from halfknown.cli import flags
from halfknown.cli.console import working
from halfknown.cli.options import Flag, Panels, from_options
from halfknown.jobs.options.scoring import ScoreOptions

_OWN: Panels = {
    flags.OUTPUT: {
        "model": flags.MODEL_FILE,
        "data": flags.DATA,
        "out": Flag("FILE", "Where to write: a .csv, .parquet or .xlsx file.", Path, required=True),
        "summary": Flag(
            "FILE", "Also write each column's drift, and the share of positives, as JSON.", Path
        ),
    },
}


@from_options(ScoreOptions, _OWN, flags.SHARED)
def score(options: ScoreOptions) -> None:
    """Score every row of a new table with a saved model."""
    with working():
        from halfknown.jobs.report.headline import batch
        from halfknown.jobs.score import ScoreJob

        found = ScoreJob(options).run().summary
    typer.echo(f"Rows scored: {found['n_rows']:,}. They are in {options.out}, in their order.")
    for line in batch(found):
        typer.echo(line)
