"""`halfknown demo`."""

import typer

from halfknown.cli import options
from halfknown.cli.console import working


def demo(seed: options.Seed = 0) -> None:
    """Hide most labels in a real data set, and find them again. Downloads nothing."""
    with working():
        from halfknown.workflows.demo import DIGIT
        from halfknown.workflows.demo import demo as run

        result = run(seed)
    chance = result.n_hidden**2 / (result.n_rows - result.n_labeled)
    typer.echo(
        f"Of {result.n_rows:,} handwritten digits, {result.n_labeled + result.n_hidden} are a "
        f"{DIGIT}. We labelled {result.n_labeled} of those and hid the other {result.n_hidden}.\n"
        f"The top {result.n_hidden} rows of the list hold {result.n_found} of them "
        f"({result.n_found / result.n_hidden:.0%}); a random pick would hold about {chance:.0f}.\n"
        "On your own data: halfknown find DATA.csv --label COLUMN --prior 0.2 --out results"
    )
