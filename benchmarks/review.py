"""Reviews in which the true labels answer: how much is read, and whether the estimates hold.

`screening`, `rare` and `weak` read on past the stop, until every positive is found. `counts`
answers 100 questions of a review whose goal is the count, and scores its model.
"""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import options
from benchmarks.count.problems import MIN_KNOWN, problems
from benchmarks.scoreboard import bias, entrants, score, tasks
from benchmarks.scoreboard.tasks import Task
from halfknown import PUClassifier, Review

RECALL, BATCHES, BATCH = 0.95, 4, 25
WEAK_ROWS = 1500
RARE = {"mammography": 1, "letter": "H", "pendigits": 8, "bank_marketing": "yes"}


def screening(seed, n_known):
    for path in sorted(tasks.DATA.glob("screening/*.parquet")):
        X = pd.read_parquet(path)
        truth, rng = X.pop("included").to_numpy(), np.random.default_rng(seed)
        y = np.isin(X.index, rng.choice(np.flatnonzero(truth), n_known, replace=False))
        yield Task(path.stem, X, y.astype(int), truth, X, truth)


def rare(seed, _):
    for name, positive in RARE.items():
        X, target = tasks.table(name)
        task = tasks.censored(name, X, (target == positive).to_numpy(), seed)
        for pick in (bias.unbiased, bias.by_ease):
            picked = pick(task, np.random.default_rng([seed, 1]))
            yield replace(picked, name=f"{name}, {pick.__name__}")


def weak(seed, _):
    """Tables of any shape whose columns say little: the first ranking's AUC is 0.5 to 0.7.

    Some are weak as they come. Of any other, only two columns are kept, if that makes it so.
    """
    rng = np.random.default_rng(seed)
    for problem in problems(seed, biased=False):
        X, truth, y = (part[:WEAK_ROWS] for part in (problem.X, problem.truth, problem.known))
        if y.sum() < MIN_KNOWN or truth.mean() > 0.5:
            continue
        for columns in (X.columns, rng.permutation(X.columns[X.nunique() > 2])[:2]):
            if not len(columns):
                continue
            proba = PUClassifier(random_state=0).fit(X[columns], y).hidden_proba_
            if 0.5 <= roc_auc_score(truth[~y], proba[~y]) <= 0.7:
                yield Task(problem.family, X[columns], y.astype(int), truth, X[columns], truth)
                break


def read_through(task):
    review, unlabeled = Review(task.X, task.y, recall=RECALL, random_state=0), task.y == 0
    n_rows, n_hidden = unlabeled.sum(), task.truth[unlabeled].sum()
    answers, steps = [], []
    while len(answers) < n_rows and not (
        review.found == n_hidden and any(s["done"] for s in steps)
    ):
        start = time.perf_counter()
        rows = review.ask(max(10, len(answers) // 20))
        review.tell(rows, task.truth[rows])
        step = {"done": review.done, "seconds": time.perf_counter() - start}
        answers += task.truth[rows].tolist()
        (estimate, low, high), left = review.remaining, n_hidden - review.found
        step |= {"read": len(answers), "covered": low <= left <= high, "width": high - low}
        steps.append(step | {"error": abs(estimate - left), "proof": review.proof_size})
    table = pd.DataFrame(steps)
    stop = table[table["done"]].iloc[0]
    found = np.pad(answers, (0, n_rows - len(answers))).cumsum()
    recall = (task.y.sum() + found) / task.truth.sum()
    best = np.arange(1, n_rows + 1).clip(max=n_hidden)
    return {
        "loss": (best - found).sum() / (n_hidden * (n_rows - n_hidden)),
        "to_recall": (np.argmax(recall >= RECALL) + 1) / n_rows,
        "at_stop": stop["read"] / n_rows,
        "safe": recall[stop["read"] - 1] >= RECALL,
        "proof": stop["proof"] / n_rows,
        "coverage": table["covered"].mean(),
        "to_stop": table["covered"][table["read"] <= stop["read"]].mean(),
        "width": table["width"].mean() / n_hidden,
        "width_at_stop": stop["width"] / n_hidden,
        "error": table["error"].mean() / n_hidden,
        "seconds": table["seconds"].median(),
    }


def after_checks(task):
    review = Review(task.X, task.y, goal="count", random_state=0)
    for _ in range(BATCHES):
        rows = review.ask(BATCH)
        review.tell(rows, task.truth[rows])
    return review.fit_model()


def counted(task):
    return score.measure(partial(entrants.answer_of, after_checks(task)), task)


if __name__ == "__main__":
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=["screening", "rare", "weak", "counts"])
    parser.add_argument("--known", type=int, default=5, help="papers that `screening` starts from")
    args = options.parse(parser)
    if args.table == "counts":
        each = (
            (name, t) for name, suite in bias.SUITES.items() for s in args.seeds for t in suite(s)
        )
        results = pd.DataFrame({"row": name} | counted(task) for name, task in each)
    else:
        suite = {"screening": screening, "rare": rare, "weak": weak}[args.table]
        every = (task for seed in args.seeds for task in suite(seed, args.known))
        results = pd.DataFrame({"row": task.name} | read_through(task) for task in every)
    means = results.groupby("row", sort=False).mean().astype(float)
    means.loc[f"mean of {len(results)}"] = results.drop(columns="row").astype(float).mean()
    print(means.round(4).to_string())
