"""What `find` searches: the rows of one file or of two, and what is known of each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from halfknown.files.label_column import read_marks
from halfknown.problem.arrays import Ints, Mask
from halfknown.problem.errors import InputError, listing, warn
from halfknown.problem.sampling import Sampling
from halfknown.workflows.dataset import Dataset
from halfknown.workflows.twins import find_twins


@dataclass(frozen=True)
class Search:
    """The file whose rows are ranked comes first, so that its rows keep their numbers."""

    features: pl.DataFrame
    known: Mask
    negative: Mask
    twins: Mask  # unlabeled to the model, but known to be positive from the other file
    ids: pl.Series | None = None
    groups: Ints | None = None
    positive_value: str | None = None

    @classmethod
    def in_one_file(
        cls,
        path: Path,
        *,
        label: str,
        positive: str | None,
        negative: str | None,
        id_column: str | None,
        group: str | None,
    ) -> Self:
        dataset = Dataset.read(path, {"--label": label, "--id": id_column, "--group": group})
        marks = read_marks(dataset.named["--label"], positive, negative)
        together = dataset.named.get("--group", dataset.named.get("--id"))
        return cls(
            dataset.features,
            marks.known,
            marks.negative,
            np.zeros_like(marks.known),
            dataset.named.get("--id"),
            None if together is None else _numbered(together),
            marks.positive_value,
        )

    @classmethod
    def in_two_files(
        cls,
        positives: Path,
        unlabeled: Path,
        *,
        sampling: Sampling,
        id_column: str | None,
        group: str | None,
    ) -> Self:
        flags = {"--id": id_column, "--group": group}
        u, p = Dataset.read(unlabeled, flags), Dataset.read(positives, flags)
        u_cells, p_cells = _shared_columns(u.features, p.features)
        named = {flag: pl.concat([u.named[flag], p.named[flag]]) for flag in u.named}
        twin_of = find_twins(u_cells, p_cells, u.named.get("--id"), p.named.get("--id"))
        twins = twin_of >= 0
        if twins.all():
            raise InputError(
                f"Every row of {unlabeled} is also in {positives}, so there is nothing to find; "
                "give --unlabeled the rows that nobody checked."
            )
        n_rows = len(u_cells) + len(p_cells)
        known = np.arange(n_rows) >= len(u_cells)
        groups: Ints = np.arange(n_rows)
        if group is not None:
            groups = _numbered(named["--group"])
        elif id_column is not None:  # within each file; between them, only twins belong together
            groups = 2 * _numbered(named["--id"]) + known
        kept = np.ones(n_rows, dtype=bool)
        if sampling == "censoring":  # one table, in which each row counts once
            known[: len(twins)] = twins
            kept[len(twins) + twin_of[twins]] = False
            twins = np.zeros_like(twins)
        else:  # the twin stays in the population, but must not be trained on as its own opposite
            groups[: len(twins)][twins] = groups[len(twins) + twin_of[twins]]
        return cls(
            pl.concat([u_cells, p_cells]).filter(kept),
            known[kept],
            np.zeros(kept.sum(), dtype=bool),
            np.append(twins, np.zeros(len(p_cells), dtype=bool))[kept],
            named["--id"].filter(kept) if id_column else None,
            groups[kept],
        )


def _shared_columns(u: pl.DataFrame, p: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A column that only one file has, or fills in, would give the label away."""
    filled = [{cells.name for cells in table if cells.count()} for table in (u, p)]
    shared = [name for name in u.columns if name in filled[0] & filled[1]]
    if not shared:
        raise InputError(
            f"The two files have no column in common ({listing(p.columns, 3)} against "
            f"{listing(u.columns, 3)}); give both the same header line."
        )
    if alone := sorted(filled[0] ^ filled[1]):
        warn(f"Only one of the two files has values for {listing(alone)}, so they were not used.")
    u, p = (pl.DataFrame([table.get_column(name) for name in shared]) for table in (u, p))
    return u, p


def _numbered(cells: pl.Series) -> Ints:
    """A blank cell is a group of its own."""
    ranks = cells.alias("group").rank("dense").fill_null(0).to_numpy().astype(int)
    return np.where(ranks > 0, len(cells) + ranks, np.arange(len(cells)))
