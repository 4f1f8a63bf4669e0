from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from typer.testing import CliRunner

from halfknown.cli.app import app

QUICK = "--prior 0.3 --method nnpu"


@pytest.fixture
def table(shell, gaussians):
    X, y, _ = gaussians().sample(120)
    table = pd.DataFrame({"id": [f"{n:05}" for n in range(120)], "a": X[:, 0], "b": X[:, 1]})
    table = table.round(4).assign(y=y)
    table.to_csv("plain.csv", index=False)
    return table


def test_a_file_as_excel_saves_it_gives_the_same_scores(shell, table):
    plain, *_ = shell.results(f"find plain.csv --label y --id id {QUICK}")
    german = table.assign(y=np.where(table["y"], "Ja", ""), Größe=table["y"])
    text = "Kunden\n\n" + german.to_csv(index=False, sep=";", decimal=",") + "Summe;1;1;;\n"
    Path("de.csv").write_text(text, "cp1252")
    scores, summary, _ = shell.results(f"find de.csv --label Y --id id --ignore größe {QUICK}")
    assert scores.equals(plain)
    [about] = summary["files"]
    assert (about["encoding"], about["separator"], about["header_row"]) == ("cp1252", ";", 3)
    assert about["rows_left_out"] == [124]
    assert summary["columns"]["a"]["written"] == ","


def test_standard_input_and_a_list_of_ids(shell, table):
    plain, *_ = shell.results(f"find plain.csv --label y --id id {QUICK}")
    Path("ids.txt").write_text("\n".join(table["id"][table["y"] == 1]))
    line = f"find - --positive-ids ids.txt --id id {QUICK} --out piped".split()
    CliRunner().invoke(app, line, input=table.drop(columns="y").to_csv(index=False))
    assert pd.read_csv("piped/scores.csv", dtype={"id": str}).equals(plain)


@pytest.mark.parametrize(
    ("command", "suffix", "read"),
    [(f"find {QUICK}", "xlsx", pd.read_excel), ("classify", "parquet", pd.read_parquet)],
)
def test_other_formats_with_columns_carried_over(shell, table, command, suffix, read):
    table = table.assign(row="@A1", y=table["y"].replace(0, None))
    if command == "classify":
        table.loc[table["a"].nsmallest(10).index, "y"] = 2
    table.to_excel("t.xlsx", index=False)
    flags = f"--label y --id id --keep b,row --format {suffix}"
    scores, *_ = shell.results(f"{command} t.xlsx {flags}")
    other = read(shell.out / f"scores.{suffix}")
    assert list(other) == list(scores)
    assert other["b"].tolist() == table["b"][other["row"]].tolist()
    assert (other["source_row"][0], scores["source_row"][0]) == ("@A1", "'@A1")


def test_svmlight(shell, table):
    dump_svmlight_file(table[["a", "b"]], 2 * table["y"] - 1, "t.svm")
    _, summary, _ = shell.results(f"find t.svm --label label {QUICK}")
    assert summary["n_labeled"] == table["y"].sum()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ignore c", "no column 'c' for --ignore"),
        ("--keep c", "no column 'c' for --keep"),
        ("--type id=date", "not a date"),
        ("--encoding klingon", "no encoding"),
        ("--separator ;;", "one character"),
        ("--header-row 500", "Row 500"),
        ("--positive-ids plain.csv", "name it with --id"),
    ],
)
def test_flags_that_do_not_fit(shell, table, flags, message):
    assert message in shell.refusal(f"find plain.csv --label y {flags}")


def test_an_unknown_type_is_a_usage_error(shell):
    assert shell.run("find t.csv --label y --type a=colour --out out").exit_code == 2
