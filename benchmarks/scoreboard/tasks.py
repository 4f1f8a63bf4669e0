"""The fixed PU problems of the scoreboard, simulated from the fully labelled data in DATA."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

DATA = Path("data")  # set by --data
MAX_ROWS = 15_000
TRAIN_SHARE = 0.7
LABEL_FREQUENCY = 0.15
MIN_LABELED = 50
LABELS_PER_CLASS = 10

EVEN = [0, 2, 4, 6, 8]
POSITIVE_CLASSES = {
    "spambase": [1],
    "mushroom": ["p"],
    "adult": [">50K"],
    "bank_marketing": ["yes"],
    "magic": ["g"],
    "mammography": [1],
    "telco_churn": ["Yes"],
    "letter": list("ABCDEFGHIJKLM"),
    "pendigits": EVEN,
    "dna": ["ei", "ie"],
}
MULTICLASS = ["letter", "pendigits", "optdigits", "dna"]
NEWS_POSITIVE = ("alt.", "comp.", "misc.", "rec.")


@dataclass(frozen=True)
class Task:
    """A learner sees `X` and `y` only; the other fields are for scoring it."""

    name: str
    X: pd.DataFrame
    y: np.ndarray  # binary: 1 known positive, 0 unlabeled; multiclass: class, or -1 if unlabeled
    truth: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    sampling: str = "censoring"
    # What a user would know of a bias.
    biased_by: list[str] | None = None
    time_column: str | None = None
    labeled_at: pd.Series | None = None

    def untold(self) -> Self:
        return replace(self, biased_by=None, time_column=None, labeled_at=None)

    @property
    def prior(self) -> float:
        """The positives' true share of the population."""
        population = self.truth if self.sampling == "censoring" else self.truth[self.y == 0]
        return float(population.mean())


def split(n: int, rng: np.random.Generator) -> list[np.ndarray]:
    rows = rng.permutation(n)[:MAX_ROWS]
    return np.split(rows, [int(TRAIN_SHARE * len(rows))])


def take(X: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return X.iloc[rows].reset_index(drop=True)


def censored(
    name: str,
    X: pd.DataFrame,
    positive: np.ndarray,
    seed: int,
    frequency: float | None = LABEL_FREQUENCY,
) -> Task:
    """One sample, in which a random share of the positives is labelled. None is a third."""
    rng = np.random.default_rng(seed)
    train, test = split(len(X), rng)
    truth = positive[train].astype(int)
    n_labeled = max(8, truth.sum() // 3)
    if frequency is not None:
        n_labeled = max(MIN_LABELED, round(frequency * truth.sum()))
    y = np.zeros_like(truth)
    y[rng.choice(np.flatnonzero(truth), n_labeled, replace=False)] = 1
    return Task(name, take(X, train), y, truth, take(X, test), positive[test].astype(int))


def two_samples(name: str, X: pd.DataFrame, positive: np.ndarray, seed: int) -> Task:
    """The positives of one third of the training rows, and the other two thirds unlabeled."""
    train, test = split(len(X), np.random.default_rng(seed))
    source, unlabeled = np.split(train, [len(train) // 3])
    known = source[positive[source]]
    rows = np.concatenate([known, unlabeled])
    y = (np.arange(len(rows)) < len(known)).astype(int)
    truth = positive.astype(int)
    return Task(name, take(X, rows), y, truth[rows], take(X, test), truth[test], "case-control")


def few_labels(name: str, X: pd.DataFrame, target: pd.Series, seed: int) -> Task:
    """Ten labelled rows of every class; all other rows unlabeled."""
    rng = np.random.default_rng(seed)
    codes = pd.factorize(target, sort=True)[0]
    train, test = split(len(X), rng)
    truth = codes[train]
    y = np.full_like(truth, -1)
    for k in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == k), LABELS_PER_CLASS, replace=False)] = k
    return Task(name, take(X, train), y, truth, take(X, test), codes[test])


def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.read_csv(DATA / "tabular" / f"{name}.csv.gz")
    return X, X.pop("target")


def binary_task(name: str, seed: int, frequency: float = LABEL_FREQUENCY) -> Task:
    X, target = table(name)
    return censored(name, X, target.isin(POSITIVE_CLASSES[name]).to_numpy(), seed, frequency)


def tabular(seed: int) -> Iterator[Task]:
    for name in POSITIVE_CLASSES:
        yield binary_task(name, seed)


def scarce(seed: int) -> Iterator[Task]:
    """The same tables with only MIN_LABELED known positives each."""
    for name in POSITIVE_CLASSES:
        yield binary_task(name, seed, frequency=0)


def case_control(seed: int) -> Iterator[Task]:
    for name, classes in POSITIVE_CLASSES.items():
        X, target = table(name)
        yield two_samples(name, X, target.isin(classes).to_numpy(), seed)


def multiclass(seed: int) -> Iterator[Task]:
    for name in MULTICLASS:
        yield few_labels(name, *table(name), seed)


def text(seed: int) -> Iterator[Task]:
    sms = pd.read_parquet(DATA / "text" / "sms_spam.parquet")
    yield censored("sms_spam", sms[["text"]], (sms["label"] == "spam").to_numpy(), seed)
    news = pd.read_parquet(DATA / "text" / "20newsgroups.parquet")
    positive = news["label"].astype(str).str.startswith(NEWS_POSITIVE).to_numpy()
    yield censored("20newsgroups", news[["text"]], positive, seed)


def species(seed: int) -> Iterator[Task]:
    """Real presence-only records against background sites, scored on an independent survey.

    The background's true labels are unknown, so only the ranking can be scored.
    """
    for region in ("can", "nz", "swi"):
        train = pd.read_csv(DATA / "natural" / f"disdat_{region}_train.csv.gz")
        test = pd.read_csv(DATA / "natural" / f"disdat_{region}_test.csv.gz")
        features = train.columns.drop(["siteid", "x", "y", "spid", "labeled"])
        names = sorted(set(train["spid"]) - {"background"})
        for name in np.random.default_rng(seed).choice(names, 3, replace=False):
            rows = train[train["spid"].isin([name, "background"])].reset_index(drop=True)
            y = rows["labeled"].to_numpy()
            unknown = np.full(len(y), np.nan)
            present = test[name].to_numpy()
            yield Task(name, rows[features], y, unknown, test[features], present, "case-control")


SUITES: dict[str, Callable[[int], Iterator[Task]]] = {
    "tabular": tabular,
    "scarce": scarce,
    "case-control": case_control,
    "multiclass": multiclass,
    "text": text,
    "species": species,
}
