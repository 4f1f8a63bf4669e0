"""`halfknown tag`."""

from pathlib import Path

import typer

from halfknown.cli import flags
from halfknown.cli.console import working
from halfknown.cli.options import Flag, Panels, from_options
from halfknown.jobs.options.classes import TagOptions

_OWN: Panels = {
    flags.START: {
        "data": flags.DATA,
        "tags": Flag(
            "COLUMN,...",
            'One column whose cells list tags, or a column of 1 and 0 for each tag. In "tag_*", '
            "with its quotes, * stands for any text.",
            list[str],
        ),
        "pairs": Flag("FILE", "Or a second table, with an id and a tag in each row.", Path),
        "id": flags.ID,
        "ignore": flags.IGNORE,
        "min_probability": Flag("P", "List a missing tag if it is at least this likely."),
        "out": flags.OUT,
    },
    "How the tags are written": {
        "tag_separator": Flag(
            "SIGN", "Between the tags of a cell, if not ; | or a comma. Such as space."
        ),
        "negative": Flag(
            "VALUE", "In a tag's own column, the mark for checked and ruled out.", str
        ),
        "negative_pairs": Flag("FILE", "Ids and tags that were checked and ruled out.", Path),
    },
    flags.MODEL: {
        "priors": Flag(
            "A=0.2,B=0.5",
            "For any of the tags, its share of all rows. Others are estimated.",
            str,
            flags.parse_priors,
        ),
        "method": Flag("NAME", "auto combines several learners. nnpu and upu are one network."),
    },
}


@from_options(TagOptions, _OWN, flags.SHARED)
def tag(options: TagOptions) -> None:
    """List the tags that are probably missing from rows that can have several."""
    with working():
        from halfknown.jobs.report.headline import headline
        from halfknown.jobs.result import REPORT, SCORES, TAG_SUMMARY
        from halfknown.jobs.tag import TagJob

        summary = TagJob(options).run().summary
    out = Path(options.out or "")
    typer.echo("\n".join(headline(summary)))
    typer.echo(
        f"The list is in {out / SCORES}, and each tag's figures are in {out / TAG_SUMMARY}. "
        f"Open {out / REPORT} to see more."
    )
