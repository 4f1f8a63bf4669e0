"""The pages agree with the list, keep rows apart, and leave nothing out in silence."""

import re

import numpy as np
import pandas as pd
import pytest

import halfknown
from halfknown import plots

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")

ASKED = (
    "On a scale from one to five, where five is the best, and thinking of the last twelve months, "
    "how would you rate "
)
QUESTIONS = [f"{ASKED}the {thing} of our service?" for thing in ("price", "speed", "quality")]
ADDRESS = "https://records.example/" + "archive/" * 10
NOTICE = "This message and its attachments are confidential. " * 8


@pytest.fixture
def show(browser, tmp_path):
    def opened(result):
        result.save(tmp_path)
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        return page

    with browser.new_context(offline=True, viewport={"width": 320, "height": 700}) as context:
        yield opened


def overlapping(n_rows=900):
    rng = np.random.default_rng(0)
    truth = rng.random(n_rows) < 0.3
    table = pd.DataFrame({name: rng.normal(truth) for name in ("a", "b", "c")})
    return table.assign(label=truth & (rng.random(n_rows) < 0.4)), truth


def numbers(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"method": "aapu"},
        {"method": "nnpu", "prior": 0.3, "biased_by": "a"},
        {"method": "upu", "prior": 0.3},
        {"method": "sar-em", "biased_by": "a"},
    ],
    ids=lambda how: how.get("method", "auto"),
)
def test_the_list_the_summary_the_text_and_the_page_agree(show, how):
    table, _ = overlapping()
    result = halfknown.find(table, label="label", top=150, jobs=1, **how)
    summary, chances, page = result.summary, result.scores["probability"], show(result)
    finds, alarms = (
        list(summary["cutoff"][key].values()) for key in ("true_finds", "false_alarms")
    )
    assert finds[0] == round(chances[:150].sum())
    assert finds[1] < finds[0] <= finds[2]
    assert alarms == [150 - finds[0], 150 - finds[2], 150 - finds[1]]
    assert summary["hidden_positives"] == round(chances.sum())
    curve = summary["reading_down"]
    sums = chances.cumsum().to_numpy()[np.subtract(curve["rows"], 1)]
    assert curve["estimate"] == pytest.approx(sums, abs=1e-5)

    [printed] = [line for line in repr(result).splitlines() if line.startswith("Flagged")]
    assert numbers(printed) == [150, 150, *finds, *alarms]
    assert page.inner_text("#flagged").startswith(printed)
    said = [page.inner_text(f"#{key}") for key in ("finds", "range", "alarms", "alarms-range")]
    assert numbers(" ".join(said)) == [*finds, *alarms]
    lines = {line.get_label(): line for line in plots.prior(result.model).axes[0].lines}
    drawn = np.interp(summary["prior"], *lines["In the top 150"].get_data())
    assert drawn == pytest.approx(finds[0], abs=1)
    if how.get("method", "").endswith("pu"):  # whose list and new rows have the same scores
        passing = result.model.predict(table[~table["label"]].drop(columns="label")).sum()
        assert passing == pytest.approx(150, abs=1)


def test_a_list_without_the_rows_that_two_tables_share_adds_up_too(show):
    table, _ = overlapping()
    known = table.pop("label")
    table["id"] = [f"case {row}" for row in table.index]
    result = halfknown.find(positives=table[known], unlabeled=table, id="id", prior=0.3, jobs=1)
    assert result.scores["probability"].sum() == pytest.approx(270 - known.sum())
    counts = [known.sum(), known.sum(), 900 - known.sum(), 900 + known.sum()]
    assert numbers(show(result).inner_text("#kinds")) == counts


@pytest.fixture(scope="module")
def survey():
    """With long ids, names and texts that differ only near their ends, and many columns."""
    rng, rows = np.random.default_rng(0), np.arange(400)
    truth = rows % 3 == 0
    table = {"id": [f"{ADDRESS}{row}" for row in rows]}
    table |= {question: rng.normal(1.5 * truth).round(1) for question in QUESTIONS}
    table["income"] = (2_649_123.22 + 1000 * rng.normal(2 * truth).round()).round(2)
    table["letter"] = [f"{NOTICE}Reference {row}. {NOTICE}The end." for row in rng.permutation(400)]
    table |= {f"extra {j}": rng.integers(2, size=400) for j in range(24)}
    table = pd.DataFrame(table | {"label": truth & (rows < 180)})
    return halfknown.find(table, label="label", id="id", prior=0.335, top=50, jobs=1), table


def test_what_is_shortened_stays_distinct_and_unfolds(show, survey):
    (result, table), page = survey, show(survey[0])
    top = result.scores.head(20)
    assert page.locator("#top td:first-child > bdi").all_inner_texts() == list(top["id"])
    assert set(QUESTIONS) <= set(page.locator("#important bdi").all_inner_texts())
    questions = set(page.locator(".reason summary").all_inner_texts())
    assert len(questions) == 3
    previews = page.locator(".preview summary").all_inner_texts()
    assert len(set(previews)) == 20
    assert all("…" in preview for preview in previews)
    page.locator(".preview summary").first.click()
    assert (
        page.locator(".preview").first.inner_text().strip() == table["letter"][top["row"].iloc[0]]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_numbers_are_whole_and_a_given_prior_is_no_finding(show, survey):
    page = show(survey[0])
    assert re.search(r"income: 26\d{5}\.22\b", page.inner_text("#top"))
    assert re.match(r"With your prior of 33\.5%, .* is not a finding", page.inner_text("h1"))
    assert "is not a finding" in repr(survey[0])
    assert "the first 10 of the 29 columns" in page.inner_text("#important")


def test_the_counts_of_rows_add_up(show, tmp_path):
    table, truth = overlapping(500)
    negative = table.index.isin(np.flatnonzero(~truth)[:7])
    checked = np.flatnonzero(~table["label"] & ~negative)[:30]
    n_known, n_yes = table["label"].sum(), truth[checked].sum()
    table["label"] = np.select([table["label"], negative], ["yes", "no"], "")
    pd.DataFrame({"row": checked, "positive": truth[checked]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    flags = {"positive": "yes", "negative": "no", "checked": tmp_path / "a.csv"}
    page = show(halfknown.find(table, label="label", jobs=1, **flags))
    counts = [n_known, 7, n_yes, 30 - n_yes, 463 - n_known, 500]
    assert numbers(page.inner_text("#kinds")) == counts


def test_print_has_the_bars_all_columns_and_whole_rows(show, survey):
    page = show(survey[0])
    columns = page.locator("#columns table")
    assert not columns.is_visible()
    page.emulate_media(media="print")
    assert columns.evaluate("table => table.checkVisibility()")
    styles = "(all, name) => [...new Set(all.map(each => getComputedStyle(each)[name]))]"
    assert page.locator(".bar div").evaluate_all(styles, "printColorAdjust") == ["exact"]
    assert page.locator("tr").evaluate_all(styles, "breakInside") == ["avoid"]


def test_every_class_shows_and_stays_under_its_heading(show):
    rng, truth = np.random.default_rng(0), np.arange(360) % 45
    names = np.array([f"Diseases of the {'musculoskeletal ' * (k % 8)}system {k}" for k in truth])
    table = pd.DataFrame(rng.normal(rng.normal(0, 9, (45, 4))[truth]), columns=list("abcd"))
    table["label"] = np.where(np.arange(360) < 180, names, "")
    priors = dict.fromkeys(names, 1 / 45)
    result = halfknown.classify(table, label="label", priors=priors, jobs=1)
    page = show(result)
    shown = page.locator("#top td:nth-child(2) bdi:not(summary bdi)").all_text_contents()
    assert set(shown) == set(names)
    assert ", and 33 more in the report." in repr(result)
    assert "Share that you gave" in page.inner_text("#classes")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    edges = "cells => new Set(cells.map(cell => cell.getBoundingClientRect().left)).size"
    for section in ("top", "doubtful", "classes"):
        for j in (1, 2, 3):
            assert page.locator(f"#{section} tr > :nth-child({j})").evaluate_all(edges) == 1


def test_a_plot_has_room_for_long_names_and_says_what_it_leaves_out():
    names = [*QUESTIONS, *(f"{ASKED * 3}{j}" for j in range(17))]
    figure = plots.important_columns(halfknown.Explanation(dict.fromkeys(names, 0.05), {}))
    figure.draw_without_rendering()
    [ax] = figure.axes
    labels = [label.get_text().replace("\n", " ") for label in ax.get_yticklabels()]
    assert (labels[:3], len(set(labels))) == (QUESTIONS, 15)
    assert "the first 15 of 20 columns" in ax.get_xlabel()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)
