"""`halfknown export`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from halfknown.cli import options
from halfknown.cli.console import working
from halfknown.cli.options import option, with_file_flags


@partial(with_file_flags, but=("keep", "type", "embed", "embedding_model"))
def export(
    model: options.Model,
    out: Annotated[Path, option("FILE", "Where to write, such as model.onnx.")],
    data: Annotated[
        Path | None,
        option(
            "FILE", "Unless the model is compact: the table that it learnt from, or one like it."
        ),
    ] = None,
    **reading: Any,
) -> None:
    """Write a model as an ONNX file, which runs outside Python."""
    with working():
        from halfknown.jobs.deployment import export as run
        from halfknown.jobs.report.headline import agreement
        from halfknown.tables.formats.options import file_options

        small = run(model, out, data, file_options(**reading))
    typer.echo(agreement(small.agreement_))
    typer.echo(f"It is in {out}, with one input for each column, and the output `probability`.")
