"""The true AUC that is lost by choosing among 20 models without negatives."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from pulearn.metrics import make_pu_scorer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from benchmarks.scoreboard import tasks
from benchmarks.scoreboard.entrants import matrices
from halfknown import PUClassifier, make_scorer


def candidates():
    seeded = {"random_state": 0}
    yield from (LogisticRegression(C=c) for c in (0.001, 0.01, 0.1, 10))
    yield from (GaussianNB(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1))
    for leaf in (5, 30, 100):
        yield DecisionTreeClassifier(min_samples_leaf=leaf, **seeded)
    for leaf in (1, 5, 30):
        yield ExtraTreesClassifier(
            25, min_samples_leaf=leaf, max_samples=0.5, bootstrap=True, **seeded
        )
    for leaf in (3, 20):
        yield RandomForestClassifier(25, min_samples_leaf=leaf, max_samples=0.5, **seeded)
    for leaves in (2, 6, 24):
        for rate in (0.04, 0.2):
            yield LGBMClassifier(
                n_estimators=50, num_leaves=leaves, learning_rate=rate, n_jobs=1, verbose=-1
            )


def losses(task):
    X, X_test = matrices(task)
    guide = PUClassifier(random_state=0).fit(X, task.y)
    scorers = {
        "halfknown, with a guide": make_scorer("auc", guide=guide),
        "halfknown, without": make_scorer("auc"),
        "pulearn, AUC with the true prior": make_pu_scorer("pu_roc_auc", task.prior),
        "pulearn, Lee and Liu": make_pu_scorer("lee_liu", None),
        "scikit-learn, accuracy": "accuracy",
    }
    scores, truths = [], []
    for model in candidates():
        folds = cross_validate(model, X, task.y, scoring=scorers)
        scores.append({name: folds[f"test_{name}"].mean() for name in scorers})
        proba = model.fit(X, task.y).predict_proba(X_test)[:, 1]
        truths.append(roc_auc_score(task.y_test, proba))
    lost = max(truths) - np.array(truths)
    chosen = pd.DataFrame(scores).idxmax()
    return {name: lost[best] for name, best in chosen.items()} | {"at random": lost.mean()}


def tables(seeds):
    rows = [{"task": task.name, **losses(task)} for seed in seeds for task in tasks.tabular(seed)]
    by_task = pd.DataFrame(rows).groupby("task").mean()
    yield (1000 * pd.concat([by_task, by_task.mean().to_frame("mean").T])).rename_axis(
        "thousandths"
    )
