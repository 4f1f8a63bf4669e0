"""A file means the same whether it is read whole or in pieces."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from halfknown.core.errors import InputError, collecting_issues
from halfknown.core.executors import in_this_process
from halfknown.features.cells import text_of
from halfknown.features.parsing import Notation, parse_partition
from halfknown.jobs.result_table import Digits, number_type
from halfknown.tables.formats.file_table import TableInFiles
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.partitions import cuts
from halfknown.tables.formats.parts import parts_in
from halfknown.tables.sources import as_source, job_context
from tests.tables.reading import opened

NO_OPTIONS = FileOptions()

FORMS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "late accent": lambda text: "é".join(text.replace("ö", "o").rsplit("K", 1)).encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "title": lambda text: f'sep=,\n"A title\nin two lines"\n\n{text}\nSource: us\n'.encode(),
    "total": lambda text: f"{text}Total,1,2,3,,,4\n".encode(),
    "blank rows": lambda text: text.replace(",0\nc0001", ",0\n\n,,,\nc0001").encode(),
    "header again": lambda text: (text + text).encode(),
    "stray quote": lambda text: text.replace("Köln", '5" pipe').encode(),
    "short row": lambda text: (text + "c9,1,2.5\n" + text.partition("\n")[2]).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


def in_partitions(path, options=NO_OPTIONS):
    with job_context(options) as context:
        return context.open(as_source(path), {}).counted()[0].whole()


def texts(table):
    return {name: text_of(cells).to_list() for name, cells in table.columns.items()}


@pytest.mark.parametrize("form", FORMS)
def test_cells_warnings_and_guesses_are_those_of_the_whole_file(bench, form):
    bench.sizes(piece=3_000)
    Path("a.csv").write_bytes(FORMS[form](bench.table(400)[0].write_csv()))
    with collecting_issues() as expected:
        whole = opened(Path("a.csv"))
    with collecting_issues() as notes:
        table = in_partitions("a.csv")
    assert table.about["n_pieces"] > 5
    assert texts(table) == texts(whole)
    assert sorted(notes) == sorted(expected)
    assert {key: table.about[key] for key in whole.about} == whole.about


def test_no_cut_falls_inside_quotes_as_the_csv_module_reads_them():
    rng = np.random.default_rng(0)
    for _ in range(300):
        text = "".join(rng.choice([*'aa,,"" \n\n', "\r\n"], 60))
        ends = [0, *cuts(io.BytesIO(text.encode()), 0, ",", 8, "")]
        parts = [text[start:end] for start, end in zip(ends, ends[1:], strict=False)]  # noqa: RUF007
        rows = [
            list(csv.reader(io.StringIO(t, None), skipinitialspace=True)) for t in (text, *parts)
        ]
        assert rows[0] == [row for part in rows[1:] for row in part]


def test_a_late_fault_is_named_by_its_row_in_the_file(bench, monkeypatch):
    monkeypatch.setattr("halfknown.tables.formats.partitions._TOP", 5_000)
    lines = bench.table()[0].drop("town").write_csv().splitlines()
    lines[1_800] += ",1"
    Path("a.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"Row 1801 of a\.csv has more cells"):
        in_partitions("a.csv")


def test_sums_without_a_word_are_asked_about(bench):
    bench.sizes(piece=5_000)
    numbers = bench.table()[0].select("n", "x", "y")
    pl.concat([numbers, numbers.sum()]).write_csv("a.csv")
    with collecting_issues(), pytest.raises(InputError, match="may be totals; give `footer_rows`"):
        in_partitions("a.csv")
    with collecting_issues():
        assert len(in_partitions("a.csv", FileOptions(footer_rows=1))) == len(numbers)


def test_parts_are_joined_by_name_and_in_counting_order(bench):
    frame = bench.table(120)[0].drop("day", "y")
    for j, part in enumerate(frame.iter_slices(10)):
        Path(f"all/year={j // 6}").mkdir(parents=True, exist_ok=True)
        if j % 2:
            part[:, ::-1].rename(str.upper).write_parquet(f"all/year={j // 6}/part-{j}.parquet")
        else:
            part.write_csv(f"all/year={j // 6}/part-{j}.csv", separator=";")
    frame.head(0).write_csv("all/year=1/part-98.csv")
    for name in ("year=1/part-99.csv", "_SUCCESS", "README.md"):
        Path("all", name).touch()
    table = in_partitions("all")
    assert table.columns["x"].cast(float).to_list() == frame["x"].to_list()
    assert texts(table)["town"] == frame["town"].to_list()
    assert texts(table)["year"] == ["0"] * 60 + ["1"] * 60
    frame.drop("z").write_csv("all/year=1/part-50.csv")
    with pytest.raises(InputError, match=r"part-50\.csv lacks 'z', unlike"):
        in_partitions("all")


def test_a_folder_of_texts_with_a_table_in_it_is_no_folder_of_parts(tmp_path):
    for name in ("a.txt", "b.txt", "labels.csv"):
        (tmp_path / name).write_text("a")
    assert parts_in(tmp_path) is None


def test_what_other_engines_write(tmp_path):
    for name in ("0.part", "1.part", "big.csv.part"):
        (tmp_path / name).write_text("a")
    assert parts_in(tmp_path).files == [Path("0.part"), Path("1.part")]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        parts_in(tmp_path)


def test_a_file_that_changes_meanwhile_is_refused(bench):
    bench.table()[0].write_csv("a.csv")
    large = TableInFiles.open(
        Path("a.csv"), Request("a.csv", NO_OPTIONS), Path.cwd(), in_this_process
    )
    bench.table(100)[0].write_csv("a.csv")
    with pytest.raises(InputError, match="changed while"):
        large.counted()


def test_a_piece_does_not_settle_a_decimal_mark_or_date_order_anew(bench):
    Path("a.csv").write_text("v;d\n1.234;01/02/2024\n1.5;01/13/2024\n2.000;03/04/2024\n")
    formats = {"v": {"type": "number", "written": ","}, "d": {"type": "date", "written": "dmy"}}
    columns, findings = parse_partition(opened(Path("a.csv")), formats, Notation())
    assert columns["v"].to_list() == [1234, None, 2000]
    assert columns["d"].dt.month().to_list() == [2, None, 4]
    assert findings["v"].first.startswith("'1.5' in column 'v' of a.csv, row 1 ")
    assert findings["d"].first.startswith("'01/13/2024' in column 'd' of a.csv, row 1 ")


@pytest.mark.parametrize(
    ("one", "other", "dtype"),
    [
        ("1", "2", pl.Int64),
        ("1", "2.5", pl.Float64),
        ("1.1", "1.10", None),
        ("1", "07", None),
    ],
)
def test_a_kept_column_has_one_type_in_all_pieces(one, other, dtype):
    assert (
        number_type([Digits.from_cells(pl.Series([cell, None])) for cell in (one, other)]) == dtype
    )
