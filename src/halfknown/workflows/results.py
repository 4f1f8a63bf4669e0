"""What a job leaves in its output folder."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from halfknown.files.output import write_files
from halfknown.problem.arrays import Ints
from halfknown.problem.errors import HalfknownWarning

SCORES, SUMMARY = FILES = ("scores.csv", "summary.json")


@dataclass(frozen=True)
class Results:
    scores: pl.DataFrame
    summary: dict[str, Any]

    def write(self, folder: Path) -> None:
        summary = json.dumps(self.summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
        write_files(folder, {SCORES: self.scores.write_csv().encode(), SUMMARY: summary.encode()})


def score_table(rows: Ints, ids: pl.Series | None, **columns: Any) -> pl.DataFrame:
    """`row`, the id and the given columns, for these rows in this order."""
    table = pl.DataFrame({"row": rows, **{k: np.asarray(v)[rows] for k, v in columns.items()}})
    if ids is None:
        return table
    name = f"source_{ids.name}" if ids.name in table.columns else ids.name
    return table.insert_column(1, ids.gather(rows).alias(name))


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Our own warnings go into the list, once each, for the summary. Others pass through."""
    messages: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", HalfknownWarning)
        show = warnings.showwarning

        def collect(message: Warning | str, category: type[Warning], *rest: Any) -> None:
            if not issubclass(category, HalfknownWarning):
                show(message, category, *rest)
            elif str(message) not in messages:
                messages.append(str(message))

        warnings.showwarning = collect  # type: ignore[assignment]
        yield messages
