import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from halfknown.cli.app import app

FIND = "find data.csv --label label --id id"


@pytest.fixture(scope="module")
def found(tmp_path_factory, gaussians):
    folder = tmp_path_factory.mktemp("found")
    X, y, truth = gaussians(gap=3).sample(1500)
    ids = [f"{n:06}" for n in np.random.default_rng(0).permutation(9000)[:1500]]
    with chdir(folder):
        table = pd.DataFrame({"id": ids, "size": X[:, 0], "Positive": X[:, 1], "label": y})
        table.to_csv("data.csv", index=False, sep=";", decimal=",")
        assert not CliRunner().invoke(app, f"{FIND} --out out".split()).exit_code
    return folder, truth & (y == 0)


@pytest.fixture
def hidden(shell, found):
    shutil.copytree(found[0], ".", dirs_exist_ok=True)
    return found[1]


@pytest.fixture
def sheet(shell, hidden):
    assert "Drew 100 rows" in shell.run("audit out").output
    drawn = pd.read_csv("out/audit.csv", dtype={"id": str})
    return drawn.assign(positive=np.where(hidden[drawn.row], "yes", "no"))


def read_back(shell, sheet=None, flags=""):
    if sheet is not None:
        sheet.to_csv("out/audit.csv", index=False)
    result = shell.run(f"audit out {flags}")
    assert result.exit_code == 0, result.output
    return json.loads(Path("out/audit.json").read_text())


def refusal(shell, line):
    before = {path: path.read_bytes() for path in shell.out.iterdir()}
    result = shell.run(line)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert before == {path: path.read_bytes() for path in shell.out.iterdir()}
    return result.stderr


def test_the_sheet_shows_the_rows_but_not_the_scores(shell, hidden, sheet):
    assert list(sheet) == ["row", "id", "positive", "size", "source_Positive"]
    data = pd.read_csv("data.csv", sep=";", dtype=str).iloc[sheet.row]
    assert (list(sheet["size"]), list(sheet.id)) == (list(data["size"]), list(data.id))
    record = read_back(shell, sheet)
    top = pd.read_csv("out/scores.csv").row[: record["top"]]
    truths = {"precision": hidden[top].mean(), "hidden_positives": hidden.sum(), "prior": 0.3}
    for name, true in truths.items():
        assert record[name]["low"] <= true <= record[name]["high"]
    assert record["precision"]["high"] - record["precision"]["low"] < 0.2
    assert record["warnings"] == []


def test_a_spreadsheet_may_sort_it_and_save_it_its_own_way(shell, sheet):
    expected, blank = read_back(shell, sheet), sheet.assign(positive=None)
    saved = sheet.assign(id=sheet.id.astype(int), note="geprüft").sort_values("id")
    german = saved.assign(positive=np.where(saved.positive == "yes", "WAHR", " Nein"))
    german.to_csv("out/audit.csv", index=False, sep=";", encoding="cp1252", lineterminator="\r\n")
    assert read_back(shell) == expected
    saved.assign(positive=saved.positive == "yes").to_excel("out/audit.xlsx", index=False)
    assert read_back(shell, blank) == expected
    Path("out/audit.xlsx").rename("back.xlsx")
    assert read_back(shell, blank, "--checked back.xlsx") == expected
    Path("out/audit.csv").unlink()
    with chdir("out"):
        assert "lacks" in shell.run("audit .").output  # as no other folder is searched for the data
        Path("audit.csv").unlink()
        assert "lacks" not in shell.run("audit . --data ../data.csv").output  # the same rows again
    assert json.loads(Path("out/audit.json").read_text()) == expected


def test_half_a_sheet_gives_wider_intervals(shell, sheet):
    half = read_back(shell, sheet.assign(positive=sheet.positive.head(50)))
    assert (half["n_checked"], half["warnings"]) == (50, [])
    # A width also depends on the answers, so all are the same here.
    sheets = [sheet.assign(positive=np.where(sheet.index < n, "yes", "")) for n in (100, 50)]
    found = [read_back(shell, each)["precision"] for each in sheets]
    widths = [precision["high"] - precision["low"] for precision in found]
    assert widths[1] > 1.5 * widths[0]
    patchy = read_back(shell, sheet.assign(positive=sheet.positive.mask(sheet.index % 3 == 0, "?")))
    assert ["unsure" in patchy["warnings"][0], "skipped" in patchy["warnings"][1]] == [True, True]


def test_positives_that_the_model_cannot_see_raise_a_warning(shell, sheet):
    record = read_back(shell, sheet.assign(positive=sheet.positive.mask(sheet.index % 2 == 0, "y")))
    assert "easier to spot" in record["warnings"][0]
    advice = shell.run("audit out").stdout.split(" again with ")[-1].strip(".\n")
    assert advice == "--checked out/audit.csv"
    _, summary, output = shell.results(f"{FIND} {advice}")
    assert record["prior"]["low"] < summary["prior"] < record["prior"]["high"]
    assert summary["prior"] < summary["prior_upper_bound"]
    assert summary["count_rests_on"] == "checked rows"
    assert "than a random pick" not in output
    assert "than a random pick" in shell.results(f"{FIND} {advice} --labeling random")[2]


def test_reading_down_the_list_is_no_leak_and_counts_towards_the_recall(shell, hidden):
    read = pd.read_csv("out/scores.csv", dtype={"id": str}).head(280)
    read.assign(positive=hidden[read.row]).to_csv("read.csv", index=False)
    _, summary, output = shell.results(f"{FIND} --checked read.csv --recall 0.8")
    assert "give the label away" not in output
    assert "than a random pick" not in output
    assert f"counts the {summary['n_confirmed']} positives that you have checked" in output


def test_row_numbers_serve_only_while_the_file_is_unchanged(shell, sheet):
    sheet.drop(columns="id").to_csv("out/audit.csv", index=False)
    line = f"{FIND} --checked out/audit.csv --prior 0.3"
    assert shell.results(line)[1]["warnings"] == []
    pd.read_csv("data.csv", sep=";", dtype=str)[1:].to_csv("data.csv", sep=";", index=False)
    assert "The data has changed" in refusal(shell, f"{line} --out out")


def test_a_spoilt_sheet_is_refused(shell, sheet):
    spoilt = {
        "0 of the 100 rows answered": sheet.assign(positive=None),
        "Hardly any row": sheet.assign(positive=["no", *sheet.positive.replace("no", None)[1:]]),
        "'perhaps' in column": sheet.assign(positive=sheet.positive.replace("no", "perhaps")),
        "may mean either": sheet.assign(positive=sheet.positive.replace("no", "x")),
        "one column alone is sorted": sheet.assign(row=sorted(sheet.row)),
        "was not drawn": sheet.assign(row=sheet.row + 5000),
        "no column 'positive'": sheet.drop(columns="positive"),
        "two different answers": pd.concat([sheet, sheet.assign(positive="no")]),
    }
    for cause, table in spoilt.items():
        table.to_csv("out/audit.csv", index=False)
        assert cause in refusal(shell, "audit out")
    assert "drawn already" in refusal(shell, "audit out --size 50")
    Path("out/audit.json").write_text("{}")
    assert "damaged" in refusal(shell, "audit out")


def test_drawing_needs_the_list_and_loses_no_sample(shell, hidden):
    assert "folder that `find` wrote" in refusal(shell, "audit nowhere")
    assert "at least 10" in refusal(shell, "audit out --size 3")
    assert "not the file" in refusal(shell, "audit out --data out/scores.csv")
    Path("data.csv").rename("moved.csv")
    shell.run("audit out --size 30 --top 50 --format xlsx --data moved.csv")
    assert pd.read_excel("out/audit.xlsx").shape == (30, 5)
    Path("out/audit.xlsx").unlink()
    assert "records another sample" in refusal(shell, "audit out")
    pd.read_csv("out/scores.csv").sort_values("row").to_csv("out/scores.csv", index=False)
    assert "no longer as `find` wrote it" in refusal(shell, "audit out")


def test_checked_rows_go_into_the_next_fit_by_their_ids(shell, sheet):
    before = json.loads(Path("out/summary.json").read_text())
    read_back(shell, sheet)
    data = pd.read_csv("data.csv", sep=";", dtype=str)
    data.iloc[::-1].to_csv("data.csv", sep=";", index=False)
    scores, summary, _ = shell.results(f"{FIND} --checked out/audit.csv")
    assert set(scores.id) == set(data.id[data.label == "0"]) - set(sheet.id)
    assert (summary["n_checked"], summary["n_labeled"]) == (100, before["n_labeled"])
    assert summary["n_confirmed"] == (sheet.positive == "yes").sum()
    assert before["prior_interval"][0] < summary["prior"] < before["prior_interval"][1]
    assert "earlier list" in read_back(shell)["warnings"][0]


def test_checked_rows_that_contradict_a_sheet_or_a_label_are_refused(shell, sheet):
    sheet.to_csv("a.csv", index=False)
    sheet.assign(positive="no").to_csv("b.csv", index=False)
    line = f"{FIND} --out out --checked b.csv"
    assert "two different answers in b.csv and a.csv" in refusal(shell, f"{line} --checked a.csv")
    data = pd.read_csv("data.csv", sep=";", dtype=str)
    data[data.label == "1"][["id"]].assign(positive="no").to_csv("b.csv", index=False)
    assert "contradicts its label" in refusal(shell, line)


def test_the_suggested_command_works_with_a_blank_sheet_beside_the_filled_one(shell, sheet):
    sheet.to_excel("out/audit.xlsx", index=False)
    flags = shell.run("audit out").stdout.split("again with ")[1].removesuffix(".\n")
    _, summary, _ = shell.results(f"{FIND} {flags}")
    assert summary["n_checked"] == 100
