"""Drawing an audit: a sample of `find`'s list, in a sheet for someone to check."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from halfknown.checking.audit import RECORD, Strata
from halfknown.checking.sheet import ANSWER, FORMATS, ROW, sheet_bytes
from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, arg, collecting_issues
from halfknown.core.settings import check_count, generator
from halfknown.core.writing import write_files
from halfknown.features.cells import Table
from halfknown.jobs.result import SCORES, SUMMARY, json_bytes, read_json, why_incomplete
from halfknown.judging.row_reasons import reason_columns
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.output import disarmed, restored
from halfknown.tables.sources import as_source, job_context

SHEETS = [f"audit.{kind}" for kind in FORMATS]
MIN_SIZE = 10
_PLACE = " place"  # no column has a name that begins with a space


def draw(
    folder: Path,
    *,
    size: int,
    top: int | None,
    seed: int,
    data: Path | None,
    kind: Literal["csv", "xlsx"],
) -> tuple[Path, int, bool]:
    """Write the sheet and the record of the draw. Also its rows, and whether it shows the data."""
    summary = read_summary(folder)
    scores, proba = _read_list(folder / SCORES, summary["n_unlabeled"])
    if top is None:
        cutoff = summary["cutoff"]
        top = max(cutoff["n_flagged"] if cutoff else summary["hidden_positives"], 1)
    top = min(check_count(arg("top"), top), len(proba))
    size = check_count(arg("size"), size, MIN_SIZE)
    strata = Strata.draw(proba, top, size, generator(seed))
    # Whoever checks must not see what the model thinks.
    opinions = ["probability", "flagged"] if summary["cutoff"] else ["probability"]
    opinions += reason_columns(summary.get("arguments", {}).get("reasons", 0))
    sheet = _rows_at(scores, strata.places).drop(opinions)
    ids = sheet[:, 1].to_list() if summary["id"] else None
    sample = {
        "ends": strata.ends.tolist(),
        "places": strata.places.tolist(),
        "rows": sheet[ROW].to_list(),
        "id": summary["id"],
        "ids": ids,
        "crc32": summary["files"][0]["crc32"],
    }
    record = {"top": top, "sample": sample, "list": list_facts(summary)}
    earlier = read_json(folder / RECORD) if (folder / RECORD).exists() else record
    if any(earlier.get(key) != part for key, part in record.items()):
        raise InputError(
            f"{folder / RECORD} records another sample; read its sheet with {arg('checked')}, or "
            f"delete {RECORD} to draw a new one."
        )
    originals = _columns_of(folder, data, sample["rows"], summary)
    sheet = pl.DataFrame([_as_in_the_data(cells, originals) for cells in sheet])
    uses = {name: about.get("use") for name, about in summary["columns"].items()}
    more = [cells for name, cells in originals.items() if uses.get(name) not in ("label", "id")]
    # An earlier record may hold findings. A new one goes first, as no sheet can be read without it.
    contents = {} if (folder / RECORD).exists() else {RECORD: json_bytes(record)}
    name = f"audit.{kind}"
    contents[name] = _blank_sheet(name, sheet, ids is not None, more)
    write_files(folder, contents)
    return folder / name, len(sheet), bool(more) or (sample["crc32"] is None and ids is not None)


def read_summary(folder: Path) -> dict[str, Any]:
    fault = why_incomplete(folder)
    if fault:
        raise InputError(f"{fault}; run `find` again.")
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


def _read_list(path: Path, n_rows: int) -> tuple[pl.LazyFrame, Any]:
    """Of a list that may be long, only the probabilities are held."""
    try:
        scores = pl.scan_csv(path, infer_schema=False, glob=False)
        scores = scores.with_columns(pl.col(ROW).cast(pl.Int64))
        numbered = pl.when(pl.col(ROW).is_not_null()).then(pl.col("probability").cast(pl.Float64))
        proba = scores.select(numbered).collect(engine="streaming").to_series().to_numpy()
        if len(proba) == n_rows and (np.diff(proba, prepend=1) <= 0).all():
            return scores, proba
    except (OSError, pl.exceptions.PolarsError):
        pass
    raise InputError(f"{path} is missing, or no longer as `find` wrote it; run `find` again.")


def _rows_at(scores: pl.LazyFrame, places: Ints) -> pl.DataFrame:
    found = scores.with_row_index(_PLACE).filter(pl.col(_PLACE).is_in(places.tolist()))
    return found.collect(engine="streaming").drop(_PLACE)[np.sort(places).searchsorted(places)]


def _columns_of(
    folder: Path, data: Path | None, rows: list[int], summary: dict[str, Any]
) -> dict[str, pl.Series]:
    """These rows as the ranked file has them. None if it is not at hand, or has changed."""
    about, uses = summary["files"][0], summary["columns"]
    unchanged = False
    with suppress(InputError):
        source = as_source(data or about["name"])
        unchanged = about["crc32"] is not None and source.fingerprint() == about["crc32"]
    known = {key: about[key] for key in ("sheet", "separator", "encoding") if key in about}
    given = {key: value for key, value in about.get("options", {}).items() if value is not None}
    guessed = FileOptions(**given | known)
    fixed = replace(guessed, header_row=about.get("header_row") or 0, footer_rows=0)
    for options in (guessed, fixed) if unchanged else ():
        reading = job_context(options, folder, whole="n_pieces" not in about)
        with collecting_issues(), suppress(InputError), reading as context:
            table, _ = context.open(source, {}, uses, uses).counted()
            same = table.header.about.get("first_data_row") == about.get("first_data_row")
            if same and max(rows) < len(table):
                return _gathered(table.rows(np.array(rows)), np.sort(rows).searchsorted(rows))
    if data is not None:
        raise InputError(
            f"{data} is not the file that `find` ranked, or has changed since; give {arg('data')} "
            "that file, or run `find` again."
        )
    return {}


def _gathered(table: Table, rows: Ints) -> dict[str, pl.Series]:
    columns = table.columns if table.content is None else {}
    return {name: cells.gather(rows).alias(name) for name, cells in columns.items()}


def _as_in_the_data(cells: pl.Series, originals: dict[str, pl.Series]) -> pl.Series:
    """A column of scores.csv without the apostrophes that guard its text there.

    Only the data can tell that such an apostrophe was part of the text.
    """
    if cells.dtype != pl.String:
        return cells
    name = cells.name if cells.name in originals else restored(pl.Series([cells.name]))[0]
    text, own = restored(cells), originals.get(name, originals.get(name.removeprefix("source_")))
    if own is not None and own.dtype == pl.String:
        text = own.zip_with(disarmed(own).eq_missing(cells), text)
    return text.alias(name)


def _blank_sheet(name: str, listed: pl.DataFrame, has_ids: bool, more: list[pl.Series]) -> bytes:
    """With the columns that the list has, and those of `more` that it lacks."""
    numbers, *shown = listed
    ids = shown.pop(0) if has_ids else None
    for cells in more:
        as_listed = f"source_{ROW}" if cells.name == ROW else cells.name
        if as_listed not in listed.columns:
            shown.append(cells)
    return sheet_bytes(name, numbers.to_list(), ids, {ANSWER: [None] * len(listed)}, shown)
