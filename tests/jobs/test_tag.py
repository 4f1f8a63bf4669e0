import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import halfknown
from halfknown.cli.app import app
from halfknown.core.errors import collecting_issues
from tests.estimators.test_multilabel import fruit

NAMES = np.array(["=red()", "<b>sweet</b>", "^rare$"])


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def table(n=1500):
    X, Y, truth = fruit(n)
    tags = ["; ".join(NAMES[row]) for row in Y.to_numpy()]
    return X.round(4).assign(key=[f"k{row}" for row in X.index], tags=tags), Y.to_numpy(), truth


def cells(scores):
    return np.asarray(scores["row"]), [list(NAMES).index(t.lstrip("'")) for t in scores["tag"]]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tag")
    table()[0].to_csv(folder / "t.csv", index=False)
    return folder, run(f"tag {folder}/t.csv --tags tags --id key --keep d --out {folder}")


def test_the_list_holds_the_missing_tags_best_first(done):
    (folder, said), (_, known, truth) = done, table()
    scores, summary = (
        pl.read_csv(folder / "scores.csv"),
        json.loads((folder / "summary.json").read_text()),
    )
    assert scores.columns == ["row", "key", "tag", "probability", "d"]
    assert scores["probability"].is_sorted(descending=True)
    assert scores["probability"].min() >= 0.1
    assert (scores["key"] == "k" + scores["row"].cast(str)).all()
    assert not known[cells(scores)].any()
    assert truth[cells(scores)].sum() > 0.97 * (truth & ~known).sum()
    assert truth[cells(scores)][:500].mean() > 0.97
    assert "'=red()" in scores["tag"]
    assert f"3 tags written {known.sum()} times" in said
    for j, name in enumerate(NAMES):
        about = summary["tags"][name]
        low, high = about["hidden_positives_interval"]
        assert about["n_labeled"] == known[:, j].sum()
        assert low <= (truth & ~known)[:, j].sum() <= high
    each = pl.read_csv(folder / "tag_summary.csv")
    assert each["n_listed"].sum() == summary["n_listed"] == len(scores)
    assert each["prior_low"].to_list() == [t["prior_interval"][0] for t in summary["tags"].values()]


def test_the_report_keeps_tags_as_text_and_its_slider_works(done, browser):
    page = browser.new_page()
    page.goto((done[0] / "report.html").as_uri())
    assert "<b>sweet</b>" in page.inner_text("#classes")
    assert page.inner_text("#least") == "50%"
    page.locator("#slider").fill("0")
    n_listed = len(pl.read_csv(done[0] / "scores.csv"))
    assert (page.inner_text("#least"), page.inner_text("#rows")) == ("10%", f"{n_listed:,}")


def test_score_applies_the_model_to_rows_without_tags(done, tmp_path):
    X, _, truth = fruit(300, seed=1)
    X.to_csv(tmp_path / "new.csv", index=False)
    run(f"score {done[0]}/model.halfknown {tmp_path}/new.csv --out {tmp_path}/s.parquet")
    scores = pd.read_parquet(tmp_path / "s.parquet")
    proba = scores[[f"probability_{name}" for name in NAMES]].to_numpy()
    assert ((proba > 0.5) == truth).mean() > 0.95
    listed = [set(cell.split("; ")) - {""} for cell in scores["predicted"].fillna("")]
    assert listed == [set(NAMES[row]) for row in proba > 0.5]


def test_other_commands_refuse_its_folder(done):
    assert "results of `tag`" in run(f"review {done[0]} --next 3", status=1)
    assert "no ranked list" in run(f"audit {done[0]}", status=1)


def test_a_frame_with_pairs_gives_what_the_file_gives(done):
    frame = table()[0].set_axis(range(100, 1600))
    pairs = frame.assign(tags=frame["tags"].str.split("; "))[["key", "tags"]].explode("tags")
    result = halfknown.tag(frame.drop(columns="tags"), pairs=pairs, id="key")
    scores = pl.read_csv(done[0] / "scores.csv")
    assert result.scores["probability"].tolist() == pytest.approx(scores["probability"].to_list())
    assert result.scores.index.tolist() == (scores["row"] + 100).to_list()
    assert repr(result) in done[1]


def test_a_leak_a_given_prior_and_a_list_without_rows(tmp_path):
    frame, known, _ = table(600)
    frame["curated"] = np.where(known.any(axis=1), "yes", "no")
    with collecting_issues():
        settings = {"priors": {"=RED()": 0.3}, "min_probability": 1 - 1e-12, "out": tmp_path}
        result = halfknown.tag(frame.drop(columns="a"), tags="tags", id="key", **settings)
    assert [issue.columns for issue in result.issues if issue.code == "label_leak"] == [
        ("curated",)
    ]
    assert result.summary["tags"]["=red()"]["prior"] == pytest.approx(0.3)
    assert (tmp_path / "scores.csv").read_text() == "row,key,tag,probability\n"


def test_a_large_table_is_sampled_and_every_row_is_scored(tmp_path, monkeypatch):
    """However it is cut into partitions. The rows are sorted, so that most parts have no list."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("halfknown.tables.formats.parts.LARGE", 1_000)
    monkeypatch.setattr("halfknown.tables.tag_dataset.MAX_ROWS", 1500)
    monkeypatch.setattr("halfknown.jobs.sorting.BUCKET_SIZE", 700)
    monkeypatch.setattr("halfknown.jobs.missing_tags._CELLS", 600)
    frame, known, truth = table(4000)
    order = np.argsort(known.sum(axis=1), kind="stable")
    frame.iloc[order].to_csv("t.csv", index=False)
    known, truth, lists = known[order], truth[order], []
    for size in (30_000, 90_000):
        monkeypatch.setattr("halfknown.tables.formats.parts.PARTITION_SIZE", size)
        assert "weighted sample" in run("tag t.csv --tags tags --id key --out out")
        lists.append(pl.read_csv("out/scores.csv"))
    scores, summary = lists[0], json.loads(Path("out/summary.json").read_text())
    assert lists[1]["probability"].to_numpy() == pytest.approx(scores["probability"], abs=1e-5)
    assert (summary["n_rows"], summary["n_labeled"]) == (4000, known.sum())
    assert scores["probability"].is_sorted(descending=True)
    assert not scores.select("row", "tag").is_duplicated().any()
    assert not known[cells(scores)].any()
    assert truth[cells(scores)].sum() > 0.97 * (truth & ~known).sum()
    assert scores["probability"].sum() == pytest.approx((truth & ~known).sum(), rel=0.2)
