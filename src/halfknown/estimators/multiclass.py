"""Several classes from a few labels of each."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from halfknown.estimators.base import Classifier
from halfknown.estimators.network import NetworkMixin
from halfknown.problem.arrays import Floats, Ints
from halfknown.problem.errors import InputError, warn
from halfknown.problem.evidence import check_lengths
from halfknown.problem.labels import UNLABELED, read_classes, rows_equal_to, split_unlabeled
from halfknown.problem.sampling import Problem, Sampling
from halfknown.problem.settings import is_auto
from halfknown.problem.shares import read_shares
from halfknown.risk.methods import risk_named


class MulticlassPUClassifier(NetworkMixin, Classifier):
    """One network with an output for each class, trained as that many PU problems at once.

    In `y`, -1, None and NaN mark the unlabeled rows. The labelled rows of a class are assumed to
    be a random pick of that class.

    Parameters
    ----------
    priors : "auto", dict or sequence, default="auto"
        Each class's share of the population, by name or in the order of `classes_`.
        "auto" takes the shares among the labelled rows.
    method : {"nnpu", "aapu", "upu", "supervised"}, default="nnpu"
        With the double hinge, "upu" is equation 8 of Sansone (2017), and "supervised", which
        ignores the unlabeled rows, is equation 2. "nnpu" and "aapu" correct each class's risk as
        they do a binary one.
    loss : {"double-hinge", "logistic", "sigmoid"}, default="double-hinge"
    **others
        As for `NeuralPUClassifier`. `n_select` counts the rows for each class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    priors_ : ndarray of shape (n_classes,)
    history_, best_epoch_, selected_, n_select_, n_features_in_, feature_names_in_
        As for `NeuralPUClassifier`, with each risk summed over the classes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from halfknown import MulticlassPUClassifier, hide_labels
    >>> X, truth = load_wine(return_X_y=True)
    >>> y = hide_labels(truth, keep=10, per_class=True, random_state=0)
    >>> model = MulticlassPUClassifier(random_state=0).fit(X, y)
    >>> bool((model.predict(X) == truth).mean() > 0.85)
    True
    """

    def __init__(
        self,
        priors: Any = "auto",
        *,
        method: str = "nnpu",
        sampling: Sampling = "censoring",
        loss: str = "double-hinge",
        hidden_layer_sizes: Sequence[int] = (100, 100),
        alpha: float | str = "auto",
        solver: str = "adam",
        learning_rate: float | str = "auto",
        batch_size: int | str = "auto",
        max_epochs: int = 200,
        early_stopping: bool = True,
        patience: int = 20,
        validation_fraction: float = 0.2,
        selection_start: int | str = "auto",
        n_select: int | str = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
    ) -> None:
        self.priors = priors
        self.method = method
        self.sampling = sampling
        self.loss = loss
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.solver = solver
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.early_stopping = early_stopping
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.selection_start = selection_start
        self.n_select = n_select
        self.categorical_features = categorical_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train on `X`, where `y` holds each labelled row's class."""
        values, labeled = split_unlabeled(y)
        features = self._learn_features(X, len(values))
        labels = read_classes(values)
        if labeled.all() and self.method != "supervised":
            if self.sampling == "case-control":
                raise InputError("No row is unlabeled, so there is no population; add some.")
            warn("No row is unlabeled, so this is supervised learning; mark them with -1 or None.")
        classes = labels.classes.tolist()
        problem = Problem(labels.codes, self._shares(labels.codes, classes), self.sampling)
        problem.check_priors([repr(name) for name in classes])
        risk = risk_named(self.method, self.loss)
        self._fit_network(features, problem, risk, np.arange(len(values)))
        self.classes_, self.priors_ = labels.classes, problem.priors
        return self

    def _shares(self, codes: Ints, classes: list[Any]) -> Floats:
        if not is_auto(self.priors):
            return read_shares(self.priors, classes)
        counts = np.bincount(codes[codes != UNLABELED])
        return counts / counts.sum()

    def decision_function(self, X: Any) -> Floats:
        """Each row's score for each class; with two classes, the second's lead over the first."""
        scores = self._scores(self._read_features(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        """The softmax of each row's scores. It orders the classes, but is not calibrated."""
        return softmax(self._scores(self._read_features(X)), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the population: each class's on its labelled rows, weighted by priors."""
        predicted = self.predict(X)
        values, labeled = split_unlabeled(y)
        check_lengths(len(predicted), len(values))
        weights = np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight)
        recalls, shares = [], []
        for name, prior in zip(self.classes_, self.priors_, strict=True):
            own = weights * rows_equal_to(name, values, labeled)
            if own.any():
                recalls.append(np.average(predicted == name, weights=own))
                shares.append(prior)
        if not recalls:
            raise InputError("A score takes labelled rows of the known classes; give some.")
        return float(np.average(recalls, weights=shares))
