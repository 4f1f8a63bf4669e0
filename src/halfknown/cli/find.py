"""`halfknown find`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from halfknown.cli import options
from halfknown.cli.console import show_warnings, working


def find(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV file with a header line.")],
    label: Annotated[
        str, typer.Option(metavar="COLUMN", help="The column that marks the known positives.")
    ],
    prior: Annotated[
        float,
        typer.Option(metavar="P", help="The positives' share of the population, such as 0.2."),
    ],
    out: options.Out,
    positive: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="The label of a known positive, if not 1, yes or true."),
    ] = None,
    id_column: options.Id = None,
    sampling: Annotated[
        Literal["censoring", "case-control"],
        typer.Option(
            help="censoring: one table, in which some positives got labelled. "
            "case-control: the positives were collected separately."
        ),
    ] = "censoring",
    method: Annotated[Literal["aapu", "nnpu", "upu"], typer.Option(help="How to learn.")] = "aapu",
    seed: options.Seed = 0,
) -> None:
    """Rank the unlabeled rows, likeliest positive first."""
    with working():
        from halfknown.estimators.neural import NeuralPUClassifier
        from halfknown.workflows.find import find as run
        from halfknown.workflows.results import SCORES

        model = NeuralPUClassifier(prior, method=method, sampling=sampling, random_state=seed)
        summary = run(data, out, model, label=label, positive=positive, id_column=id_column).summary
    show_warnings(summary["warnings"])
    n_unlabeled = summary["n_rows"] - summary["n_labeled"]
    typer.echo(
        f"Read {summary['n_rows']:,} rows; {summary['n_labeled']:,} are known positives "
        f"({label} = {summary['positive']}).\n"
        f"With a prior of {prior:g}, about {summary['hidden_positives']:,} of the "
        f"{n_unlabeled:,} unlabeled rows are positive.\n"
        "The ranking assumes that the known positives are a random pick of all positives.\n"
        f"The unlabeled rows, likeliest first, are in {out / SCORES}."
    )
