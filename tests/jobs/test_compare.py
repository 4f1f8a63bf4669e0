"""`compare`, mostly with quick stand-ins for the real methods."""

import csv
import re
from html import unescape
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markdown import markdown
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import halfknown
from halfknown import HalfknownError, PUClassifier, compare, hide_labels
from halfknown.cli.app import app
from halfknown.estimators import fitting
from halfknown.jobs.comparing.methods import chosen_methods
from halfknown.risk.pu import PU_METHODS

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")


class Rule(PUClassifier):
    """Scores a row by its column `a`, or by `size` if `time_limit` is set. Notes what it sees."""

    fits: ClassVar[list] = []

    def fit(self, X, y, *, groups=None, propensity=None, known_negative=None):
        self.prior_, self.train, self.y = self.prior, X.features, y
        self.fits.append(self)
        return self

    def decision_function(self, X):
        self.test = X.features
        return X.features["size" if self.time_limit else "a"].to_numpy() - 1.5


class FailsLater(Rule):
    def fit(self, X, y, **more):
        if self.random_state == 1:
            raise RuntimeError("out of <b>luck</b>")
        return super().fit(X, y, **more)


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    """The default method with its splines alone."""
    monkeypatch.setattr(Rule, "fits", [])
    monkeypatch.chdir(tmp_path)
    linear = [learner for learner in fitting.BUILT_IN if "spline" in learner.name]
    monkeypatch.setattr(fitting, "BUILT_IN", linear)


def table(n=600):
    rng = np.random.default_rng(0)
    truth = rng.random(n) < 0.3
    return pd.DataFrame({"a": rng.normal(3 * truth), "size": rng.normal(size=n), "t": 1 * truth})


def partly(n=600):
    data = table(n)
    return data.drop(columns="t").assign(y=hide_labels(data["t"], 0.4, random_state=0))


def test_true_figures_come_from_rows_and_labels_that_no_method_saw():
    data, methods = table(), {"blind": Rule(time_limit=1), "sharp": Rule()}
    result = compare(data, truth="t", known=40, methods=methods, prior=0.3)
    truth_of = data.set_index("a")["t"]
    for blind, sharp, row in zip(
        Rule.fits[::2], Rule.fits[1::2], result.runs[1::2].itertuples(), strict=True
    ):
        assert sharp.train.columns == ["a", "size"]
        assert sharp.y.sum() == 40 == truth_of[sharp.train["a"].to_numpy()[sharp.y]].sum()
        assert not set(sharp.train["a"]) & set(sharp.test["a"])
        assert (blind.y == sharp.y).all()
        assert blind.test.equals(sharp.test)
        truth = truth_of[a := sharp.test["a"].to_numpy()]
        assert row.auc == pytest.approx(roc_auc_score(truth, a))
        assert row.accuracy == pytest.approx(accuracy_score(truth, a > 1.5))
    assert sorted(a for fit in Rule.fits[::2] for a in fit.test["a"]) == sorted(data["a"])
    assert result.table["method"].tolist() == ["sharp", "blind"]
    assert result.table["auc_verdict"].tolist() == ["best", "worse"]
    assert "AUC: 'sharp' is highest. Its lead over 'blind' is more than noise." in result.notes


def test_hiding_with_a_bias():
    compare(table(3000), truth="t", hide_by="size", methods={"r": Rule()}, prior=0.3)
    high = np.concatenate([fit.train["size"].to_numpy()[fit.y] > 0 for fit in Rule.fits])
    assert high.mean() == pytest.approx((10 - 10**0.5) / 9, abs=0.05)  # of the area under 10^x


@pytest.mark.parametrize("way", ["one table", "two tables", "propensity"])
def test_without_the_truth_the_figures_estimate_it(way):
    full = table(4000)
    data, truth = full[["a", "size"]], full["t"] == 1
    given = {"data": partly(4000), "label": "y"}
    if way == "two tables":
        given = {"positives": data[3000:][truth[3000:]], "unlabeled": data[:3000]}
    elif way == "propensity":  # the obvious ones are found, which flatters a method
        e = np.where(data["a"] > 2.5, 0.8, 0.2)
        y = truth & (np.random.default_rng(1).random(4000) < e)
        given = {"data": data.assign(y=y, e=e), "label": "y", "propensity": "e"}
    [row] = compare(**given, methods={"r": Rule()}, prior=0.3).table.itertuples()
    assert row.accuracy == pytest.approx(accuracy_score(truth, data["a"] > 1.5), abs=0.02)
    assert row.accuracy_low < row.accuracy < row.accuracy_high


def test_groups_stay_together_and_a_leak_is_named():
    data = partly().assign(shop=np.arange(600) // 6, paid=lambda d: d["y"])
    result = compare(data, label="y", group="shop", methods={"r": Rule()}, prior=0.3, seeds=2)
    shop_of, fit = data.set_index("a")["shop"], Rule.fits[0]
    assert not set(shop_of[fit.train["a"].to_numpy()]) & set(shop_of[fit.test["a"].to_numpy()])
    assert "label_leak" in [issue.code for issue in result.issues]


def test_a_gap_of_one_row_in_each_run_is_noise():
    class OneOff(Rule):
        def decision_function(self, X):
            scores = super().decision_function(X)
            scores[scores.argmax()] = -0.01
            return scores

    result = compare(table(), truth="t", methods={"a": Rule(), "b": OneOff()}, prior=0.3, seeds=2)
    assert -np.diff(result.table["accuracy"]) == pytest.approx([1 / 120], rel=0.02)
    assert set(result.table.loc[1, ["accuracy_verdict", "f1_verdict"]]) == {"within noise"}


@pytest.mark.parametrize(
    ("leak", "found"),
    [
        (lambda t, y: t, "160 of the 160 positives have the value 1, and 0 of the 440"),
        (lambda t, y: y, "20 of the 160 positives have the value 1, and 0 of the 440"),
        (lambda t, y: np.where(y, "yes", "no"), "20 of the 160 positives have the value 'yes'"),
        (lambda t, y: np.where(y, np.arange(600) / 7, np.nan), "20 of the 160 .* a value in it"),
        (lambda t, y: np.sin(np.arange(600)) - 3 * t, "its lowest values, and 0 of"),
        (lambda t, y: [f"k{2 * (i % 3) + own}" for i, own in enumerate(t)], "a few values"),
    ],
)
def test_a_column_that_gives_the_truth_away_is_named_and_kept(leak, found):
    data = table()
    data["x"] = leak(data["t"], hide_labels(data["t"], 20, random_state=0))
    given = {"truth": "t", "methods": {"r": Rule()}, "prior": 0.3, "seeds": 2}
    [issue] = compare(data, **given).issues
    assert (issue.code, issue.columns) == ("label_leak", ("x",))
    assert re.search(f"{found}.*`ignore`", issue)
    assert Rule.fits[0].train.columns == ["a", "size", "x"]
    assert not compare(data, **given, ignore="x").issues  # `a` is strong, but honest


def test_few_kept_labels_and_the_prior_of_tedn():
    methods = {"r": Rule(), "net": halfknown.NeuralPUClassifier(method="tedn")}
    result = compare(table(200), truth="t", known=12, methods=methods, seeds=2)
    [few] = [issue for issue in result.issues if issue.code == "few_positives"]
    assert "raise `known`" in few
    assert "review" not in few
    assert "'net' got that prior too, so TEDn's own estimate" in result.notes[-1]


def test_the_help_promises_no_list_of_rows():
    words = " ".join(CliRunner().invoke(app, ["compare", "--help"]).stdout.replace("│", "").split())
    assert "names each row. It is never" in words


@pytest.mark.parametrize("labels", [{"label": "y"}, {"truth": "y", "known": 0.5}])
def test_every_method_gets_the_prior_of_the_users_estimator(labels):
    methods = {"one": Rule(), "other": Rule(prior=0.9)}
    result = compare(partly(), **labels, methods=methods, prior=lambda *_: 0.25, seeds=2)
    for fit in Rule.fits:
        assert fit.prior == pytest.approx(fit.y.mean() + 0.25 * (1 - fit.y.mean()), abs=0.003)
    assert "argument_ignored" in [issue.code for issue in result.issues]
    assert methods["other"].prior == 0.9


def test_one_failure_loses_nothing_else():
    given = {"truth": "t", "prior": 0.3, "seeds": 3}
    result = compare(table(), methods={"bad": FailsLater(), "good": Rule()}, **given)
    assert result.runs["method"].tolist() == ["good"] * 3
    assert result.table["error"].tolist()[1] == "RuntimeError: out of <b>luck</b>"
    assert [issue.code for issue in result.issues] == ["method_failed"]
    with pytest.raises(HalfknownError, match=r"Every method failed.*luck"):
        compare(table(), methods={"bad": FailsLater()}, **given)


def test_scikit_learn_classifiers_and_pipelines():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression())
    methods = {"plain": LogisticRegression(), "pipeline": pipeline}
    result = compare(pl.from_pandas(table()), truth="t", methods=methods, prior=0.3, seeds=2)
    assert isinstance(result.table, pl.DataFrame)
    assert (result.runs["accuracy"] > 0.85).sum() == 4


def test_by_default_all_methods_that_suit():
    plain = {"sampling": "censoring", "biased_by": None}
    assert list(chosen_methods(None, plain)) == ["auto", *PU_METHODS, "kernel"]
    assert list(chosen_methods(None, plain | {"biased_by": ["a"]})) == [
        "auto",
        *PU_METHODS,
        "sar-em",
    ]


def test_names_stay_text_in_every_format(tmp_path):
    name = "=1|<i>*a*_b_ [c](d)\n& 5% \\input{x} $y$"
    files = ["t.csv", "t.md", "t.tex"]
    compare(table(), truth="t", methods={name: Rule(), "b": Rule()}, prior=0.3, out=files)
    with (tmp_path / "t.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["method"] == f"'{name}"
    page = markdown((tmp_path / "t.md").read_text(), extensions=["tables"])
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert unescape(re.findall("<td>(.*)</td>", page)[0]) == name.replace("\n", " ")
    row = (tmp_path / "t.tex").read_text().splitlines()[4]
    assert row.startswith(
        r"=1\textbar{}\textless{}i\textgreater{}{*}a{*}\_b\_ {[}c](d) \& 5\% "
        r"\textbackslash{}input\{x\} \$y\$ & 0.9"
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"methods": "auto,nnpo"}, "no method 'nnpo'.*'kernel'"),
        ({"methods": "sar-em"}, "'sar-em' does not suit.*biased_by"),
        ({"methods": "kernel", "biased_by": "size"}, "'kernel' does not suit.*bias"),
        ({"methods": [LogisticRegression()]}, "give an estimator a name"),
        ({"methods": {"m": LogisticRegression}}, "'m' is <class"),
        ({"methods": {"m": halfknown.MulticlassPUClassifier()}}, "'m' is for several classes"),
        ({"methods": {"m": make_pipeline(PUClassifier())}}, "hides a halfknown estimator"),
        ({"methods": {"m": lambda *_: 0}}, r"'m' in `methods`.*NeuralPUClassifier\(method="),
        ({"methods": []}, "is empty"),
        ({"label": "size"}, "leave out `label`"),
        ({"truth": "tt"}, "`truth`"),
        ({"truth": None}, "`label`.*`truth`"),
        ({"truth": None, "label": "t", "known": 20}, "name their column with `truth`"),
        ({"known": 5}, "at least 10"),
        ({"known": 500}, "hide some"),
        ({"seeds": 1}, "at least 2"),
        ({"prior": "guess"}, "'dedpul'"),
        ({"prior": 0.01}, "already labelled"),
        ({"prior": "dedpul", "biased_by": "size"}, "random pick"),
        ({"hide_by": "kind"}, "numbers or dates"),
        ({"truth": "holes"}, "blank or unknown in 1 of its rows"),
        ({"group": "kind"}, "cannot be dealt"),
        ({"out": "table.pdf"}, r"\.tex"),
    ],
)
def test_refusals(given, message):
    data = table().assign(kind=["x", "y"] * 300, holes=[None, *[0, 1] * 299, 1])
    with pytest.raises(HalfknownError, match=message):
        compare(data, **{"truth": "t"} | given)


def test_the_command(tmp_path):
    table(300).to_csv("data.csv", sep=";", decimal=",", index=False)
    line = "compare data.csv --truth t --known 40 --hide-by size --biased-by size --seeds 2"
    done = CliRunner().invoke(
        app, f"{line} --methods auto,nnpu --methods sar-em --out t.csv".split()
    )
    assert done.exit_code == 0, done.output
    assert "'sar-em' takes no prior" in done.stdout
    saved = pd.read_csv(tmp_path / "t.csv", index_col="method")
    assert (saved["auc"] > 0.85).sum() == 3
    assert saved["prior"]["auto"] == saved["prior"]["nnpu"]
    refused = CliRunner().invoke(app, f"{line} --out data.csv".split())
    assert (refused.exit_code, "would overwrite" in refused.stderr) == (1, True)
