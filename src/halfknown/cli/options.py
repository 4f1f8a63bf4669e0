"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from halfknown.files.options import ScoreFormat

DATA = (
    "A table (CSV, Excel, Parquet, Arrow, JSON Lines or svmlight; - is standard input), or a "
    "folder of images or of text files."
)

Format = Annotated[
    ScoreFormat, typer.Option("--format", help="Write the scores in this format as well as CSV.")
]
Id = Annotated[
    str | None,
    typer.Option(
        "--id",
        metavar="COLUMN",
        help="A column that names each row. It is copied to the results and never learnt from.",
    ),
]
Jobs = Annotated[
    int,
    typer.Option(
        metavar="N", help="Threads for the blend; -1 is every core. The result stays the same."
    ),
]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder for the scores, the summary and the model.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
