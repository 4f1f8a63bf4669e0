"""Hides labels in real data that scikit-learn ships, and finds them again."""

from dataclasses import dataclass

import polars as pl
from sklearn.datasets import load_digits

from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.problem.hiding import hide_labels
from halfknown.workflows.find import rank

DIGIT = 3
_KEPT = 50


@dataclass(frozen=True)
class Demo:
    n_rows: int
    n_labeled: int
    n_hidden: int
    n_found: int  # true positives among the top n_hidden rows of the list


def demo(seed: int) -> Demo:
    pixels, digits = load_digits(return_X_y=True)
    truth = digits == DIGIT
    known = hide_labels(truth, _KEPT, random_state=seed) == 1
    model = NeuralPUClassifier(prior=truth.mean(), random_state=seed)
    ranked = rank(model, pl.DataFrame(pixels, orient="row"), known).scores["row"].to_numpy()
    n_hidden = int(truth.sum()) - _KEPT
    return Demo(len(truth), _KEPT, n_hidden, int(truth[ranked[:n_hidden]].sum()))
