"""`halfknown export`."""

from pathlib import Path
from typing import Annotated

import typer

from halfknown.cli import flags
from halfknown.cli.console import working
from halfknown.cli.options import from_options, option
from halfknown.jobs.options.scoring import ExportOptions


@from_options(ExportOptions, flags.SHARED)
def export(
    options: ExportOptions,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help=flags.MODEL_FILE.help)],
    out: Annotated[Path, option("FILE", "Where to write, such as model.onnx.")],
    data: Annotated[
        Path | None,
        option(
            "FILE", "Unless the model is compact: the table that it learnt from, or one like it."
        ),
    ] = None,
) -> None:
    """Write a model as an ONNX file, which runs outside Python."""
    with working():
        from halfknown.jobs.deployment import export as run
        from halfknown.jobs.report.headline import agreement

        small = run(model, out, data, options.file_options())
    typer.echo(agreement(small.agreement_))
    typer.echo(f"It is in {out}, with one input for each column, and the output `probability`.")
