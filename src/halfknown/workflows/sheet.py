"""Drawing an audit: a sample of `find`'s list, in a sheet for someone to check."""

import json
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from halfknown.evaluation.strata import Strata
from halfknown.files.answers import ANSWER, ROW
from halfknown.files.options import FileOptions
from halfknown.files.output import write_files
from halfknown.files.roles import open_table
from halfknown.files.score_file import encode_scores
from halfknown.files.source import checksum
from halfknown.problem.errors import InputError
from halfknown.problem.settings import check_count, generator
from halfknown.workflows.results import SCORES, SUMMARY, json_bytes

RECORD, SHEETS = "audit.json", ("audit.csv", "audit.xlsx")
_LEAST_SIZE = 10


def draw(
    folder: Path,
    *,
    size: int,
    top: int | None,
    seed: int,
    data: Path | None,
    kind: Literal["csv", "xlsx"],
) -> tuple[Path, pl.DataFrame]:
    """Write the sheet, and the record of how it was drawn."""
    summary = read_summary(folder)
    scores, proba = _read_list(folder / SCORES, summary["n_unlabeled"])
    if top is None:
        cutoff = summary["cutoff"]
        top = max(cutoff["n_flagged"] if cutoff else summary["hidden_positives"], 1)
    top = min(check_count("--top", top), len(scores))
    size = check_count("--size", size, _LEAST_SIZE)
    strata = Strata.draw(proba, top, size, generator(seed))
    # Whoever checks must not see what the model thinks.
    sheet = scores[strata.places].drop("probability", *["flagged"] * bool(summary["cutoff"]))
    ids = sheet[:, 1].to_list() if summary["id"] else None
    sample = {
        "ends": strata.ends.tolist(),
        "places": strata.places.tolist(),
        "rows": sheet[ROW].to_list(),
        "id": summary["id"],
        "ids": ids,
    }
    record = {"top": top, "sample": sample, "list": list_facts(summary)}
    if (folder / RECORD).exists() and read_json(folder / RECORD).get("sample") != sample:
        raise InputError(
            f"{folder / RECORD} records another sample; read its sheet with --checked, or delete "
            f"{RECORD} to draw a new one."
        )
    sheet = _with_blanks(sheet, _columns_of(data, sample["rows"], summary), ids)
    name = f"audit.{kind}"
    write_files(folder, {name: encode_scores(sheet, name), RECORD: json_bytes(record)})
    return folder / name, sheet


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}); give the folder that `find` wrote."
        ) from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged; restore it, or run `find` again.")
    return content


def read_summary(folder: Path) -> dict[str, Any]:
    summary = read_json(folder / SUMMARY)
    if not summary.keys() >= {"reading_down", "cutoff", "id", *_FACTS}:
        raise InputError(
            f"{folder} holds no ranked list; `audit` takes the folder that `find` wrote."
        )
    return summary


_FACTS = (
    *("n_rows", "n_labeled", "n_known_negative", "n_unlabeled", "n_confirmed"),
    *("sampling", "has_signal", "hidden_positives", "hidden_positives_interval", "reading_down"),
)


def list_facts(summary: dict[str, Any]) -> dict[str, Any]:
    """All that reading the sheet needs, so that it still can be read after another fit."""
    return {key: summary[key] for key in _FACTS}


def _read_list(path: Path, n_rows: int) -> tuple[pl.DataFrame, Any]:
    try:
        scores = pl.read_csv(path.read_bytes(), infer_schema=False)
        scores = scores.with_columns(pl.col(ROW).cast(pl.Int64))
        proba = scores["probability"].cast(pl.Float64).to_numpy()
        if len(proba) == n_rows and (np.diff(proba) <= 0).all() and not scores[ROW].has_nulls():
            return scores, proba
    except (OSError, pl.exceptions.PolarsError):
        pass
    raise InputError(f"{path} is missing, or no longer as `find` wrote it; run `find` again.")


def _columns_of(data: Path | None, rows: list[int], summary: dict[str, Any]) -> list[pl.Series]:
    """These rows as the ranked file has them. None if it is not at hand, or has changed."""
    about, uses = summary["files"][0], summary["columns"]
    path = data or Path(about["name"])
    if about["crc32"] is not None and checksum(path) == about["crc32"]:
        given = {name: about[name] for name in ("sheet", "separator", "encoding") if name in about}
        guessed, header_row = FileOptions(**given), about.get("header_row") or 0
        for options in (guessed, replace(guessed, header_row=header_row, footer_rows=0)):
            with warnings.catch_warnings(action="ignore"), suppress(InputError):
                table = open_table(path, {}, options, uses, uses)
                same = table.about.get("first_data_row") == about.get("first_data_row")
                if same and max(rows) < len(table):
                    return [
                        cells.gather(rows).alias(name)
                        for name, cells in table.columns.items()
                        if uses.get(name, {}).get("use") not in ("label", "id")
                    ]
    if data is not None:
        raise InputError(
            f"{data} is not the file that `find` ranked, or has changed since; give --data that "
            "file, or run `find` again."
        )
    return []


def _with_blanks(sheet: pl.DataFrame, more: list[pl.Series], ids: Any) -> pl.DataFrame:
    columns = [*sheet, *(cells for cells in more if cells.name not in sheet.columns)]
    columns = [c.alias(f"source_{c.name}") if c.name.casefold() == ANSWER else c for c in columns]
    columns.insert(1 if ids is None else 2, pl.Series(ANSWER, [None] * len(sheet), pl.String))
    return pl.DataFrame(columns)
