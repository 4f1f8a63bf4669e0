"""Suites whose known positives are no random pick, or are very few.

A simulated bias gives each positive a relative chance of a label. A quarter of them then get one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

from benchmarks.scoreboard import tasks
from benchmarks.scoreboard.tasks import Task

LABELED = 0.25
STEEPEST = 20  # the greatest chance of a label, against the least
WINDOW, USUAL_DELAY = 730, 365  # days
PROJECTS = "broadleaf", "camel", "jgroups", "tomcat"
REVIEWS = (
    "appenzeller_herzog_wilson",
    "bannach_brown_depression",
    "cohen_ace_inhibitors",
    "cohen_atypical_antipsychotics",
    "cohen_proton_pump_inhibitors",
    "kitchenham_software",
    "nagtegaal_nudging",
    "radjenovic_fault_metrics",
)


def as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """Categories are numbered alphabetically, and blanks are 0."""
    words = X.select_dtypes(exclude=["number", "bool"])
    return X.assign(**{c: pd.factorize(X[c], sort=True)[0] for c in words}).astype(float).fillna(0)


def _rank(values: np.ndarray) -> np.ndarray:
    return (rankdata(values) - 0.5) / len(values)


def _ranks_of_positives(task: Task) -> pd.DataFrame:
    return as_numbers(task.X)[task.truth == 1].apply(_rank)


def _labeled(task: Task, relative: np.ndarray, rng: np.random.Generator) -> Task:
    y = np.zeros_like(task.y)
    y[task.truth == 1] = rng.random(len(relative)) < LABELED * relative / relative.mean()
    return replace(task, y=y)


def by_column(task: Task, rng: np.random.Generator) -> Task:
    """By the rank in one of the five columns with the fewest ties among the positives."""
    ranks = _ranks_of_positives(task)
    spread = ranks.sample(frac=1, axis=1, random_state=rng).std().round(2)
    name = str(rng.choice(spread.nlargest(5).index))
    relative = STEEPEST ** (rng.choice([-1, 1]) * ranks[name].to_numpy())
    return _labeled(replace(task, biased_by=[name]), relative, rng)


def unbiased(task: Task, rng: np.random.Generator) -> Task:
    """A random pick, with a column named all the same."""
    return _labeled(by_column(task, rng), np.ones(task.truth.sum()), rng)


def by_ease(task: Task, rng: np.random.Generator) -> Task:
    """By a supervised model's score. That model makes the task, and takes no part in solving it."""
    model = HistGradientBoostingClassifier(max_iter=30, learning_rate=0.2, random_state=0)
    X = as_numbers(task.X)
    scores = cross_val_predict(model, X, task.truth, cv=2, method="decision_function")
    return _labeled(task, STEEPEST ** _rank(scores[task.truth == 1]), rng)


def by_kind(task: Task, rng: np.random.Generator) -> Task:
    """Two of four clusters of positives seldom get a label."""
    clusters = KMeans(4, n_init=3, random_state=0).fit_predict(_ranks_of_positives(task))
    return _labeled(task, rng.permutation([1, 1, 0.2, 0.05])[clusters], rng)


def by_delay(task: Task, rng: np.random.Generator) -> Task:
    """Labels come after an exponential delay. The test rows are from the next 90 days."""
    days = rng.integers(WINDOW, size=len(task.y))
    test_days = WINDOW + rng.integers(90, size=len(task.y_test))

    def dated(X: pd.DataFrame, days: np.ndarray) -> pd.DataFrame:
        return X.copy().assign(opened=np.datetime64("2023-01-01") + days)

    X, X_test = dated(task.X, days), dated(task.X_test, test_days)
    relative = -np.expm1((days[task.truth == 1] - WINDOW) / USUAL_DELAY)
    return _labeled(replace(task, X=X, X_test=X_test, time_column="opened"), relative, rng)


def simulated(bias: Callable[[Task, np.random.Generator], Task], seed: int) -> Iterator[Task]:
    return (bias(task, np.random.default_rng([seed, 1])) for task in tasks.tabular(seed))


def commits(seed: int) -> Iterator[Task]:
    """Two years of a project's commits, with the bugs that had been found by their last day."""
    for project in PROJECTS:
        path = tasks.DATA / "natural" / f"jit_{project}.csv.gz"
        X = pd.read_csv(path, parse_dates=["date", "known_date"])
        found, truth = X.pop("known_date"), X.pop("target").to_numpy()
        today = X["date"].quantile(np.random.default_rng(seed).uniform(0.3, 0.6))
        age = (today - X["date"]).dt.days
        train, test = (np.flatnonzero(age.between(*ends)) for ends in [(0, WINDOW - 1), (-180, -1)])
        dates = tasks.take(found.where(found < today), train)
        known = tasks.take(X, train), dates.notna().to_numpy(int), truth[train]
        unseen = tasks.take(X, test), truth[test]
        yield Task(project, *known, *unseen, time_column="date", labeled_at=dates)


def papers(seed: int) -> Iterator[Task]:
    """A third of the papers that a systematic review included are known, and at least eight."""
    for review in REVIEWS:
        X = pd.read_parquet(tasks.DATA / "screening" / f"{review}.parquet")
        yield tasks.censored(review, X, X.pop("included").to_numpy(), seed, frequency=None)


BIASES = unbiased, by_column, by_delay, by_ease, by_kind
SUITES = {bias.__name__.replace("_", "-"): partial(simulated, bias) for bias in BIASES}
SUITES |= {"commits": commits, "papers": papers}
