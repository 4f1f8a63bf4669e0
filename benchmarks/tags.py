"""Several tags a row: accuracy and priors, ways to treat species records, and a large table."""

import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn import metrics
from sklearn.neighbors import KDTree

from benchmarks import large, options
from benchmarks.scoreboard import entrants, tasks
from halfknown import MultilabelPUClassifier, PUClassifier

MIN_POSITIVES = 60
SITE = ["siteid", "x", "y", "spid", "labeled"]


class Answer(NamedTuple):
    new: np.ndarray  # each has a column for each tag
    hidden: np.ndarray
    priors: np.ndarray  # the estimates, and the two ends of their intervals


def together(**settings):
    def answer(task):
        model = MultilabelPUClassifier(random_state=0, **settings).fit(task.X, task.y)
        priors = np.vstack([model.priors_, model.prior_intervals_.T])
        return Answer(model.predict_proba(task.X_test), model.hidden_proba_, priors)

    return answer


def tag_by_tag(task):
    models = [PUClassifier(random_state=0).fit(task.X, y) for y in task.y.T]
    parts = [
        (m.predict_proba(task.X_test)[:, 1], m.hidden_proba_, [m.prior_, *m.prior_interval_])
        for m in models
    ]
    return Answer(*map(np.column_stack, zip(*parts, strict=True)))


ENTRANTS = {name: together(method=name) for name in ("auto", "nnpu", "upu")}
ENTRANTS |= {"told-random": together(labeling="random"), "tag-by-tag": tag_by_tag}


def hidden_tags(seed, chances=(0.3, 0.3)):
    """Each tag is written with a chance of its own, drawn from this range."""
    for name in ("enron", "scene", "yeast"):
        table, rng = (
            pd.read_parquet(tasks.DATA / f"multilabel/{name}.parquet"),
            np.random.default_rng(seed),
        )
        tags = table.filter(regex="^tag_")
        X, truth = table.drop(columns=tags.columns), tags.loc[:, tags.sum() >= MIN_POSITIVES]
        train, test = tasks.split(len(X), rng)
        truth, draws = truth.to_numpy(int), rng.random((len(train), truth.shape[1]))
        y = truth[train] * (draws < rng.uniform(*chances, truth.shape[1]))
        yield tasks.Task(name, X.iloc[train], y, truth[train], X.iloc[test], truth[test])


def written_shares(seed):
    for share in (0.1, 0.2, 0.4, 0.6, 0.8):
        for task in hidden_tags(seed, (share, share)):
            yield replace(task, name=f"{task.name}, {share:.0%}")


def region(name):
    """The records, the random sites, and the survey."""
    train, test = (
        pd.read_csv(tasks.DATA / f"natural/disdat_{name}_{p}.csv.gz") for p in ("train", "test")
    )
    return train[train["labeled"] == 1], train[train["labeled"] == 0], test


def sites_of(records):
    """A row for each place with a record, and a column for each species."""
    sites = records.groupby(["x", "y"])
    X = sites.first().reset_index().drop(columns=SITE)
    return X, pd.crosstab(sites.ngroup(), records["spid"]).clip(upper=1)


def all_species(seed):
    for name in ("can", "nz", "swi"):
        records, _, survey = region(name)
        X, Y = sites_of(records)
        ten = np.random.default_rng(seed).choice(Y.columns, 10, replace=False)
        yield tasks.Task(
            name, X, Y[ten].to_numpy(), None, survey[X.columns], survey[ten].to_numpy()
        )


SUITES = {
    "tags": hidden_tags,
    "shares": written_shares,
    "uneven": lambda seed: hidden_tags(seed, (0.15, 0.7)),
    "all-species": all_species,
}


def measure(entrant, task):
    start = time.perf_counter()
    new, hidden, (prior, low, high) = entrant(task)
    figures = {
        "seconds": time.perf_counter() - start,
        "macro AUC": metrics.roc_auc_score(task.y_test, new),
        "macro AP": metrics.average_precision_score(task.y_test, new),
        "micro F1": metrics.f1_score(task.y_test, new > 0.5, average="micro"),
    }
    if task.truth is None:
        return figures
    truth, each = task.truth.mean(axis=0), zip(task.truth.T, hidden.T, task.y.T == 0, strict=True)
    listed = (hidden >= 0.5) & (task.y == 0)
    return figures | {
        "missing": (task.truth - task.y).sum(),
        "stated": hidden[task.y == 0].sum(),
        "right": task.truth[listed].sum(),
        "promised": hidden[listed].sum(),
        "missing AP": np.mean([metrics.average_precision_score(t[u], p[u]) for t, p, u in each]),
        "prior error": np.abs(prior - truth).mean(),
        "factor": np.exp(np.abs(np.log(prior / truth)).mean()),
        "coverage": np.mean((low <= truth) & (truth <= high)),
    }


def single_species(seed):
    """The species of the suite `species`, against each kind of other site."""
    for task in tasks.species(seed):
        records, background, _ = region(task.name[:3].rstrip("0123456789"))
        own, others = records[records["spid"] == task.name], records[records["spid"] != task.name]
        others = others.drop_duplicates(["x", "y"])
        visited = pd.concat([own, others])
        visited = replace(
            task, X=visited.drop(columns=SITE), y=(visited["spid"] == task.name).to_numpy(int)
        )
        model, near = (
            PUClassifier(sampling="case-control", random_state=0),
            KDTree(others[["x", "y"]]),
        )
        effort = -np.log(
            near.query(pd.concat([own, background])[["x", "y"]], 10)[0].mean(axis=1) + 1e-9
        )
        told = PUClassifier(sampling="case-control", biased_by=["effort"], random_state=0)
        told.fit(
            pd.concat([own, background]).drop(columns=SITE).assign(effort=effort),
            np.arange(len(effort)) < len(own),
        )
        X, Y = sites_of(records)
        if not TAGGED.keys() >= {task.name}:
            proba = MultilabelPUClassifier(random_state=0).fit(X, Y).predict_proba(task.X_test)
            TAGGED.update(zip(Y.columns, proba.T, strict=True))
        scores = {
            "random sites: default": model.fit(task.X, task.y).decision_function(task.X_test),
            "random sites: splines": entrants.balanced_splines(task).proba,
            "random sites: biased_by": told.decision_function(
                task.X_test.assign(effort=np.median(effort))
            ),
            "visited sites: default": model.fit(visited.X, visited.y).decision_function(
                task.X_test
            ),
            "visited sites: splines": entrants.balanced_splines(visited).proba,
            "visited sites: tags": TAGGED[task.name],
        }
        for name, own_scores in scores.items():
            yield {
                "entrant": name,
                "task": task.name[:2],
                "AUC": metrics.roc_auc_score(task.y_test, own_scores),
            }


TAGGED = {}  # each species' scores on its survey, from one fit for its region


def large_table(folder, n_rows, n_tags=200):
    """Each tag hangs on three of 50 columns, has 0.3% to 15% of the rows, and is written on 30%."""
    rng = np.random.default_rng(0)
    X, shares = (
        rng.standard_normal((n_rows, 50), dtype=np.float32),
        np.geomspace(0.15, 0.003, n_tags),
    )
    truth = np.empty((n_rows, n_tags), dtype=bool)
    for tag, share in enumerate(shares):
        a, b, c = X[:, rng.choice(50, 3, replace=False)].T
        margin = a + b + np.abs(c) + 0.3 * rng.standard_normal(n_rows)
        truth[:, tag] = margin > np.quantile(margin, 1 - share)
    known, names = (
        truth & (rng.random(truth.shape, dtype=np.float32) < 0.3),
        np.array([f"t{k}" for k in range(n_tags)]),
    )
    cells = pl.Series("tags", ["; ".join(names[row]) for row in known])
    folder.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(X).with_columns(cells).write_csv(path := folder / "tagged.csv", float_precision=4)
    cost = large.measured("tag", path, "--tags", "tags", "--out", folder / "tagged")
    print(f"{path.stat().st_size / 1e6:.0f} MB: {cost['wall']:.0f} s, {cost['peak'] / 1e9:.2f} GB")
    print("CPU seconds:", ", ".join(f"{k} {s:.1f}" for k, s in cost["stages"].items()))
    pairs = pl.read_csv(folder / "tagged/scores.csv")
    hits = truth[pairs["row"], pairs["tag"].str.slice(1).cast(int)]
    print(
        f"Listed {len(hits):,}: {hits.sum():,} right, {pairs['probability'].sum():,.0f} expected,",
        end=" ",
    )
    print(f"of {(truth & ~known).sum():,} missing")
    about = pl.read_csv(folder / "tagged/tag_summary.csv")
    true = truth.mean(axis=0)[about["tag"].str.slice(1).cast(int)]
    covered = (about["prior_low"].to_numpy() <= true) & (true <= about["prior_high"].to_numpy())
    error = np.abs(about["prior"].to_numpy() / true - 1).mean()
    print(f"Priors off by {error:.0%}; coverage {covered.mean():.2f}")


def main():
    parser = options.parser(__doc__)
    parser.add_argument("suite", choices=[*SUITES, "species", "large"])
    parser.add_argument("--who", choices=ENTRANTS, nargs="+", default=["auto"])
    parser.add_argument("--folder", type=Path, default="build/tags", help="for the large table")
    parser.add_argument("--rows", type=int, default=100_000)
    args = options.parse(parser)
    if args.suite == "large":
        return large_table(args.folder, args.rows)
    if args.suite == "species":
        rows = [row for seed in args.seeds for row in single_species(seed)]
    else:
        rows = [
            {"entrant": who, "task": task.name, **measure(ENTRANTS[who], task)}
            for seed in args.seeds
            for task in SUITES[args.suite](seed)
            for who in args.who
        ]
    results = pd.DataFrame(rows)
    print(results.groupby(["task", "entrant"], sort=False).mean().round(3).to_string(), "\n")
    return print(
        results.groupby("entrant", sort=False).mean(numeric_only=True).round(3).to_string()
    )


if __name__ == "__main__":
    main()
