"""Every kind of table is a source, and a job asks no more of one than the protocol has."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

import halfknown
from halfknown.core.errors import InputError
from halfknown.features.cells import Table
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.partitioned import PartitionedTable
from halfknown.tables.sources import as_source, job_context, paths_among

FRAME = pl.DataFrame({"id": ["a", "b"], "x": [1, 2]})


@dataclass(frozen=True)
class Batch:
    first: int
    n_rows: int
    rows: pl.DataFrame

    def read(self, request):
        indices = self.first + np.arange(self.n_rows)
        return Table(request.source, self.rows.to_dict(), {}, row_indices=indices)


@dataclass(frozen=True)
class InBatches:
    """A source that is neither a file nor a frame, and is its own open table."""

    rows: pl.DataFrame
    request: object = None
    name, path, large = "the shop", None, True

    def fingerprint(self):
        return None

    def open(self, request, context, *, on_workers):
        return replace(self, request=request)

    @property
    def header(self):
        return Table(self.name, self.rows.clear().to_dict(), {"format": "batches", "crc32": None})

    def counted(self, tally=len):
        batches = [Batch(100 * j, len(b), b) for j, b in enumerate(self.rows.iter_slices(100))]
        table = PartitionedTable(self.request, batches, self.header, large=True)
        return table, list(table.map("Counting", tally))


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
def test_a_new_kind_of_source_is_sampled_and_ranked(monkeypatch):
    monkeypatch.setattr("halfknown.core.subsample.MAX_SAMPLED", (100, 100, 250))
    rng = np.random.default_rng(0)
    truth = rng.random(600) < 0.3
    rows = pl.DataFrame({"x": rng.normal(5 * truth), "y": truth & (rng.random(600) < 0.5)})
    result = halfknown.find(InBatches(rows), label="y")
    assert result.summary["files"][0]["name"] == "the shop"
    assert result.summary["n_sampled"] == 250 + rows["y"].sum()
    assert len(result.scores) == 600 - rows["y"].sum()
    assert truth[result.scores["row"][:50]].all()


@pytest.mark.parametrize("name", ["parts/1.csv", "parts"])
def test_a_fingerprint_is_that_of_the_opened_table_until_a_cell_changes(tmp_path, name):
    (tmp_path / "parts").mkdir()
    FRAME.write_csv(tmp_path / "parts/1.csv")
    source = as_source(tmp_path / name)
    with job_context(FileOptions()) as context:
        before = context.open(source, {}).header.about["crc32"]
    assert source.fingerprint() == before
    FRAME.with_columns(x=3).write_csv(tmp_path / "parts/1.csv")
    assert source.fingerprint() != before
    assert paths_among(source, as_source(FRAME), None) == [tmp_path / name]


def test_what_is_no_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="`pairs` is a ndarray"):
        as_source(np.zeros((2, 2)), "pairs")
    with pytest.raises(InputError, match="check the path"):
        as_source(tmp_path / "gone.csv")
    with job_context(FileOptions()) as context, pytest.raises(InputError, match="without tables"):
        context.open(as_source(tmp_path), {})


def test_importing_the_readers_leaves_the_environment_alone():
    check = "import os; old = {*os.environ}; import halfknown.tables.formats.columnar; "
    check += "assert not any(n.startswith('POLARS_IGNORE') for n in {*os.environ} - old)"
    clean = {name: value for name, value in os.environ.items() if "POLARS_IGNORE" not in name}
    subprocess.run([sys.executable, "-c", check], env=clean, check=True)
