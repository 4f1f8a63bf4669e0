"""The progress bar, and how errors and warnings are shown."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from halfknown.core.errors import HalfknownError, collecting_issues, naming_arguments
from halfknown.core.progress import reporting_to


def print_any_character() -> None:
    """A name that the terminal's encoding lacks is escaped, and does not end a finished run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def flag(name: str, value: object) -> str:
    """An argument of the Python functions, as it is typed at the command line."""
    if isinstance(value, dict):
        value = ",".join(f"{key}={item}" for key, item in value.items())
    typed = "" if value is None or value is True else f" {quoted(value)}"
    return f"--{name.removeprefix('n_').replace('_', '-')}{typed}"


def quoted(value: object) -> str:
    """In double quotes if need be, which every shell understands."""
    return f'"{value}"' if " " in str(value) else str(value)


@contextmanager
def refusing() -> Iterator[None]:
    """End the command with one line if the user must mend something."""
    try:
        yield
    except HalfknownError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


@contextmanager
def working() -> Iterator[None]:
    """Show progress, and then the warnings or the error."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Reading", total=None)

    def show(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=done, total=total)

    with refusing(), bar, reporting_to(show), naming_arguments(flag), collecting_issues() as issues:
        yield
    for issue in issues:
        typer.echo(f"Warning: {issue}", err=True)
