import csv
import io
from datetime import date

import openpyxl
import polars as pl
import pytest

from halfknown.core.errors import InputError
from halfknown.tables.formats.output import (
    check_score_file,
    disarmed,
    encode_scores,
    restored,
    write_scores,
)

IDS = ["=1+1", "+A1", "-A1", "@SUM(1)", "{=1}", "-5", "007", "https://example.org", None]
SCORES = pl.DataFrame({"row": range(9), "=id": IDS, "long": 2**62, "day": date(2024, 1, 31)})


def test_csv_formulas_stay_text(tmp_path):
    write_scores([SCORES[:1], SCORES[1:]], path := tmp_path / "s.csv")
    ids = pl.read_csv(path, infer_schema=False)["'=id"].to_list()
    assert ids == ["'=1+1", "'+A1", "'-A1", "'@SUM(1)", *IDS[4:]]


def test_excel_formulas_stay_text_and_ids_keep_their_digits(tmp_path):
    write_scores([SCORES[:1], SCORES[1:]], path := tmp_path / "s.XLSX")
    sheet = openpyxl.load_workbook(path).active
    assert [cell.value for cell in sheet["B"]] == ["=id", *IDS]
    assert {cell.data_type for cell in sheet["B"][:-1]} == {"s"}
    assert (sheet["A3"].value, sheet["C2"].value) == (1, str(2**62))
    assert sheet["D2"].value.date() == date(2024, 1, 31)


def test_parquet_is_exact(tmp_path):
    write_scores([SCORES[:1], SCORES[1:]], path := tmp_path / "s.parquet")
    assert pl.read_parquet(path).equals(SCORES)


@pytest.mark.parametrize("column", [range(1_048_576), ["x" * 40_000]])
def test_what_a_sheet_cannot_hold_is_not_cut_off(column):
    with pytest.raises(InputError, match="CSV or Parquet"):
        encode_scores(pl.DataFrame({"a": column}), "s.xlsx")


def test_an_unknown_format_is_refused_before_the_work(tmp_path):
    with pytest.raises(InputError, match="ends in"):
        check_score_file(tmp_path / "s.xls", [])


RISKY = ["a;=1+1;b", "a\t@b", "a\r\n+b", 'a;"=1"', "a; -b", ";=;=", "\t=1", "+49 170", " =1;=2"]
HARMLESS = ["a;b", "a\tb", 'say "a", b', "a\nb", "", " a ", "'tis", "'-5", "a=1", "<r>a</r>", None]


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_a_spreadsheet_splits_on(separator):
    table = pl.DataFrame({"row": range(len(RISKY)), "x;=y": RISKY, "more": RISKY})
    text = io.StringIO(encode_scores(table, "s.csv").decode(), newline="")
    cells = [cell for line in csv.reader(text, delimiter=separator) for cell in line]
    assert len(cells) > len(RISKY)
    assert [cell for cell in cells if cell.lstrip(' \t"').startswith(tuple("=+-@"))] == []


def test_other_text_is_unchanged_in_csv():
    table = pl.DataFrame({"row": range(len(HARMLESS)), 'a "b", c': HARMLESS})
    content = encode_scores(table, "s.csv")
    assert pl.read_csv(content)[:, 1].to_list() == HARMLESS
    assert content.startswith(b'row,"a ""b"", c"\n0,"a;b"\n1,"a\tb"\n')


def test_the_apostrophes_can_be_taken_out_again():
    assert restored(disarmed(pl.Series(RISKY + HARMLESS))).to_list() == RISKY + HARMLESS


def test_excel_holds_any_text_unchanged():
    texts = [text for text in RISKY + HARMLESS if text] + ["_x0041_"]
    content = encode_scores(pl.DataFrame({"<r>b</r>": texts}), "s.xlsx")
    assert pl.read_excel(content).to_dict(as_series=False) == {"<r>b</r>": texts}
