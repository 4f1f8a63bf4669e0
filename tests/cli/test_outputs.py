"""What the commands leave in a folder: after a kill, and of awkward text."""

import csv
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

FIND = "find data.csv --label y --id id --keep note,=sum --jobs 1 --out out"
NOTES = ["a;=1+1;b", "- milk\n- eggs", "=A1", "'=A1", "plain"]


@pytest.fixture
def table(shell, gaussians):
    X, y, _ = gaussians().sample(200, labeled=0.5)
    table = pd.DataFrame({"id": [f"+49 170 {7 * n % 200}" for n in range(200)], "y": y})
    table[["a", "b"]] = X
    table["note"] = table["=sum"] = NOTES * 40
    table.to_csv("data.csv", index=False)
    assert shell.run(FIND).exit_code == 0
    return table


def killed(shell, monkeypatch, line):
    """Leave the folder as it is after the first rename, when no handler has run."""
    replace = Path.replace

    def first(path, target):
        replace(path, target)
        if not Path("then").exists():
            shutil.copytree("out", "then")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", first)
        assert shell.run(line).exit_code == 0
    shutil.rmtree("out")
    Path("then").rename("out")


def test_every_reader_notices_a_killed_find(shell, table, monkeypatch):
    killed(shell, monkeypatch, FIND)
    for line in ("audit out", "review out --next 5"):
        result = shell.run(line)
        assert result.exit_code == 1
        assert "was stopped while it replaced the results in out" in result.stderr
    assert shell.run(FIND).exit_code == shell.run("audit out").exit_code == 0
    assert not Path("out/INCOMPLETE.txt").exists()


def test_a_review_goes_on_after_a_killed_update_and_mends_it(shell, table, monkeypatch):
    killed(shell, monkeypatch, "review out --update")
    assert "anew with --update" in " ".join(shell.run("review out --update").output.split())
    assert "was stopped" not in shell.run("review out --next 5").output
    assert shell.run("audit out").exit_code == 0


def test_scores_of_an_earlier_run_do_not_stay_unnoticed(shell, table):
    Path("out/scores.xlsx").write_bytes(b"earlier")
    assert "scores.xlsx in out was written earlier" in shell.run(FIND).output
    assert "earlier_scores_left" in Path("out/summary.json").read_text("utf-8")
    assert Path("out/scores.xlsx").read_bytes() == b"earlier"


@pytest.mark.parametrize(
    ("line", "name"),
    [("audit out --format xlsx", "audit"), ("review out --next 99 --format xlsx", "review-1")],
)
def test_a_workbook_holds_the_text_of_the_data(shell, table, line, name):
    assert shell.run(line).exit_code == 0
    sheet = pl.read_excel(f"out/{name}.xlsx")
    names = ["id", "source_note" if "source_note" in sheet else "note", "=sum"]
    expected = table.loc[sheet["row"].to_list(), ["id", "note", "=sum"]]
    assert sheet[names].to_numpy().tolist() == expected.to_numpy().tolist()


def test_without_the_data_an_audit_still_drops_its_own_apostrophes(shell, table):
    Path("data.csv").unlink()
    assert shell.run("audit out --format xlsx").exit_code == 0
    sheet = pl.read_excel("out/audit.xlsx")
    assert sheet["id"].to_list() == table["id"][sheet["row"].to_list()].tolist()
    assert set(sheet["=sum"]) == set(NOTES) - {"'=A1"}


def test_no_csv_has_a_formula_for_a_spreadsheet_that_splits_on_semicolons(shell, table):
    for line in ("audit out", "review out --next 50"):
        assert shell.run(line).exit_code == 0
    for name in ("scores", "audit", "review-1"):
        with Path(f"out/{name}.csv").open(newline="") as file:
            cells = [cell for line in csv.reader(file, delimiter=";") for cell in line]
        assert "'=1+1" in cells
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
