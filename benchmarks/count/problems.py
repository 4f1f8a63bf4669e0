"""PU problems drawn from fully labelled tables, in which nothing that bears on the count is fixed.

Tables that resemble each other are one family, and are held out together. The commit logs and the
tables in later/ are no family, so that they stay a fair test of what is learnt here.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.scoreboard import tasks
from benchmarks.scoreboard.bias import as_numbers

N_ROWS = (600, 25_000)
LABEL_FREQUENCY = (0.01, 0.9)
FAVOUR = (0.5, 9.0)  # the log-odds of a label, from the least favoured positive to the most
MIN_POSITIVES, MIN_KNOWN = 30, 6
_REVERSED = 0.1  # of the problems seek the other rows, so that in some most rows are positive
# In this share of the problems, some other rows are positive too: so many for each obvious one.
_WITH_SUBTLE, _SUBTLE = 0.2, (0.2, 3.0)
_SCREENING_DRAWS = 3  # for each seed, as the reviews are many tables


@dataclass(frozen=True)
class Problem:
    family: str
    X: pd.DataFrame
    truth: np.ndarray  # these two are masks
    known: np.ndarray
    pick: str  # "random", or what decided the labels: "ease", "column" or "kind"


@cache
def _table(path):
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def _of_classes(X, classes, rng):
    """A few classes against the rest. A class that is most of a table is seldom what is sought."""
    sizes = classes.value_counts()
    sizes = sizes[sizes >= MIN_POSITIVES]
    n_chosen = min(rng.geometric(0.55), max(len(sizes) // 2, 1))
    chances = (1 - sizes / len(classes)).to_numpy()
    chosen = rng.choice(sizes.index, n_chosen, replace=False, p=chances / chances.sum())
    return X, classes.isin(chosen).to_numpy()


def _of_marks(table, marks, rng):
    usable = [name for name in marks if MIN_POSITIVES <= table[name].sum() < 0.7 * len(table)]
    return table.drop(columns=marks), table[rng.choice(usable)].to_numpy() == 1


def _labelled_table(path, rng):
    """Its columns, and which rows are positive."""
    table, folder = _table(path), path.parent.name
    if folder == "tabular":
        return _of_classes(table.drop(columns="target"), table["target"], rng)
    if folder == "text":
        return _of_classes(table[["text"]], table["label"], rng)
    if folder == "natural":
        table = table.drop(columns=["siteid", "x", "y"])
    pattern = {"multilabel": "^tag_", "natural": r"^[a-z]{2,3}\d\d$", "screening": "^included$"}
    return _of_marks(table, list(table.filter(regex=pattern.get(folder, "^target$"))), rng)


def _families(rng):
    patterns = "tabular/*", "binary/*", "multilabel/*", "text/*", "natural/disdat_*_test*"
    for pattern in patterns:
        for path in sorted(tasks.DATA.glob(pattern)):
            yield path.name.split(".")[0].removesuffix("_test"), path
    reviews = sorted(tasks.DATA.glob("screening/*"))
    reviews = [path for path in reviews if _table(path)["included"].sum() >= MIN_POSITIVES]
    for j in rng.choice(len(reviews), _SCREENING_DRAWS, replace=False):
        yield "papers", reviews[j]


def _between(low, high, rng):
    """Uniform in logarithms."""
    return np.exp(rng.uniform(np.log(min(low, high)), np.log(high)))


def _some_rows(positive, rng):
    """A table of any size, in half of which the positives are rarer than they came."""
    kept = min(_between(*N_ROWS, rng) / len(positive), 1)
    n_positives = max(kept * positive.sum(), MIN_POSITIVES)
    if rng.random() < 0.5:
        n_positives = _between(MIN_POSITIVES, n_positives, rng)
    sizes = {True: n_positives, False: kept * (~positive).sum()}
    parts = [
        rng.permutation(np.flatnonzero(positive == side))[: int(n)] for side, n in sizes.items()
    ]
    return rng.permutation(np.concatenate(parts))


def _numbers(X):
    if not {"abstract", "text"} & {*X.select_dtypes(exclude="number")}:
        return as_numbers(X).to_numpy()
    words = TfidfVectorizer(min_df=3, sublinear_tf=True).fit_transform(X.agg(" ".join, axis=1))
    return TruncatedSVD(40, random_state=0).fit_transform(words)


def _favour(pick, X, truth, rng):
    """For each positive, from 0 to 1."""
    numbers = _numbers(X)
    ranks = rankdata(numbers[truth], axis=0) / truth.sum()
    if pick == "ease":
        judge = ExtraTreesClassifier(40, min_samples_leaf=3, bootstrap=True, oob_score=True)
        judge.set_params(random_state=0).fit(numbers, truth)
        return rankdata(judge.oob_decision_function_[truth, 1]) / truth.sum()
    if pick == "column":
        spreads = ranks.std(axis=0) ** 4
        column = ranks[:, rng.choice(len(spreads), p=spreads / spreads.sum())]
        return column if rng.random() < 0.5 else 1 - column
    n_kinds = rng.integers(2, 7)
    kinds = KMeans(n_kinds, n_init=1, random_state=0).fit_predict(ranks)
    return rng.permutation(n_kinds)[kinds] / (n_kinds - 1)


def _with_subtle(X, truth, rng):
    """They show in one column at most. Curated tables have few such positives."""
    n_subtle = int(min(_between(*_SUBTLE, rng) * truth.sum(), (~truth).sum() / 4))
    pull = rng.uniform(0, 5) * _favour("column", X, ~truth, rng) + rng.logistic(size=(~truth).sum())
    return truth | np.isin(
        np.arange(len(truth)), np.flatnonzero(~truth)[np.argsort(-pull)[:n_subtle]]
    )


def problems(seed: int, biased: bool) -> Iterator[Problem]:
    for family, path in _families(np.random.default_rng([seed, biased])):
        rng = np.random.default_rng([seed, biased, zlib.crc32(path.name.encode())])
        X, positive = _labelled_table(path, rng)
        if rng.random() < _REVERSED:
            positive = ~positive
        rows = _some_rows(positive, rng)
        X, truth = X.iloc[rows].reset_index(drop=True), positive[rows]
        if rng.random() < _WITH_SUBTLE:
            truth = _with_subtle(X, truth, rng)
        least, most = LABEL_FREQUENCY
        frequency = _between(max(least, MIN_KNOWN / truth.sum()), most, rng)
        pick = str(rng.choice(["ease", "ease", "ease", "column", "kind"])) if biased else "random"
        pull = rng.logistic(size=truth.sum())
        if biased:
            pull += rng.uniform(*FAVOUR) * _favour(pick, X, truth, rng)
        known = np.zeros_like(truth)
        known[np.flatnonzero(truth)[np.argsort(-pull)[: round(frequency * truth.sum())]]] = True
        yield Problem(family, X, truth, known, pick)
