"""The flags that several commands have, under their headings in the help."""

from pathlib import Path
from typing import Literal, get_args

import typer

from halfknown.cli.options import Flag, Panels
from halfknown.core.errors import InputError
from halfknown.features.formats import ColumnType

START = "Start here"
COLUMNS = "Columns"
MODEL = "The model"
OUTPUT = "What is written"


def _parse_types(texts: list[str]) -> dict[str, str]:
    types = {}
    for text in texts:
        name, _, kind = text.rpartition("=")
        if not name or kind.strip().lower() not in get_args(ColumnType):
            raise typer.BadParameter(
                f"{text!r} cannot be read; write it as in zip=category, with one of "
                f"{', '.join(get_args(ColumnType))}.",
                param_hint="--type",
            )
        types[name] = kind.strip().lower()
    return types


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


def parse_priors(text: str) -> dict[str, float]:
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


DATA = Flag(
    "DATA",
    "A table (CSV, Excel, Parquet, Arrow, JSON Lines or svmlight; - is standard input), a file of "
    "references such as RIS, or a folder of a table's parts, of images or of text files.",
    Path,
)
MODEL_FILE = Flag("MODEL", "A model file, such as results/model.halfknown.", Path)
LABEL = Flag("COLUMN", "The column that marks the known positives.")
POSITIVE = Flag(
    "VALUE",
    "The label of a known positive, if not 1, yes or true. For a folder, the subfolder that holds "
    "them.",
    str,
)
OUT = Flag("DIR", "The folder for the list, the report and the model.", Path, required=True)
ID = Flag(
    "COLUMN", "A column that names each row. It is copied to the results, and never learnt from."
)
IGNORE = Flag("COLUMN,...", "Do not learn from these columns.", list[str])

SHARED: Panels = {
    "Which rows are known": {
        "label": LABEL,
        "positive": POSITIVE,
        "negative": Flag("VALUE", "The label of a row that was checked and is not positive.", str),
        "positive_ids": Flag(
            "FILE", "A list of the known positives' ids, in place of --label or beside it.", Path
        ),
        "negative_ids": Flag(
            "FILE", "A list of the ids that were checked and are not positive.", Path
        ),
        "checked": Flag("FILE", "An audit's filled-in sheet, to learn from its rows.", list[Path]),
    },
    "Two files or folders, in place of DATA": {
        "positives": Flag("DATA", "The known positives.", Path),
        "unlabeled": Flag("DATA", "The rows to rank.", Path),
        "pair": Flag(
            "NAME=NAME", "One column that the two files name differently.", list[str], _parse_pairs
        ),
    },
    "How the labels came about": {
        "biased_by": Flag(
            "COLUMN,...",
            "Columns on which it depended whether a positive got its label.",
            list[str],
        ),
        "time_column": Flag(
            "COLUMN", "Each row's date, where recent positives may have no label yet."
        ),
        "labeled_at": Flag("COLUMN", "With --time-column, the date of each label."),
        "propensity": Flag(
            "COLUMN", "Each row's chance of having a label if it is positive, if you know it."
        ),
        "labeling": Flag(
            "KIND",
            "random: the labels went to a random pick of the positives. unknown: the obvious ones "
            "may have been favoured.",
        ),
        "sampling": Flag(
            "KIND",
            "censoring, the default for one file: some of a table's positives got labelled. "
            "case-control, the default for two: the positives were collected separately.",
        ),
    },
    OUTPUT: {
        "keep": Flag("COLUMN,...", "Copy these columns to the scores.", list[str]),
        "reasons": Flag("N", "Give each row up to so many reasons for its score."),
        "format": Flag("FORMAT", "Write the scores as parquet or xlsx, as well as csv."),
        "compact": Flag(None, "Save a small, quick model that holds no training rows."),
    },
    MODEL: {
        "prior": Flag(
            "P", "The positives' share of the population, if you know it.", str, _parse_prior
        ),
        "method": Flag(
            "NAME",
            "auto combines several learners. The networks are aapu, nnpu, upu, vpu and tedn. "
            "sar-em learns the bias in --biased-by.",
        ),
        "time_limit": Flag("SECONDS", "Leave out the learners that would train for longer."),
        "seed": Flag("N", "The same seed gives the same result."),
    },
    COLUMNS: {
        "id": ID,
        "ignore": IGNORE,
        "group": Flag(
            "COLUMN",
            "Rows with the same value, such as one customer's, are held out together. It is never "
            "learnt from.",
        ),
        "type": Flag(
            "COLUMN=TYPE",
            "Read it as number, date, category or text. Can be repeated.",
            list[str],
            _parse_types,
        ),
        "missing": Flag(
            "VALUE", "A code for a missing value, such as 999. Can be repeated.", list[str]
        ),
    },
    "Reading (guessed if left out)": {
        "sheet": Flag("NAME", "The sheet of a workbook, by name or number.", str),
        "separator": Flag("CHAR", "What stands between cells, such as ; or tab."),
        "encoding": Flag("NAME", "Such as utf-8 or cp1252."),
        "header_row": Flag("N", "The row of column names, from 1; 0 for none."),
        "footer_rows": Flag("N", "How many rows at the end are not data."),
        "decimal": Flag("MARK", "The decimal mark: point or comma.", Literal["point", "comma"]),
        "date_order": Flag("ORDER", "Of day, month and year: dmy, mdy or ymd."),
    },
    "Images and text (with the embeddings extra)": {
        "embed": Flag(
            "COLUMN,...", "Also read these text columns with a pretrained model.", list[str]
        ),
        "embedding_model": Flag(
            "NAME",
            "The model for a folder or an embedded column: its name on the Hugging Face hub, or "
            "its folder.",
            str,
        ),
    },
    "Speed and large tables": {
        "jobs": Flag("N", "Threads; -1 is every core. The result stays the same."),
        "whole": Flag(None, "Hold the table in memory, however large it is."),
        "scheduler": Flag(
            "ADDRESS", "Read, score and write on this Dask cluster, such as tcp://10.0.0.1:8786."
        ),
    },
}
