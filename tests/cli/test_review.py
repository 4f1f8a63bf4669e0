"""`halfknown review` without a browser."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from halfknown import load

START = "review data.csv --label label --id id --out out"
WORDS = {True: "yes", False: "no"}


@pytest.fixture
def table(shell, gaussians):
    """Each id says whether its row is positive."""
    X, y, truth = gaussians(prior=0.25).sample(300, labeled=0.4)
    ids = [f"{WORDS[positive]}-{row}" for row, positive in enumerate(truth)]
    table = pd.DataFrame({"id": ids, "a": X[:, 0].round(4), "b": X[:, 1].round(4), "label": y})
    table.to_csv("data.csv", index=False)
    return table


def says(shell, line, code=0):
    result = shell.run(line)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


def fill(number):
    sheet = pd.read_csv(f"out/review-{number}.csv")
    sheet["positive"] = sheet["id"].str.split("-").str[0]
    sheet.to_csv(f"out/review-{number}.csv", index=False)
    return sheet


def exported(shell):
    says(shell, "review out --export all.csv")
    return pd.read_csv("all.csv")


@pytest.fixture
def answered(shell, table):
    says(shell, f"{START} --next 20")
    sheet = fill(1)
    assert "Read 20 new answers" in says(shell, "review out --next 0")
    return sheet


def test_sheets_lead_to_a_stop_a_proof_and_new_results(shell, table):
    shell.results("find data.csv --label label --id id")
    sheets = []
    while "You may stop" not in (output := says(shell, "review out --next 40")):
        sheets.append(fill(len(sheets) + 1))
    assert "halfknown review out --proof" in output
    says(shell, "review out --proof")
    sheets.append(fill(len(sheets) + 2))
    assert "with 90% confidence" in says(shell, "review out --update")
    checked, scores = pd.concat(sheets), pd.read_csv("out/scores.csv")
    summary = json.loads(Path("out/summary.json").read_text())
    assert sorted([*checked["id"], *scores["id"]]) == sorted(table["id"][table["label"] == 0])
    assert summary["hidden_positives"] <= 2
    assert summary["review"]["statement"][0].startswith(f"Checked {len(checked)} of")
    assert summary["review"]["statement"][0] in Path("out/report.html").read_text("utf-8")
    truth = table["id"].str.startswith("yes")
    assert np.mean(load("out/model.halfknown").predict(table[["a", "b"]]) == truth) > 0.95


def test_it_starts_from_one_known_positive_and_remembers_the_goal(shell, table):
    table.assign(label=table.index == table["label"].argmax()).to_csv("data.csv", index=False)
    says(shell, f"{START} --goal count --next 30")
    fill(1)
    assert "from at least 50 drawn rows" in says(shell, "review out --next 30")
    assert set(exported(shell)["picked"]) == {"chance"}


def test_an_untouched_sheet_is_given_again_and_blanks_are_not_noes(shell, table):
    for line in (f"{START} --next 20", "review out --next 20"):
        assert "review-1.csv" in says(shell, line)
    fill(1)[:5].to_csv("out/review-1.csv", index=False)
    output = says(shell, "review out --next 20")
    assert "review-1 has 15 blanks" in output
    assert "Checked 5 of" in output


def test_a_sorted_sheet_saved_from_excel_with_a_correction(shell, answered):
    answered["note"] = ["look again", *[None] * 19]
    answered.loc[0, "positive"] = " Unsure"
    answered.sort_values("a").to_excel("out/review-1.xlsx", index=False)
    assert "two different answers" in says(shell, "review out --next 5", code=1)
    Path("out/review-1.csv").unlink()
    output = says(shell, "review out --next 5")
    assert "Read 1 new answer from" in output
    assert "review-2.xlsx" in output
    last = exported(shell).iloc[-1]
    assert [*last[["id", "positive", "note"]]] == [answered["id"][0], "unsure", "look again"]


def test_of_a_sheet_with_a_typo_nothing_is_taken(shell, table):
    says(shell, f"{START} --next 20")
    fill(1).assign(positive=["yes"] * 19 + ["yse"]).to_csv("out/review-1.csv", index=False)
    assert "'yse'" in says(shell, "review out --next 20", code=1)
    fill(1)
    assert "Read 20 new answers" in says(shell, "review out --next 0")


def test_a_count_from_the_yeses_alone_is_no_reason_to_stop(shell, table):
    says(shell, f"{START} --goal count --next 200")
    sheet = fill(1)
    sheet[sheet["positive"] == "yes"].to_csv("out/review-1.csv", index=False)
    output = says(shell, "review out --next 0")
    assert "You may stop" not in output
    assert "so it may be far off" in output
    assert "A blank counts as not checked" in output


def test_a_second_sheet_does_not_overwrite_the_first_unseen(shell, table):
    for size in (3, 4):
        says(shell, f"{START} --next {size}")
    fill(1).assign(note="sure").to_csv("out/review-1.csv", index=False)
    fill(2).assign(positive=["no", "yes", "yes", "yes"]).to_csv("out/review-2.csv", index=False)
    for _ in range(2):
        assert "in review-2 were not taken" in says(shell, "review out --next 0")
    export = exported(shell)
    assert (set(export["positive"]), export["note"].count()) == ({"yes"}, 3)


def test_a_line_that_the_user_adds_must_surely_name_one_row(shell, table, answered):
    others = table[(table["label"] == 0) & ~table["id"].isin(answered["id"])]

    def add(**line):
        added = pd.DataFrame([{**line, "positive": "no"}])
        pd.concat([answered, added]).to_csv("out/review-1.csv", index=False)

    add(row=others.index[0], id="mistyped")
    assert "is not surely one row" in says(shell, "review out --next 0", code=1)
    add(id=others["id"].iloc[0])
    assert [*exported(shell).iloc[-1][["row", "picked"]]] == [others.index[0], "hand"]


def test_a_sheet_under_another_name_is_named(shell, answered):
    shutil.copy("out/review-1.csv", "out/review-1 (1).csv")
    assert "'review-1 (1).csv' in out was not read" in says(shell, "review out --next 0")


def test_a_flag_can_be_set_back(shell, table):
    assert "by your prior" in says(shell, f"{START} --prior 0.3 --next 0")
    assert "by your prior" in says(shell, "review out --next 0")
    assert "probably" in says(shell, "review out --prior auto --next 0")


def test_a_new_find_keeps_the_answers(shell, answered):
    Path("out/review-1.csv").unlink()
    _, summary, _ = shell.results("find data.csv --label label --id id --ignore b")
    assert "review_not_used" in [issue["code"] for issue in summary["issues"]]
    assert "Checked 20 of" in says(shell, "review out --next 0")


def test_no_other_folder_is_searched_for_the_data_of_find(shell, table):
    shell.results("find data.csv --label label --id id")
    with chdir("out"):
        assert "run this where `find` ran" in says(shell, "review . --next 0", code=1)
        assert "Checked 0 of" in says(shell, "review . --data ../data.csv --next 0")
    assert "Checked 0 of" in says(shell, "review out --next 0")


def test_the_data_and_the_folder_can_be_moved(shell, answered):
    Path("new").mkdir()
    for name in ("data.csv", "out"):
        shutil.move(name, "new")
    assert "Checked 20 of" in says(shell, "review new/out --next 0")
    shutil.move("new/data.csv", "other.csv")
    assert "say where it is now with --data" in says(shell, "review new/out --next 0", code=1)
    assert "Checked 20 of" in says(shell, "review new/out --data other.csv --next 0")


@pytest.mark.parametrize("flags", ["--id id", "--ignore id"])
def test_answers_follow_their_rows_through_a_change_of_the_data(shell, table, flags):
    says(shell, f"review data.csv --label label {flags} --out out --next 20")
    sheet = fill(1)
    changed = table[table["id"] != sheet["id"][0]].sample(frac=1, random_state=0)
    changed.to_csv("data.csv", index=False)
    output = says(shell, "review out --next 0")
    assert "data.csv has changed" in output
    assert "Checked 19 of" in output
    assert "match no one row" in says(shell, "review out --next 0")
    export = exported(shell)
    assert export["row"].isna().tolist() == [True] + [False] * 19
    assert changed["id"].iloc[export["row"][1:]].tolist() == sheet["id"][1:].tolist()


def test_an_id_that_has_gone_to_another_row_takes_no_answer_along(shell, table, answered):
    table.assign(id=np.roll(table["id"], 1)).to_csv("data.csv", index=False)
    output = says(shell, "review out --next 0")
    assert "match no one row" in output
    assert "Checked 0 of" in output


@pytest.mark.parametrize("renumbered", [False, True])
def test_edited_rows_are_told_from_strangers_that_share_most_cells(shell, table, renumbered):
    rng = np.random.default_rng(0)
    table = table.drop(columns="b").assign(id=table.index, a=table["a"].round(1), age=1)
    table[[*"cdefghijklmnopqr"]] = rng.choice(["u", "v", "w"], (300, 16), p=[0.6, 0.3, 0.1])
    table.to_csv("data.csv", index=False)
    says(shell, f"{START} --next 40")
    sheet = pd.read_csv("out/review-1.csv").assign(positive="no")
    sheet.to_csv("out/review-1.csv", index=False)
    changed = table[::-1].assign(age=2)
    changed.assign(**{"id": range(300)} if renumbered else {}).to_csv("data.csv", index=False)
    assert f"Checked {0 if renumbered else 40} of" in says(shell, "review out --next 0")


@pytest.mark.parametrize("flags", ["--id id", "--ignore id"])
def test_a_stop_outlasts_sorting_but_not_new_rows(shell, table, flags):
    says(shell, f"review data.csv --label label {flags} --out out --next 200")
    unchecked = ~table["id"].isin(fill(1)["id"]) & (table["label"] == 0)
    table[::-1].to_csv("data.csv", index=False)
    assert "You may stop" in says(shell, "review out --next 0")
    table.loc[unchecked, "id"] += "-new"
    table.loc[unchecked, "a"] += 6
    table.to_csv("data.csv", index=False)
    assert "You may stop" not in says(shell, "review out --next 0")


def test_answers_that_were_copied_into_the_labels_still_count_as_found(shell, table, answered):
    before = says(shell, "review out --next 0")
    found = table["id"].isin(answered["id"][answered["positive"] == "yes"])
    table.assign(label=table["label"] | found).to_csv("data.csv", index=False)
    assert says(shell, "review out --next 0").endswith(before)


def test_an_answer_against_a_new_label_is_named(shell, table, answered):
    answered.assign(positive="no").to_csv("out/review-1.csv", index=False)
    says(shell, "review out --next 0")
    label = table["label"] | (table["id"] == answered["id"][0])
    table.assign(label=label).to_csv("data.csv", index=False)
    assert f"{answered['id'][0]}' contradict the labels" in says(shell, "review out --next 0")


def test_two_files(shell, table):
    known = table.pop("label") == 1
    table[known].to_csv("known.csv", index=False)
    table[~known].to_csv("rest.csv", index=False)
    shell.results("find --positives known.csv --unlabeled rest.csv --id id")
    says(shell, "review out --next 20")
    n_found = (fill(1)["positive"] == "yes").sum()
    assert f"20 of {sum(~known)} rows: {n_found} positive" in says(shell, "review out --update")
    assert len(pd.read_csv("out/scores.csv")) == sum(~known) - 20


def test_text_stays_text_in_each_export(shell, table):
    title = "=1+1 Über\nER  - \nTY  - BOOK"
    table.assign(Title=title, Authors="Ames, B.; Cho, D.").to_csv("data.csv", index=False)
    says(shell, f"{START} --next 3")
    sheet = fill(1)
    sheet.assign(note="@SUM(A1)").to_csv("out/review-1.csv", index=False)
    assert not {exported(shell)[name][0][0] for name in ("Title", "note")} & set("=@")
    for kind in ("xlsx", "ris"):
        says(shell, f"review out --export all.{kind}")
    cells = {c.value: c.data_type for c in openpyxl.load_workbook("all.xlsx").active[2]}
    assert (cells[title], cells["@SUM(A1)"]) == ("s", "s")
    references = Path("all.ris").read_text("utf-8").strip().split("\n\n")
    assert len(references) == 3
    assert references[0].splitlines() == [
        "TY  - JOUR",
        f"ID  - {sheet['id'][0]}",
        "TI  - =1+1 Über ER - TY - BOOK",
        "AU  - Ames, B.",
        "AU  - Cho, D.",
        f"KW  - halfknown: {sheet['positive'][0]}",
        "N1  - @SUM(A1)",
        "ER  - ",
    ]


def test_refusals(shell, answered):
    for line, message in {
        "out --export data.csv": "would overwrite data.csv",
        "out --export out/review-1.csv": "would overwrite",
        "out --export all.ris": "name its column of titles 'title'",
        "out --export all.doc": "use .csv or .xlsx",
        "out --recall 95 --next 5": "--recall",
        "out --proof": "go on until the review says that you may stop",
        "out --label a --next 5": "are for --label label, and not for --label a",
        "out --goal count --proof": "give --goal find",
        "data.csv --label label": "a folder as --out",
        "nowhere": "nowhere is no folder",
    }.items():
        assert message in says(shell, f"review {line}", code=1)
    assert "Checked 20 of" in says(shell, "review out --next 0")
