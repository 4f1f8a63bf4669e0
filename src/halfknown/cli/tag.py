"""`halfknown tag`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import halfknown
from halfknown.cli import options
from halfknown.cli.console import working
from halfknown.cli.options import keywords, option, parse_priors, with_file_flags

_WHERE = "Where the tags are"


@with_file_flags
def tag(
    data: options.Data,
    out: options.Out,
    tags: Annotated[
        list[str] | None,
        option(
            "COLUMN,...",
            'One column whose cells list tags, or a column of 1 and 0 for each tag. In "tag_*", '
            "with its quotes, * stands for any text.",
            _WHERE,
        ),
    ] = None,
    pairs: Annotated[
        Path | None, option("FILE", "Or a second table, with an id and a tag in each row.", _WHERE)
    ] = None,
    tag_separator: Annotated[
        str | None,
        option("SIGN", "Between the tags of a cell, if not ; | or a comma. Such as space.", _WHERE),
    ] = None,
    negative: Annotated[
        str | None,
        option("VALUE", "In a tag's own column, the mark for checked and ruled out.", _WHERE),
    ] = None,
    negative_pairs: Annotated[
        Path | None, option("FILE", "Ids and tags that were checked and ruled out.", _WHERE)
    ] = None,
    id: options.Id = None,
    group: options.Group = None,
    biased_by: Annotated[
        list[str] | None,
        option("COLUMN,...", "Columns on which it depended whether a tag got written."),
    ] = None,
    priors: Annotated[
        str | None,
        option("A=0.2,B=0.5", "For any of the tags, its share of all rows. Others are estimated."),
    ] = None,
    labeling: options.Labeling = "unknown",
    method: Annotated[
        Literal["auto", "nnpu", "upu"], option(None, "Several learners combined, or one network.")
    ] = "auto",
    min_probability: Annotated[
        float, option("P", "List a missing tag if it is at least this likely.")
    ] = 0.1,
    compact: options.Compact = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    format: options.Format = "csv",
    scheduler: options.Scheduler = None,
    whole: options.Whole = False,
    **reading: Any,
) -> None:
    """List the tags that are probably missing from rows that can have several."""
    flags = keywords(locals())
    with working():
        from halfknown.jobs.report.headline import headline
        from halfknown.jobs.result import REPORT, SCORES, TAG_SUMMARY

        flags["priors"] = parse_priors(priors)
        summary = halfknown.tag(**flags).summary
    typer.echo("\n".join(headline(summary)))
    typer.echo(
        f"The list is in {out / SCORES}, and each tag's figures are in {out / TAG_SUMMARY}. "
        f"Open {out / REPORT} to see more."
    )
