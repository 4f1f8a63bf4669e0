import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from halfknown import PUClassifier, choose_cutoff, load, save
from halfknown.core.executors import in_this_process
from halfknown.jobs.sorting import Dividers, SortedList

SAMPLED = (100, 100, 800)


def assert_same(found, expected):
    (scores, summary), (whole_scores, whole) = found, expected
    assert summary["files"][0].pop("n_pieces") > 1
    assert "n_pieces" not in whole["files"][0]
    assert (scores.columns, scores.rows()) == (whole_scores.columns, whole_scores.rows())
    for key in whole.keys() - {"files"}:
        assert summary[key] == whole[key], key
    assert [about["crc32"] for about in summary["files"]] == [a["crc32"] for a in whole["files"]]


@pytest.mark.parametrize(
    "flags",
    [
        "a.csv --label y --id id --keep town,z,n --top 900 --format parquet",
        "a.parquet --label y --group n --keep day,z --recall 0.8 --prior 0.2",
        "a.csv --positive-ids ids.txt --id id --ignore y --miss-cost 3 --false-alarm-cost 1",
        "--positives p.csv --unlabeled a.csv --ignore y,n",
        "--positives p.csv --unlabeled a.csv --ignore y,n --id id --sampling censoring",
    ],
)
def test_where_the_sample_is_every_row_the_results_are_those_of_the_whole_file(bench, flags):
    frame, _ = bench.table()
    frame.write_parquet("a.parquet")
    flawed = pl.when(pl.col("n") % 900 == 899).then(pl.lit("oops")).otherwise("z").alias("z")
    frame.with_columns(flawed).write_csv("a.csv")
    frame.filter(y=1).write_csv("p.csv")
    Path("ids.txt").write_text("\n".join([*frame.filter(y=1)["id"].str.to_uppercase(), "gone"]))
    assert_same(bench.find(flags), bench.find(f"{flags} --whole", "whole"))
    if "--format" in flags:
        assert_frame_equal(*(pl.read_parquet(f"{out}/scores.parquet") for out in ("out", "whole")))


@pytest.mark.parametrize("data", ["a.parquet", "a.csv"])
def test_odd_names_and_types_come_through_as_from_the_whole_file(bench, data):
    frame, truth = bench.table(900)
    words = np.random.default_rng(0).choice(["late", "paid", "moved", "new", "old"], (900, 6))
    marks = np.select([frame["y"] == 1, ~truth & (np.arange(900) % 9 == 0)], ["yes", "no"], "")
    frame = frame.with_columns(
        pl.col("town").cast(pl.Categorical),
        y=marks,
        flagged=pl.Series([" ".join(row) for row in words]),
        row=(pl.col("n") % 7).cast(float),
        v=pl.concat_list("x", "z") if "parquet" in data else pl.lit("=1+1"),
    ).rename({"z": "^z$", "id": "probability"})
    frame.write_parquet(data) if "parquet" in data else frame.write_csv(data)
    flags = f"{data} --label y --negative no --id probability --keep ^z$,row,flagged,town --top 5"
    flags += " --format parquet"
    assert_same(bench.find(flags), bench.find(f"{flags} --whole", "whole"))
    one, other = (pl.read_parquet(f"{out}/scores.parquet") for out in ("out", "whole"))
    assert (one.schema, one.rows()) == (other.schema, other.rows())


def test_score_takes_a_model_that_knows_no_column_names(bench):
    frame, _ = bench.table()
    X = frame.select("x", "z")
    save(model := PUClassifier(random_state=0).fit(X.to_numpy(), frame["y"]), "m.halfknown")
    bench.sizes(piece=5_000)
    X.write_csv("a.csv", include_header=False)
    bench.run("score m.halfknown a.csv --header-row 0 --out s.parquet")
    found = pl.read_parquet("s.parquet")["probability"].to_numpy()
    assert found == pytest.approx(model.predict_proba(X.to_numpy())[:, 1], abs=1e-5)


def test_a_sample_gives_the_counts_and_probabilities_of_the_whole_table(bench):
    frame, truth = bench.table(30_000, prior=0.1)
    frame.write_csv("a.csv")
    bench.sizes(200_000, (400, 400, 3_000))
    scores, summary = bench.find("a.csv --label y --id id --top 1000")
    n_known, hits = frame["y"].sum(), truth[scores["row"]]
    assert sorted(scores["row"]) == list(range(n_known, 30_000))
    assert scores["id"].equals(frame["id"][scores["row"]])
    assert scores["probability"].is_sorted(descending=True)
    assert scores["flagged"].to_list() == [True] * 1_000 + [False] * (len(scores) - 1_000)
    counts = [summary[f"n_{name}"] for name in ("rows", "labeled", "unlabeled", "sampled")]
    assert counts == [30_000, n_known, len(scores), 3_400]
    assert [(i["code"], i["columns"]) for i in summary["issues"]] == [("column_set_aside", ["n"])]
    assert summary["prior"] == pytest.approx(truth.mean(), rel=0.15)
    low, high = summary["hidden_positives_interval"]
    assert low < hits.sum() < high
    # The one learner of these tests counts a little low, with or without a sample.
    whole, _ = bench.find("a.csv --label y --id id --whole", "whole")
    assert scores["probability"].sum() == pytest.approx(whole["probability"].sum(), rel=0.15)
    assert roc_auc_score(hits, scores["probability"]) > 0.99
    curve = summary["reading_down"]
    at = curve["rows"].index(2_500)
    assert curve["low"][at] < hits[:2_500].sum() < curve["high"][at]
    assert curve["estimate"][at] == pytest.approx(scores["probability"][:2_500].sum(), abs=0.1)
    assert summary["cutoff"]["n_flagged"] == 1_000
    assert {reason["row"] for reason in summary["reasons"]} == set(scores["row"][:20])
    assert all(r["value"] == frame[r["row"], "x"] for r in summary["reasons"] if r["column"] == "x")
    assert scores["id"][0] in Path("out/report.html").read_text()

    model = load("out/model.halfknown")
    assert len(model.hidden_proba_) == len(model.sample_) == 3_400
    with pytest.raises(ValueError, match="only a sample"):
        choose_cutoff(model, top=5)
    frame.sample(3_000, seed=0).write_csv("new.csv")
    assert "Warning" not in bench.run("score out/model.halfknown new.csv --out new_scores.csv")


def test_how_the_table_is_cut_makes_no_difference(bench):
    frame, _ = bench.table()
    frame.write_csv("a.csv")
    Path("parts").mkdir()
    for j, part in enumerate(frame.iter_slices(450)):
        part.write_parquet(f"parts/{j}.parquet")
    bench.sizes(most=SAMPLED)
    (one, _), (other, _) = (bench.find(f"{data} --label y") for data in ("a.csv", "parts"))
    assert_frame_equal(one.sort("row"), other.sort("row"), abs_tol=1e-5)


def test_equal_scores_keep_their_order_across_pieces_and_buckets(bench):
    log_odds = np.random.default_rng(0).integers(3, size=5_000).astype(float)
    order = np.argsort(-log_odds, kind="stable")
    dividers = Dividers.from_sample(log_odds[order[::10]], order[::10], 5_000)
    chunks = pl.DataFrame({"row": range(5_000), "log_odds": log_odds}).iter_slices(1_000)
    runs = [dividers.store(chunk, Path.cwd()) for chunk in chunks]
    whole = SortedList.merged(runs, in_this_process, Path.cwd())
    assert max(bucket.n_rows for bucket in whole.buckets) == 700
    assert pl.concat(pl.read_ipc(b.chunk) for b in whole.buckets)["row"].to_list() == order.tolist()


def test_rows_outside_the_sample_are_held_out_with_their_group(bench):
    frame, _ = bench.table(60, prior=0.5, labeled=0.5)
    pl.concat([frame] * 50).write_csv("a.csv")
    bench.sizes(most=(300, 300, 600))
    scores, _ = bench.find("a.csv --label y --id id")
    assert scores.group_by("id").agg(pl.col("probability").std())["probability"].max() < 1e-6


def test_warnings_count_every_row_and_not_just_the_sample(bench):
    frame, _ = bench.table(10_000)
    known = frame.filter(y=1)
    frame = pl.concat([frame, known.with_columns(y=pl.lit(0, pl.Int64))]).drop("id", "n")
    late = pl.when(pl.int_range(pl.len()).is_in([7_000, 9_000])).then(pl.lit("oops"))
    frame.with_columns(late.otherwise("z").alias("z")).write_csv("a.csv")
    bench.sizes(100_000, (10**6, 10**6, 500))
    _, summary = bench.find("a.csv --label y")
    said = " ".join(summary["warnings"])
    assert "'oops' in column 'z' of a.csv, row 7000 (counting from 0)" in said
    assert "(2 such in all)" in said
    assert summary["columns"]["z"]["n_missing"] == 2
    assert f"{len(known)} of the {len(known)} known positives equal an unlabeled row" in said
    assert "give the label away" not in said


def test_a_sample_with_hardly_a_hidden_positive_brings_a_warning(bench):
    bench.table(prior=0.05, labeled=0.5)[0].write_csv("a.csv")
    bench.sizes(most=(100, 100, 200))
    said = bench.run("find a.csv --label y --out out")
    assert "rest on a sample of 200 unlabeled rows" in said
    assert "Learnt from a weighted sample of 2" in said


@pytest.mark.parametrize("flags", ["", "--id id"])
def test_positives_that_also_stand_among_the_unlabeled_are_all_found(bench, flags):
    frame, _ = bench.table(5_000)
    frame.drop("y", "n").write_csv("u.csv")
    frame.filter(y=1).drop("y", "n").write_csv("p.csv")
    bench.sizes(most=SAMPLED)
    scores, summary = bench.find(f"--positives p.csv --unlabeled u.csv {flags}")
    assert sorted(scores["row"]) == list(range(frame["y"].sum(), 5_000))
    assert summary["n_confirmed"] == summary["n_labeled"] == frame["y"].sum()
    assert summary["prior"] == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("flags", ["", "--id id"])
def test_an_audit_shows_its_rows_and_the_next_fit_learns_from_them(bench, flags):
    frame, truth = bench.table()
    Path("parts").mkdir()
    for j, part in enumerate(frame.iter_slices(800)):
        part.write_csv(f"parts/{j}.csv")
    bench.sizes(most=SAMPLED)
    before, _ = bench.find(f"parts --label y {flags}")
    bench.run("audit out")
    sheet = pl.read_csv("out/audit.csv")
    assert sheet["x"].equals(frame["x"][sheet["row"]])
    sheet.with_columns(positive=truth[sheet["row"]]).write_csv("out/audit.csv")
    bench.run("audit out --checked out/audit.csv")
    assert json.loads(Path("out/audit.json").read_text())["n_checked"] == 100
    after, summary = bench.find(f"parts --label y {flags} --checked out/audit.csv", "next")
    assert set(before["row"]) - set(after["row"]) == set(sheet["row"])
    assert (summary["n_checked"], summary["n_unlabeled"]) == (100, len(after))
    assert summary["n_confirmed"] == truth[sheet["row"]].sum()
    assert not any("row number" in warning for warning in summary["warnings"])


@pytest.mark.parametrize("command", ["find a.csv --top 50", "classify a.csv"])
def test_score_gives_what_it_gives_for_the_whole_file(bench, command):
    frame, truth = bench.table(200)
    kinds = np.where(np.arange(200) % 4, None, np.where(truth, "cat", "dog")).tolist()
    (frame if "find" in command else frame.with_columns(y=pl.Series(kinds))).write_csv("a.csv")
    more = "--whole" if "find" in command else "--method supervised"
    bench.run(f"{command} {more} --label y --id id --out out")
    new = bench.table(seed=1)[0].with_columns(pl.col("z") + 3).rename({"x": "X"})
    new.write_csv("new.csv", separator=";", decimal_comma=True)
    line = "score out/model.halfknown new.csv --keep n,town --out"
    said, whole = bench.run(f"{line} a/s.csv"), bench.run(f"{line} b/s.csv --whole")
    assert "drifted" in said
    assert said == whole.replace("b/s.csv", "a/s.csv")
    assert_frame_equal(pl.read_csv("a/s.csv"), pl.read_csv("b/s.csv"))
    bench.run(f"{line} a/s.xlsx")
    assert pl.read_excel("a/s.xlsx")["id"].equals(new["id"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("a.csv --label y --method nnpu", "--method nnpu needs all of a.csv in memory"),
        ("a.csv --label y --embed town", "--embed needs all of a.csv in memory"),
        ("a.csv --label why", "There is no column 'why'"),
        (
            "infinite.csv --label y",
            "column 'z' of infinite.csv, row 1999 (counting from 0), is inf",
        ),
        ("--positives a.csv --unlabeled a.csv --whole --scheduler x", "leave out it or"),
        ("--positives texts --unlabeled a.csv", "two folders or two tables"),
        ("code.csv --label y", "column 'z' of code.csv have leading zeros"),
    ],
)
def test_what_cannot_be_done_in_pieces_is_refused(bench, flags, cause):
    frame = bench.table()[0].with_columns(z=(pl.col("z").abs() * 9).cast(int).cast(str))
    bench.sizes(most=(50, 50, 100))
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("a")
    for name, cell in {"a": "1", "infinite": "inf", "code": "007"}.items():
        frame[1_999, "z"] = cell
        frame.write_csv(f"{name}.csv")
    assert cause in bench.refusal(f"find {flags}")


def test_a_failure_late_in_the_work_leaves_earlier_results_alone(bench, monkeypatch):
    bench.table()[0].write_csv("a.csv")
    bench.find("a.csv --label y")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("halfknown.jobs.result_table.write_scores", full)
    assert "No space left" in bench.run("find a.csv --label y --seed 1 --out out", status=1)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    "flags",
    [
        "--biased-by amount --ignore chance,confirmed",
        "--propensity chance --ignore confirmed",
        "--time-column opened --labeled-at confirmed --biased-by amount --ignore chance",
    ],
)
def test_rows_outside_the_sample_are_corrected_for_a_bias_like_those_inside(bench, claims, flags):
    data = claims(9000)
    y, dates = data.delayed(mean=150 if "time" in flags else 0)
    y &= data.labels(data.by_amount)
    table = data.X.assign(y=y, chance=data.by_amount, confirmed=dates.where(y == 1))
    table.to_csv("a.csv", index=False)
    bench.sizes(piece=100_000, most=(500, 100, 2500))
    scores, summary = bench.find(f"a.csv --label y {flags}")
    assert summary["n_sampled"] < 3100
    assert summary["hidden_positives"] == pytest.approx(data.hidden(y), rel=0.2)
    rows, proba = scores["row"].to_numpy(), scores["probability"].to_numpy()
    for part in (data.by_amount[rows] < 0.1, data.by_amount[rows] > 0.3):
        assert proba[part].mean() == pytest.approx(data.truth[rows][part].mean(), abs=0.05)


def test_a_bad_propensity_outside_the_sample_is_found(bench, claims):
    data = claims()
    chance = np.where(np.arange(4000) == 3210, 1.5, data.by_amount)
    y = data.labels(data.by_amount) * (chance < 1)
    data.X.assign(y=y, chance=chance).to_csv("a.csv", index=False)
    bench.sizes(most=SAMPLED)
    assert "row 3210 (counting from 0) is 1.5" in bench.refusal(
        "find a.csv --label y --propensity chance"
    )


def test_a_review_of_a_large_table_holds_the_top_of_its_list(bench):
    frame, truth = bench.table()
    frame.write_parquet("a.parquet")
    bench.sizes(most=SAMPLED)
    bench.patch.setattr("halfknown.jobs.reviewing.folder.TOP_ROWS", 300)
    before, _ = bench.find("a.parquet --label y --id id --ignore n")
    for number in (1, 2):
        bench.run("review out --next 100")
        sheet = pl.read_csv(path := f"out/review-{number}.csv")
        assert sheet["id"].equals(frame["id"].gather(sheet["row"]))
        assert truth[sheet["row"]].mean() > 0.9
        sheet.with_columns(positive=truth[sheet["row"]]).write_csv(path)
    assert f"Checked 200 of {len(before):,} rows" in bench.run("review out --update")
    after = pl.read_csv("out/scores.csv")
    low, high = json.loads(Path("out/summary.json").read_text())["hidden_positives_interval"]
    assert len(after) == len(before) - 200
    assert low <= truth[after["row"]].sum() <= high
    assert "give --whole" in bench.run("review out --proof", status=1)
