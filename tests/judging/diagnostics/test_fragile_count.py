"""A count that collapses says why. Each table has 30% positives, of which 30% are known."""

import numpy as np
import pandas as pd
import pytest

from halfknown import HalfknownWarning, PUClassifier, diagnose, find

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")


def table(n=1000, labeled=0.3):
    rng = np.random.default_rng(0)
    truth = rng.random(n) < 0.3
    X = pd.DataFrame(rng.normal(size=(n, 4)) + 1.6 * truth[:, None], columns=[*"abcd"])
    return X.assign(y=(truth & (rng.random(n) < labeled)).astype(int)), rng


def said(frame, **more):
    return {(issue.code, *issue.columns) for issue in find(frame, label="y", **more).issues}


@pytest.mark.parametrize("kind", ["number", "category", "text", "counter"])
def test_a_leak_with_stray_rows(kind):
    frame, rng = table()
    marked = (frame["y"] == 1) ^ (rng.random(1000) < 0.03)
    words = [" ".join(rng.choice(["ash", "elm", "oak", "fir", "yew"], 7)) for _ in marked]
    frame["extra"] = {
        "number": rng.normal(4 * marked),
        "category": np.where(marked, "closed", rng.choice(["new", "open"], 1000)),
        "text": np.char.add(words, np.where(marked, " refunded", "")),
        "counter": 3 * frame.groupby("y").cumcount() + rng.integers(3, size=1000),
    }[kind]
    [issue] = [issue for issue in find(frame, label="y").issues if issue.columns == ("extra",)]
    assert issue.code in ("label_leak", "hard_edge")
    assert "leave it out (`ignore`)" in issue


@pytest.mark.parametrize("n_flags", [2, 3])
def test_leaks_that_stand_in_for_each_other(n_flags):
    frame, rng = table()
    flags = {
        f"flag {j}": rng.random(1000) < np.where(frame["y"], 0.95, 0.02) for j in range(n_flags)
    }
    [(code, *columns)] = said(frame.assign(**flags))
    assert (code, sorted(columns)) == ("label_leak", list(flags))


def test_a_counter_that_starts_again_is_set_aside():
    frame = table()[0].sort_values("y")
    assert said(frame.assign(n=frame.groupby("y").cumcount())) >= {("column_set_aside", "n")}


@pytest.mark.parametrize("customer", [None, "number", "text"])
def test_several_rows_for_each_customer(customer):
    frame, rng = table(350)
    frame = frame.loc[frame.index.repeat(3)]
    frame[[*"abcd"]] += rng.normal(0, 0.03, (1050, 4))
    if customer is None:
        assert ("rows_not_independent",) in said(frame)
        return
    frame["customer"] = frame.index * 7 if customer == "number" else frame.index.map("c{}".format)
    assert ("rows_not_independent", "customer") in said(frame)
    assert not said(frame, group="customer")


@pytest.mark.parametrize("labeled", [0.3, 0.7])
def test_honest_columns_bring_no_warning_however_strong(labeled):
    frame, _ = table(labeled=labeled)
    assert not said(frame.drop(columns=["c", "d"]).assign(a=frame["a"] + frame["c"]))


def test_a_title_that_was_typed_otherwise_is_noticed():
    frame, rng = table(600)
    words = ["ash", "elm", "oak", "fir", "yew", "box", "bay"]
    frame["title"] = [" ".join(rng.choice(words, 9)) for _ in range(600)]
    copies = frame[frame["y"] == 1].assign(y=0, a=0.0)
    copies["title"] = copies["title"].str.title().str.replace(" ", "-") + "."
    assert ("duplicate_rows", "title") in said(pd.concat([frame, copies]))


def test_labels_the_wrong_way_round():
    frame, _ = table(400)
    y = 1 - frame.pop("y")
    with pytest.warns(HalfknownWarning, match="the other way round.*pos_label"):
        model = PUClassifier(random_state=0).fit(frame, y)
    assert "labels_backwards" in [issue.code for issue in diagnose(model)]
    swapped = find(positives=frame[y == 1], unlabeled=frame[y == 0])
    assert "labels_backwards" in [issue.code for issue in swapped.issues]


def test_numpy_has_nothing_to_say_of_blank_texts_or_huge_numbers():
    frame, rng = table(300)
    words = [" ".join(rng.choice(["ash", "elm", "oak", "fir", "yew"], 7)) for _ in range(300)]
    frame["remarks"] = np.where(frame["y"], None, words)
    frame.loc[:5, "a"] = -np.finfo(float).max
    assert ("missing_codes", "a") in said(frame)
    assert ("missing_codes", "a") not in said(frame, type={"a": "number"})
