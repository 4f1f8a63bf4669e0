"""`halfknown review`."""

import webbrowser
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from halfknown.cli import flags
from halfknown.cli.console import quoted, working
from halfknown.cli.options import from_options, option
from halfknown.core.errors import InputError, Issue, collecting_issues, warn_of
from halfknown.jobs.options.binary import ReviewOptions

if TYPE_CHECKING:
    from halfknown.jobs.reviewing.folder import ReviewFolder

_PAGE, _SHEETS = "The page", "Without a browser"


@from_options(ReviewOptions, flags.SHARED)
def review(
    options: ReviewOptions,
    context: typer.Context,
    place: Annotated[
        Path,
        typer.Argument(
            metavar="DIR",
            help="A folder that `find` or an earlier review wrote. With --out, the data instead.",
        ),
    ],
    out: Annotated[
        Path | None, option("DIR", "Start from the data, as `find` does, and keep the review here.")
    ] = None,
    data: Annotated[Path | None, option("FILE", "Where the data is now, if it has moved.")] = None,
    goal: Annotated[
        Literal["find", "count"] | None,
        option(None, "Find nearly all positives (the default), or learn how many there are."),
    ] = None,
    recall: Annotated[
        float | None, option("R", "The share of all positives to find. 0.95 if left out.")
    ] = None,
    port: Annotated[
        int, option("N", "Any free one if left out.", _PAGE, min=0, max=65535, show_default=False)
    ] = 0,
    no_browser: Annotated[
        bool, option(None, "Only print the page's address.", _PAGE, "--no-browser")
    ] = False,
    size: Annotated[
        int | None,
        option(
            "N",
            "Read the filled-in sheets, and write one with N more rows.",
            _SHEETS,
            "--next",
            min=0,
        ),
    ] = None,
    format: Annotated[
        Literal["csv", "xlsx"] | None,
        option(None, "The new sheet's. As the last one's, or csv.", _SHEETS),
    ] = None,
    proof: Annotated[
        bool, option(None, "Write a final random sample, to prove the recall.", _SHEETS, "--proof")
    ] = False,
    update: Annotated[
        bool,
        option(None, "Bring the list, summary, model and report up to date.", _SHEETS, "--update"),
    ] = False,
    export: Annotated[
        Path | None, option("FILE", "Write all decisions, as .csv, .xlsx or .ris.", _SHEETS)
    ] = None,
) -> None:
    """Check rows by hand, while a model picks them, counts what is left and says when to stop."""
    with_page = size is None and not (proof or update or export)
    with ExitStack() as stack:
        with working():
            from halfknown.jobs.report.wording import plural
            from halfknown.jobs.reviewing.folder import open_review
            from halfknown.jobs.reviewing.offline import read_sheets

            if out and data:
                raise InputError("With --out, the first argument is the data; leave out --data.")
            # Whatever was not typed stays as the folder remembers it.
            stated = asdict(options) | {"data": data, "goal": goal, "recall": recall}
            given = {name: value for name, value in stated.items() if _was_typed(context, name)}
            if out:
                given["data"] = place
            with collecting_issues() as issues:
                review = stack.enter_context(open_review(out or place, given, afresh=bool(out)))
                lines = [
                    f"Read {n:,} new answer{plural(n)} from {path}."
                    for path, n in read_sheets(review).items()
                ]
            issues = review.issues + issues
            warn_of(issues)
            if with_page:
                server, address = _start(review, port, issues, stack)
            else:
                lines += _without_page(review, size, format, proof, update, export)
        typer.echo("\n".join(lines), nl=bool(lines))
        if with_page:
            typer.echo(
                f"The review is at {address}\nEach answer is saved at once. Press Ctrl+C to end."
            )
            if not no_browser:
                webbrowser.open(address)
            server.serve_forever()  # which returns at Ctrl+C
            typer.echo(f"\nTo go on later: halfknown review {quoted(review.path)}")


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _start(review: "ReviewFolder", port: int, issues: list[Issue], stack: ExitStack) -> Any:
    from halfknown.web.server import serving

    return stack.enter_context(serving(review, port, issues))


def _without_page(
    review: "ReviewFolder",
    size: int | None,
    kind: str | None,
    proof: bool,
    update: bool,
    export: Path | None,
) -> list[str]:
    from halfknown.checking.statement import statement
    from halfknown.jobs.reviewing.export import write_export
    from halfknown.jobs.reviewing.offline import write_sheet

    lines, folder = [], quoted(review.path)
    if export:
        write_export(review, export)
        lines.append(f"The decisions are in {export}.")
    if proof:
        review.draw_proof()
    state = review.state()
    lines += statement(state)
    if state.offers_proof:
        lines.append(f"To draw that sample: halfknown review {folder} --proof")
    if update:
        warn_of(review.update(state).issues)
        review.note_settings()
        lines.append(f"The list, summary, model and report in {review.path} are up to date.")
    if proof and not size:
        size = len(state.waiting)
    if size and (sheet := write_sheet(review, state, size, kind)):
        lines.append(
            f"Write yes, no or unsure in the column 'positive' for the {sheet[1]:,} rows of "
            f"{sheet[0]}, and then run `halfknown review {folder} --next {0 if proof else size}`."
        )
    return lines
