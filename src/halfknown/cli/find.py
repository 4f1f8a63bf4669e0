"""`halfknown find`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import halfknown
from halfknown.cli import options
from halfknown.cli.console import quoted, working
from halfknown.cli.options import keywords, option, with_file_flags
from halfknown.core.errors import InputError

_CUT = "Where to cut (choose one way)"
_BIAS = "If the known positives are no random pick"
_ONE, _TWO = "One file or folder", "Two files or folders"


@with_file_flags
def find(
    out: options.Out,
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help=options.DATA)] = None,
    label: Annotated[
        str | None, option("COLUMN", "The column that marks the known positives.", _ONE)
    ] = None,
    positive: Annotated[
        str | None,
        option(
            "VALUE",
            "The label of a known positive, if not 1, yes or true. For a folder, the "
            "subfolder that holds them.",
            _ONE,
        ),
    ] = None,
    negative: Annotated[
        str | None,
        option("VALUE", "The label of a row that was checked and is not positive.", _ONE),
    ] = None,
    positive_ids: Annotated[
        Path | None,
        option(
            "FILE", "A list of the known positives' ids, in place of --label or beside it.", _ONE
        ),
    ] = None,
    negative_ids: Annotated[
        Path | None,
        option("FILE", "A list of the ids that were checked and are not positive.", _ONE),
    ] = None,
    positives: Annotated[Path | None, option("DATA", "The known positives.", _TWO)] = None,
    unlabeled: Annotated[Path | None, option("DATA", "The rows to rank.", _TWO)] = None,
    pair: Annotated[
        list[str] | None,
        option("NAME=NAME", "One column that the two files name differently.", _TWO),
    ] = None,
    id: options.Id = None,
    group: options.Group = None,
    biased_by: Annotated[
        list[str] | None,
        option(
            "COLUMN,...", "Columns on which it depended whether a positive got its label.", _BIAS
        ),
    ] = None,
    time_column: Annotated[
        str | None,
        option("COLUMN", "Each row's date, where recent positives may have no label yet.", _BIAS),
    ] = None,
    labeled_at: Annotated[
        str | None, option("COLUMN", "With --time-column, the date of each label.", _BIAS)
    ] = None,
    propensity: Annotated[
        str | None,
        option(
            "COLUMN",
            "Each row's chance of having a label if it is positive, if you know it.",
            _BIAS,
        ),
    ] = None,
    prior: Annotated[
        str, option("P", "The positives' share of the population, if you know it.")
    ] = "auto",
    sampling: Annotated[
        Literal["censoring", "case-control"] | None,
        option(
            None,
            "censoring, the default for one file: some of a table's positives got labelled. "
            "case-control, the default for two: the positives were collected separately.",
        ),
    ] = None,
    labeling: options.Labeling = "unknown",
    method: Annotated[
        Literal["auto", "aapu", "nnpu", "upu", "vpu", "tedn", "sar-em"],
        option(None, "Several learners combined, one of the five networks, or SAR-EM."),
    ] = "auto",
    checked: Annotated[
        list[Path] | None, option("FILE", "An audit's filled-in sheet, to learn from its rows.")
    ] = None,
    top: Annotated[int | None, option("N", "Flag the first N rows of the list.", _CUT)] = None,
    recall: Annotated[
        float | None,
        option("R", "Flag enough rows to hold this share of the positives.", _CUT),
    ] = None,
    miss_cost: Annotated[
        float | None, option("COST", "What it costs to miss a positive.", _CUT)
    ] = None,
    false_alarm_cost: Annotated[
        float | None, option("COST", "What it costs to flag a negative, in the same unit.", _CUT)
    ] = None,
    reasons: options.Reasons = 0,
    compact: options.Compact = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    time_limit: Annotated[
        float | None, option("SECONDS", "Leave out the learners that would train for longer.")
    ] = None,
    format: options.Format = "csv",
    scheduler: options.Scheduler = None,
    whole: options.Whole = False,
    **reading: Any,
) -> None:
    """Rank the unlabeled rows, likeliest positive first, and estimate how many are positive."""
    flags = keywords(locals())
    with working():
        from halfknown.jobs.report.headline import headline
        from halfknown.jobs.result import REPORT, score_files

        summary = halfknown.find(**parsed(flags)).summary
    typer.echo("\n".join(headline(summary)))
    if summary["after_more_checks"] and summary["has_signal"]:
        typer.echo(f"To do so, run: halfknown review {quoted(out)} --goal count")
    typer.echo(
        f"The whole list is in {out / score_files(format)[-1]}. "
        f"Open {out / REPORT} to see how far to trust it."
    )


def parsed(flags: dict[str, Any]) -> dict[str, Any]:
    """As `halfknown.find` takes them."""
    parsers: dict[str, Any] = {"prior": _parse_prior, "pair": _parse_pairs}
    return flags | {
        name: parsers[name](flags[name]) for name in parsers if flags.get(name) is not None
    }


def _parse_pairs(texts: list[str]) -> dict[str, str]:
    for text in texts:
        if text.count("=") != 1:
            raise InputError(f'--pair is {text!r}; write it as in "Abstract Note=Abstract".')
    return dict(text.split("=") for text in texts)


def _parse_prior(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise InputError(f"--prior is {text!r}; give a share, such as 0.2 for 20%.") from None
