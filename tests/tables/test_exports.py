"""Files as databases and other programs export them."""

import datetime as dt
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from halfknown import HalfknownError, PUClassifier, load, save
from halfknown.core.errors import collecting_issues
from halfknown.features.inference import infer_type
from halfknown.features.schema import Schema
from halfknown.tables.columns import learn_features
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.parts import parts_in
from halfknown.tables.sources import as_source, job_context
from tests.tables.reading import aloud, opened, read_like

AMOUNTS = [(1000 + n) / 1000 for n in range(1, 600, 20)]


@pytest.fixture
def codes():
    with collecting_issues() as issues:
        yield lambda: [issue.code for issue in issues]


def whole(path, **options):
    with job_context(FileOptions(**options), path.parent) as context:
        return context.open(as_source(path), {}).counted()[0].whole()


def features(path, **options):
    return aloud(learn_features([whole(path, **options)], {}, FileOptions(**options))[0])


@pytest.mark.parametrize("separator", "\t|")
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    "odd", [{3: '"Big Rock', 30: "5°2'7\""}, {3: '"', 4: '"', 49: '"'}, {7: '"Old" mill', 9: '"a"'}]
)
def test_quote_marks_in_a_file_that_never_quotes(tmp_path, monkeypatch, separator, large, odd):
    if large:
        monkeypatch.setattr("halfknown.tables.formats.parts.LARGE", 100)
        monkeypatch.setattr("halfknown.tables.formats.parts.PARTITION_SIZE", 200)
    places = [odd.get(row, "ridge") for row in range(50)]
    rows = [("n", "place", "size"), *((str(n), place, "7") for n, place in enumerate(places))]
    (path := tmp_path / "a.txt").write_text(
        "".join(f"{separator.join(r)}\n" for r in rows), "utf-8"
    )
    assert whole(path).columns["place"].to_list() == places


def test_bare_quotes_among_short_lines(tmp_path, codes):
    places = [{5: '"Big hill', 30: '5"'}.get(row, "ridge") for row in range(50)]
    lines = (f"{n}\t{place}" + "\tdry" * (n % 3 == 2) for n, place in enumerate(places))
    (tmp_path / "a.txt").write_text("\n".join(["n\tplace\tnote", *lines]))
    assert whole(tmp_path / "a.txt").columns["place"].to_list() == places


@pytest.mark.parametrize("order", [["a", "text", "b"], ["a", "b", "text"], ["text", "a"]])
def test_proper_quotes_between_tabs_stay_quotes(tmp_path, order):
    texts = ["two\nlines", 'say "hi"', "a\ttab", "plain"] * 3
    frame = pl.DataFrame({"a": range(12), "text": texts, "b": "x"}).select(order)
    frame.write_csv(path := tmp_path / "a.tsv", separator="\t")
    assert whole(path).columns["text"].to_list() == texts


WRITERS = {
    ".txt": lambda frame, path: frame.write_csv(path, separator="\t"),
    "": lambda frame, path: frame.write_csv(path, separator=";", decimal_comma=True),
    ".xlsx": pl.DataFrame.write_excel,
    ".jsonl": pl.DataFrame.write_ndjson,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_parts_whatever_their_suffix(tmp_path, suffix):
    frame = pl.DataFrame({"name": ["a", "b", "c"] * 10, "size": np.arange(30) / 4})
    (folder := tmp_path / "export").mkdir()
    for number in range(3):
        WRITERS[suffix](frame.slice(10 * number, 10), folder / f"saved ({number}){suffix}")
    assert features(folder).features.equals(frame)


def test_references_in_parts_of_which_one_lacks_a_field(tmp_path):
    (folder := tmp_path / "export").mkdir()
    (folder / "a.ris").write_text("TY  - JOUR\nTI  - One\nER  - \n")
    (folder / "b.txt").write_text("PMID- 7\nTI  - Two\nAB  - More\n")
    table = whole(folder)
    assert [table.columns[n].to_list() for n in ("title", "abstract")] == [
        ["One", "Two"],
        [None, "More"],
    ]


def test_parts_with_a_title_other_orders_and_one_last_row(tmp_path):
    (folder := tmp_path / "export").mkdir()
    (folder / "1.txt").write_text("Export\nname\tsize\na\t1\t\nb\t2\t\n")
    (folder / "2.txt").write_text("size\tname\n3\tc\n")
    with collecting_issues():
        assert whole(folder).columns["name"].to_list() == ["a", "b", "c"]


def test_documents_with_commas_are_no_parts(tmp_path):
    for number in range(6):
        (tmp_path / f"{number}.txt").write_text(f"Hello {number}, all\nso, yes\nbye, now\n")
    assert parts_in(tmp_path) is None


@pytest.mark.parametrize("evident", [False, True])
def test_each_part_has_its_own_decimal_mark(tmp_path, evident):
    frame = pl.DataFrame({"amount": AMOUNTS, "rate": [0.5 if evident else 2, 3] * 15})
    frame = frame if evident else frame.cast({"rate": int})
    (folder := tmp_path / "parts").mkdir()
    frame[:15].write_csv(folder / "0.csv")
    frame[15:].write_csv(folder / "1.csv", separator=";", decimal_comma=True)
    if not evident:
        with pytest.raises(HalfknownError, match=r"'1,301' in column 'amount' of .*1\.csv may"):
            whole(folder)
    read = features(folder, decimal=None if evident else ",")
    assert read.features["amount"].to_list() == pytest.approx(AMOUNTS)


@pytest.mark.parametrize("code", [-9999, -99, -32768, -3.4028235e38, 1.7976931348623157e308])
def test_a_code_for_no_data_is_a_gap_in_training_and_in_new_rows(tmp_path, codes, code):
    pl.DataFrame({"rain": AMOUNTS}).write_csv(clean := tmp_path / "clean.csv")
    pl.DataFrame({"rain": [float(code), code, *AMOUNTS]}).write_csv(coded := tmp_path / "coded.csv")
    expected = [None, None, *AMOUNTS]
    assert features(coded).features["rain"].to_list() == expected
    assert codes() == ["missing_codes"]
    for trained in (clean, coded):
        assert read_like(coded, features(trained).formats).features["rain"].to_list() == expected
    kept = features(coded, types={"rain": "number"})
    assert read_like(coded, kept.formats).features["rain"][0] == kept.features["rain"][0] == code


@pytest.mark.parametrize(
    ("cells", "missing"),
    [
        (pl.Series([-99, -99, 1, 2, 3, 1]), []),
        (pl.Series([-9999.0, -8888, -1.5, 0.2, 0.7, 1.1]), []),
        (pl.Series([-999.9, -999.9, 1, 2, 3, 4], dtype=pl.Float32), []),
        (pl.Series([2.2, 2.2, 1, 2, 3, 4], dtype=pl.Float32), ["2.2"]),
        (pl.Series(["9,9", "9,9", "9", "2,5", "3", "4"]), ["9,9"]),
    ],
)
def test_other_kinds_of_code(tmp_path, codes, cells, missing):
    cells.alias("a").to_frame().write_parquet(tmp_path / "a")
    gaps = features(tmp_path / "a", missing=missing).features["a"].is_null()
    assert gaps.to_list() == [True] * 2 + [False] * 4


def test_a_number_among_its_like_is_no_code(tmp_path, codes):
    pl.DataFrame({"balance": [-999, -800, -99, -3, 0, 50, 700, 999]}).write_csv(tmp_path / "a.csv")
    assert (features(tmp_path / "a.csv").features["balance"].null_count(), codes()) == (0, [])


def test_a_high_code_is_pointed_out_and_can_be_declared(tmp_path, codes):
    table = {"age": [20, 31, 45, 52, 60, 77, 999], "town": ["a", "b", "a", "b", "a", "b", "tbd"]}
    pl.DataFrame(table).write_csv(path := tmp_path / "a.csv")
    assert (features(path).features["age"][-1], codes()) == (999, ["may_be_missing_code"])
    declared = features(path, missing=["999.0", "tbd"])
    assert declared.features.row(-1) == read_like(path, declared.formats).features.row(-1)
    assert declared.features.row(-1) == (None, None)


def test_one_wild_number_in_new_rows_is_pointed_out(tmp_path, codes):
    pl.DataFrame({"rain": AMOUNTS}).write_csv(old := tmp_path / "old.csv")
    pl.DataFrame({"rain": [*AMOUNTS, 8888]}).write_csv(new := tmp_path / "new.csv")
    read_like(new, features(old).formats)
    assert codes() == ["out_of_range"]


def test_a_saved_estimator_reads_codes_as_gaps(gaussians, codes, tmp_path):
    X, y, _ = gaussians().sample(300)
    frame = pd.DataFrame(X, columns=["a", "b"])
    save(PUClassifier(random_state=0).fit(frame, y), tmp_path / "m")
    coded, blank = (load(tmp_path / "m").predict_proba(frame.assign(a=v)) for v in (-9999, np.nan))
    assert (coded == blank).all()
    assert "missing_codes" in codes()


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("20240131T103000Z", "2024-01-31 10:30"),
        ("20240131T1030+0530", "2024-01-31 10:30"),
        ("2024-01-31T10", "2024-01-31 10:00"),
        ("2024-01-31T10:30:00,5+05:30[Asia/Kolkata]", "2024-01-31 10:30"),
        ("2024-01-31T24:00:00", "2024-02-01"),
        ("2016-12-31T23:59:60Z", "2017-01-01"),
        ("2020-W01-2", "2019-12-31"),
        ("2024W053T1030", "2024-01-31 10:30"),
        ("2024-W05", "2024-01-29"),
        ("2024-060", "2024-02-29"),
        ("2024-02", "2024-02-01"),
        ("2019-05-01/2019-05-03", "2019-05-01"),
    ],
)
def test_every_date_form_of_iso_8601(cell, moment):
    found = infer_type("a", pl.Series([cell] * 3), None)
    assert (found.type, found.values[0]) == ("date", dt.datetime.fromisoformat(moment))


@pytest.mark.parametrize(
    "cell", ["2024-13", "2024-W54-1", "2023-366", "2019-20", "2007-08", "1250-300"]
)
def test_what_only_looks_like_one(cell):
    assert infer_type("a", pl.Series([cell] * 3), None).type == "text"


@pytest.mark.parametrize("cell", ["36:05:00", "1 days 12:05:00", "1 day, 12:05:00", "P1DT12H5M"])
def test_a_duration_is_its_seconds(cell):
    assert infer_type("a", pl.Series([cell, "00:00:30"]), None).values.to_list() == [129_900, 30]


def test_minutes_are_not_taken_for_hours():
    assert infer_type("a", pl.Series(["9:30", "45:10"]), None).values.to_list() == [34_200, 162_600]
    assert infer_type("a", pl.Series(["1:02:03", "45:10"]), None).type == "text"


def test_a_year_alone_among_dates():
    found = infer_type("a", pl.Series(["2020-05-01"] * 3 + ["2019"]), None)
    assert found.values[-1] == dt.datetime(2019, 1, 1)


def test_durations_and_times_in_a_workbook(tmp_path):
    waits = [dt.timedelta(hours=hours, minutes=5) for hours in (0, 7, 36, 1400, 1500, 90_000)]
    sheet = (book := openpyxl.Workbook()).active
    for row in [("wait", "at"), *((wait, dt.time(n, 30)) for n, wait in enumerate(waits))]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    read = features(tmp_path / "a.xlsx").features
    assert read["wait"].to_list() == [wait.total_seconds() for wait in waits]
    assert read["at"].to_list() == [3600 * n + 1800 for n in range(6)]


def typed_columns():
    n = np.arange(40) % 4
    moments = pd.to_datetime("2024-01-31 10:00") + pd.to_timedelta(n, "D")
    return {
        "offset": moments.tz_localize(dt.timezone(dt.timedelta(hours=-3, minutes=-30))),
        "seconds": moments.astype("datetime64[s]"),
        "month": moments.to_period("M"),
        "quarter": pd.period_range("2023Q3", periods=4, freq="Q")[n],
        "wait": pd.to_timedelta(n, "h"),
        "time": [dt.time(j, 30) for j in n],
        "nullable": pd.array([*n[1:], None], dtype="Int16"),
        "half": n.astype("float16"),
        "vector": [np.array([j, 2.5 * j]) for j in n],
        "pixels": [[j, 2 * j] for j in n.tolist()],
    }


@pytest.mark.parametrize("name", typed_columns())
def test_a_frame_and_its_parquet_file_are_read_alike(tmp_path, name):
    frame = pd.DataFrame({name: typed_columns()[name]})
    frame.to_parquet(tmp_path / "a.parquet")
    schema, direct = Schema.learn(frame)
    for found in (
        Schema.learn(features(tmp_path / "a.parquet").features)[1],
        schema.read(frame, ""),
    ):
        np.testing.assert_array_equal(found.numbers, direct.numbers)
        np.testing.assert_array_equal(found.codes, direct.codes)
    assert direct.numbers.size if name != "quarter" else direct.codes.size


def test_a_map_is_text(tmp_path):
    tags = pl.Series([{"k": n % 2} for n in range(6)], dtype=pl.Map(pl.String, pl.Int64))
    pl.DataFrame({"tags": tags}).write_parquet(tmp_path / "a.parquet")
    assert features(tmp_path / "a.parquet").features["tags"][:2].to_list() == [
        '[["k", 0]]',
        '[["k", 1]]',
    ]


def test_no_sheet_is_passed_over_or_read_hidden_without_a_word(tmp_path):
    def read(*names, **options):
        with collecting_issues() as issues:
            table = opened(path, dict(enumerate(names)), replace(FileOptions(), **options))
        return table.about["sheet"], " ".join(issues)

    book = openpyxl.Workbook()
    for name, header, n_rows in (("old", ["a", "b"], 9), ("new", ["a", "c"], 3)):
        sheet = book.create_sheet(name)
        for row in [header, *[[1, 2]] * n_rows]:
            sheet.append(row)
    book["old"].sheet_state = "hidden"
    book.save(path := tmp_path / "a.xlsx")
    for name, sheet, said in (
        ("a", "new", "only 'new' was"),
        ("c", "new", "'old', 'new'"),
        ("b", "old", "is hidden"),
    ):
        assert read(name)[0] == sheet
        assert said in read(name)[1]
    assert read("a", sheet="old") == ("old", "")
