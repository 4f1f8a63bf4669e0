"""`halfknown classify`."""

from pathlib import Path

import typer

from halfknown.cli import flags
from halfknown.cli.console import working
from halfknown.cli.options import Flag, Panels, from_options
from halfknown.jobs.options.classes import ClassifyOptions

_OWN: Panels = {
    flags.START: {
        "data": flags.DATA,
        "label": Flag(
            "COLUMN",
            "The column of classes, blank where unlabeled. In a folder, each subfolder is a "
            "class, except one called unlabeled.",
        ),
        "id": flags.ID,
        "ignore": flags.IGNORE,
        "other_label": Flag(
            "NAME", "Look for rows of none of the labelled classes, and call them this."
        ),
        "out": flags.OUT,
    },
    flags.MODEL: {
        "priors": Flag(
            "A=0.2,B=0.8",
            "Each class's share of all rows. Without it, they are estimated.",
            str,
            flags.parse_priors,
        ),
        "sampling": Flag(
            "KIND",
            "censoring: some of the table's rows got labelled. case-control: the labelled rows "
            "were collected separately, and the priors are shares of the unlabeled ones.",
        ),
        "method": Flag(
            "NAME",
            "auto combines several learners. The networks are aapu, nnpu, upu and supervised.",
        ),
    },
}


@from_options(ClassifyOptions, _OWN, flags.SHARED)
def classify(options: ClassifyOptions) -> None:
    """Give every unlabeled row one of several classes, from a few labels of each."""
    with working():
        from halfknown.jobs.classify import ClassifyJob
        from halfknown.jobs.report.headline import headline
        from halfknown.jobs.result import REPORT, SCORES

        summary = ClassifyJob(options).run().summary
    out = Path(options.out or "")
    typer.echo("\n".join(headline(summary)))
    typer.echo(f"Each unlabeled row's class is in {out / SCORES}. Open {out / REPORT} to see more.")
