"""The flags that several commands take, and those that say how to read a file."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from halfknown.core.errors import InputError
from halfknown.features.formats import ColumnType, DateOrder
from halfknown.tables.formats.options import ScoreFormat

DATA = (
    "A table (CSV, Excel, Parquet, Arrow, JSON Lines or svmlight; - is standard input), a file of "
    "references such as RIS, or a folder of a table's parts, of images or of text files."
)
_COLUMNS, _FILE = "Columns (each flag can be repeated)", "Reading (guessed if left out)"
_EMBEDDING = "Images and text (with the embeddings extra)"


def option(
    metavar: str | None, text: str, panel: str | None = None, *names: str, **more: Any
) -> Any:
    """A `panel` is a heading in the help."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


Data = Annotated[Path, typer.Argument(metavar="DATA", help=DATA)]
Format = Annotated[ScoreFormat, option(None, "Write the scores in this format as well as CSV.")]
Id = Annotated[
    str | None,
    option(
        "COLUMN", "A column that names each row. It is copied to the results and never learnt from."
    ),
]
Group = Annotated[
    str | None,
    option(
        "COLUMN",
        "Rows with the same value, such as one customer's, are held out together. "
        "It is never learnt from.",
    ),
]
Jobs = Annotated[int, option("N", "Threads; -1 is every core. The result stays the same.")]
Labeling = Annotated[
    Literal["unknown", "random"],
    option(
        None,
        "random says that the labels went to a random pick of the positives. unknown allows that "
        "the obvious ones were favoured.",
    ),
]
Model = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file, such as results/model.halfknown.")
]
Reasons = Annotated[int, option("N", "Give each row up to so many reasons for its score.")]
Compact = Annotated[
    bool, option(" ", "Save a small, quick model that holds no training rows.", None, "--compact")
]
Out = Annotated[Path, option("DIR", "The folder for the scores, the summary and the model.")]
Scheduler = Annotated[
    str | None,
    option(
        "ADDRESS",
        "Read, score and write on this Dask cluster, such as tcp://10.0.0.1:8786.",
        "Large tables",
    ),
]
# Without a blank metavar Typer shows <bool>, though the flag takes no value.
Whole = Annotated[
    bool, option(" ", "Hold the table in memory, however large it is.", "Large tables", "--whole")
]
Seed = Annotated[int, option("N", "The same seed gives the same result.")]


def _file_flags(
    keep: Annotated[
        list[str] | None, option("COLUMN,...", "Copy these columns to the scores.", _COLUMNS)
    ] = None,
    ignore: Annotated[
        list[str] | None, option("COLUMN,...", "Do not learn from these columns.", _COLUMNS)
    ] = None,
    type: Annotated[
        list[str] | None,
        option("COLUMN=TYPE", "Read it as number, date, category or text.", _COLUMNS),
    ] = None,
    sheet: Annotated[
        str | None, option("NAME", "The sheet of a workbook, by name or number.", _FILE)
    ] = None,
    separator: Annotated[
        str | None, option("CHAR", "What stands between cells, such as ; or tab.", _FILE)
    ] = None,
    encoding: Annotated[str | None, option("NAME", "Such as utf-8 or cp1252.", _FILE)] = None,
    header_row: Annotated[
        int | None, option("N", "The row of column names, from 1; 0 for none.", _FILE, min=0)
    ] = None,
    footer_rows: Annotated[
        int | None, option("N", "How many rows at the end are not data.", _FILE, min=0)
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, option(None, "The decimal mark.", _FILE)
    ] = None,
    date_order: Annotated[
        DateOrder | None, option(None, "The order of day, month and year.", _FILE)
    ] = None,
    missing: Annotated[
        list[str] | None, option("VALUE", "A code for a missing value, such as 999.", _COLUMNS)
    ] = None,
    embed: Annotated[
        list[str] | None,
        option("COLUMN,...", "Also read these text columns with a pretrained model.", _EMBEDDING),
    ] = None,
    embedding_model: Annotated[
        str | None,
        option(
            "NAME",
            "The model for a folder or for --embed: its name on the Hugging Face hub, or a folder.",
            _EMBEDDING,
        ),
    ] = None,
) -> None:
    """Only its signature is used."""


def _parse_type(text: str) -> tuple[str, Any]:
    name, _, kind = text.rpartition("=")
    if not name or kind.strip().lower() not in get_args(ColumnType):
        raise typer.BadParameter(
            f"{text!r} cannot be read; write it as in zip=category, with one of "
            f"{', '.join(get_args(ColumnType))}.",
            param_hint="--type",
        )
    return name, kind.strip().lower()


def parse_priors(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        shares = {name.strip(): float(share) for name, _, share in pairs}
    except ValueError:
        shares = {}
    if "" in shares or len(shares) != len(pairs):
        raise InputError(
            f"--priors {text!r} cannot be read; give each name once, as in cat=0.2,dog=0.8."
        )
    return shares


def with_file_flags(command: Callable[..., None], but: Collection[str] = ()) -> Callable[..., None]:
    return with_flags(command, _file_flags, but)


def with_flags(
    command: Callable[..., None], other: Callable[..., None], but: Collection[str] = ()
) -> Callable[..., None]:
    """Gives a command the flags of another, and hands them to it among its keywords."""
    own = {
        n: p
        for n, p in inspect.signature(command).parameters.items()
        if p.kind is not p.VAR_KEYWORD
    }
    more = inspect.signature(other).parameters
    parameters = [*own.values(), *(more[name] for name in more if name not in (*own, *but))]

    @wraps(command)
    def run(type: list[str] | None = None, **values: Any) -> None:
        command(type=dict(map(_parse_type, type or [])), **values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's flags are the keywords of the function that it calls."""
    return {name: arguments[name] for name in arguments.keys() - {"reading"}} | arguments["reading"]
