"""Figures that the scoreboard's own command does not give. The pick is said to be random."""

from functools import partial
from unittest.mock import patch

import pandas as pd
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from benchmarks import options
from benchmarks.scoreboard import entrants, score, tasks
from benchmarks.scoreboard.tasks import binary_task
from halfknown import PUClassifier, estimate_prior, hide_labels
from halfknown.core.mechanism import Mechanism
from halfknown.core.result import fit_result_of
from halfknown.count.estimate import Correction, Evidence
from halfknown.features.predictor import predictor_of
from halfknown.learners.catalogue import BUILT_IN
from halfknown.learners.sklearn_adapter import fit_for_prior

SETTINGS = {"labeling": "random", "random_state": 0}
measure = partial(score.measure, entrants.halfknown_told_random)


def many_labels(seed: int):
    """The tabular suite with 60% of the positives labelled."""
    for name in tasks.POSITIVE_CLASSES:
        yield {"row": "60% labelled", **measure(binary_task(name, seed, 0.6))}


def learners(seed: int, suite: str):
    """The default with each learner left out in turn."""
    names = [learner.name for learner in BUILT_IN if learner.against != "negatives"]
    for task in tasks.SUITES[suite](seed):
        for name in [None, *names]:
            rest = [learner for learner in BUILT_IN if learner.name != name]
            with patch("halfknown.estimators.fitting.BUILT_IN", rest):
                yield {"row": f"without {name}" if name else "all", **measure(task)}


def negatives(seed: int):
    """The scarce suite, with 50 of the negatives known too."""
    for task in tasks.scarce(seed):
        checked = hide_labels(1 - task.truth, 50, random_state=seed)
        for row, mask in [("none", None), ("50 known negatives", checked)]:
            model = PUClassifier(**SETTINGS).fit(task.X, task.y, known_negative=mask)
            yield {
                "row": row,
                "auc": roc_auc_score(task.y_test, model.decision_function(task.X_test)),
                "accuracy": (model.predict(task.X_test) == task.y_test).mean(),
                "prior_error": abs(model.prior_ - task.prior),
            }


def priors(seed: int, suite: str):
    for task in tasks.SUITES[suite](seed):
        for method in ("auto", "elkan-noto", "best-bin", "dedpul"):
            found = estimate_prior(
                task.X, task.y, method=method, sampling=task.sampling, **SETTINGS
            )
            low, high = found.prior_interval
            yield {
                "row": method,
                "prior_error": abs(found.prior - task.prior),
                "coverage": low <= task.prior <= high,
                "width": high - low,
                "bound_holds": task.prior <= found.prior_upper_bound,
                "bound_excess": found.prior_upper_bound - task.prior,
            }


def own_learners(seed: int, suite: str):
    """`estimator=`, with the prior as it is estimated, and as its own scores alone would give it.

    The second needs no further fit: it is read from the fitted model's out-of-fold scores.
    """
    from xgboost import XGBClassifier  # late, since no other table needs it

    forest, linear = RandomForestClassifier(), LogisticRegression(max_iter=1000)
    for task in tasks.SUITES[suite](seed):
        for estimator in (XGBClassifier(n_jobs=1), forest, linear, GaussianNB()):
            model = PUClassifier(estimator=estimator, sampling=task.sampling, **SETTINGS)
            with patch("halfknown.estimators.fitting.fit_for_prior", wraps=fit_for_prior) as spy:
                model.fit(task.X, task.y)
            _, own, labels = spy.call_args.args
            correction = Correction("random", Mechanism(sampling=task.sampling))
            alone = Evidence(own.out_of_fold, labels, correction, stacked=False).count()
            result = fit_result_of(model)
            scores = own.ensemble.scores(predictor_of(model).read(task.X_test), None)
            for row, count in [("its own scores", alone), ("as fitted", result.count)]:
                prior, low, high = map(result.population.prior, count.shares)
                shift = result.population.label_log_odds(count.unlabeled_prior)
                proba = expit(count.curve.log_odds(scores) + shift)
                yield {
                    "row": f"{type(estimator).__name__}, {row}",
                    "prior_error": abs(prior - task.prior),
                    "coverage": low <= task.prior <= high,
                    "width": high - low,
                    "accuracy": ((proba > 0.5) == task.y_test).mean(),
                    "brier": brier_score_loss(task.y_test, proba),
                    "prior_on_adult": prior if task.name == "adult" else None,
                }


if __name__ == "__main__":
    parser = options.parser(__doc__)
    tables = ["many-labels", "learners", "negatives", "priors", "own-learners"]
    parser.add_argument("table", choices=tables)
    parser.add_argument("--suite", choices=["tabular", "scarce", "case-control"], default="tabular")
    args = options.parse(parser)
    table = {
        "many-labels": many_labels,
        "learners": partial(learners, suite=args.suite),
        "negatives": negatives,
        "priors": partial(priors, suite=args.suite),
        "own-learners": partial(own_learners, suite=args.suite),
    }[args.table]
    results = pd.DataFrame(row for seed in args.seeds for row in table(seed))
    print(results.groupby("row", sort=False).mean().round(4).to_string())
