"""`halfknown classify`."""

from typing import Annotated, Any, Literal

import typer

import halfknown
from halfknown.cli import options
from halfknown.cli.console import working
from halfknown.cli.options import keywords, option, parse_priors, with_file_flags


@with_file_flags
def classify(
    data: options.Data,
    out: options.Out,
    label: Annotated[
        str | None,
        option(
            "COLUMN",
            "The column of classes, blank where unlabeled. In a folder, each subfolder is a "
            "class, except one called unlabeled.",
        ),
    ] = None,
    id: options.Id = None,
    priors: Annotated[
        str | None,
        option("A=0.2,B=0.8", "Each class's share of all rows. Without it, they are estimated."),
    ] = None,
    sampling: Annotated[
        Literal["censoring", "case-control"],
        option(
            None,
            "censoring: some of the table's rows got labelled. case-control: the labelled "
            "rows were collected separately, and the priors are shares of the unlabeled ones.",
        ),
    ] = "censoring",
    method: Annotated[
        Literal["auto", "aapu", "nnpu", "upu", "supervised"],
        option(None, "Several learners combined, or one of the networks."),
    ] = "auto",
    other_label: Annotated[
        str | None,
        option("NAME", "Look for rows of none of the labelled classes, and call them this."),
    ] = None,
    compact: options.Compact = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    format: options.Format = "csv",
    scheduler: options.Scheduler = None,
    whole: options.Whole = False,
    **reading: Any,
) -> None:
    """Give every unlabeled row one of several classes, from a few labels of each."""
    flags = keywords(locals())
    with working():
        from halfknown.jobs.report.headline import headline
        from halfknown.jobs.result import REPORT, SCORES

        flags["priors"] = parse_priors(priors)
        summary = halfknown.classify(**flags).summary
    typer.echo("\n".join(headline(summary)))
    typer.echo(f"Each unlabeled row's class is in {out / SCORES}. Open {out / REPORT} to see more.")
