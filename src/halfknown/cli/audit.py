"""`halfknown audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from halfknown.cli.console import quoted, working
from halfknown.cli.options import option
from halfknown.core.errors import InputError

_DRAWING = "Drawing the sample"


def audit(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `find` wrote.")],
    checked: Annotated[
        list[Path] | None, option("FILE", "The filled-in sheet, if it is no longer in DIR.")
    ] = None,
    size: Annotated[
        int | None, option("N", "How many rows to check. 100 if left out.", _DRAWING)
    ] = None,
    top: Annotated[
        int | None,
        option(
            "N",
            "Measure the precision of so many top rows. If left out, of those that pass the "
            "cut-off, or of as many as are expected to be positive.",
            _DRAWING,
        ),
    ] = None,
    data: Annotated[
        Path | None,
        option(
            "FILE",
            "The file that was ranked, if it has moved. The sheet shows its columns.",
            _DRAWING,
        ),
    ] = None,
    kind: Annotated[
        Literal["csv", "xlsx"] | None,
        option(None, "The sheet's. csv if left out.", _DRAWING, "--format"),
    ] = None,
    seed: Annotated[int | None, option("N", "The same seed draws the same rows.", _DRAWING)] = None,
) -> None:
    """Check the list by hand: run once to draw a sheet, and again when you have filled it in."""
    with working():
        from halfknown.checking.audit import RECORD
        from halfknown.jobs.auditing.assess import audit as read
        from halfknown.jobs.auditing.draw import SHEETS, draw

        sheets = checked or [folder / name for name in SHEETS if (folder / name).is_file()]
        if not sheets:
            path, n_rows, shows_data = draw(
                folder,
                size=100 if size is None else size,
                top=top,
                seed=seed or 0,
                data=data,
                kind=kind or "csv",
            )
        elif any(flag is not None for flag in (size, top, data, kind, seed)):
            raise InputError(
                f"The sample is drawn already, in {sheets[0]}; read it with `halfknown audit "
                f"{folder}` alone, or move it and {RECORD} away to draw another."
            )
        else:
            record = read(folder, sheets)
    if sheets:
        typer.echo("\n".join(_findings(record, sheets)))
        return
    typer.echo(
        f"Drew {n_rows:,} rows into {path}. Check each, from the top down, "
        "and write yes or no in the column 'positive'.\n"
        f"Then run `halfknown audit {quoted(folder)}` again. It also reads a half-done sheet."
    )
    if not shows_data:
        typer.echo(
            "The sheet lacks the data's columns, and its row numbers count from 0. If the ranked "
            "table has moved, delete the sheet and draw again with --data FILE. If it was a frame, "
            "give `find` the columns to show as `keep=`."
        )


def _findings(record: dict[str, Any], sheets: list[Path]) -> Iterator[str]:
    precision, hidden, prior = (record[key] for key in ("precision", "hidden_positives", "prior"))
    yield (
        f"Checked {record['n_checked']:,} of the {len(record['sample']['rows']):,} rows drawn: "
        f"{record['n_positive']:,} positive."
    )
    yield f"The positives' share of the top {record['top']:,} rows is {_about(precision, '.0%')}."
    yield (
        f"The number of positives in all {record['list']['n_unlabeled']:,} listed rows is "
        f"{_about(hidden, ',')}, which makes the prior {_about(prior, '.3g')}."
    )
    if record["top"] < record["list"]["n_unlabeled"]:
        yield f"With 90% confidence, at most {record['most_missed']:,} of those are below the top."
    yield "These are 90% intervals, and hold however the known positives were picked."
    flags = " ".join(f"--checked {quoted(sheet)}" for sheet in sheets)
    yield f"To learn from these rows too, run `find` again with {flags}."


def _about(figure: dict[str, float], form: str) -> str:
    estimate, low, high = (format(figure[part], form) for part in ("estimate", "low", "high"))
    return estimate if low == high else f"about {estimate} (probably {low} to {high})"
